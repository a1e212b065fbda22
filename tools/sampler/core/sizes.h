/* Notes the sizes that are given to the C library's memcpy, memmove, memset, memcmp and bcmp.
 *
 * The copies have no code for this. While a burst wants sizes, these functions are only kept out of
 * the table of indirect targets, so each call of one comes to the dispatcher. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SIZES_H
#define AFDO_TOOLS_SAMPLER_CORE_SIZES_H

#include "tools/sampler/core/engine.h"

#define FOR_EACH_SIZED(X) X(bcmp) X(memcmp) X(memcpy) X(memmove) X(memset)

/* `find` gives the address at which calls of a function arrive, or NULL. */
void sizes_start(void *(*find)(const char *name));

/* For a thread that has just taken its engine. */
void sizes_watch(CodeCache *cache);

/* For a thread whose newest entry is an indirect branch to `pc`. Returns whether the next such
 * branch must come to the dispatcher too. */
bool sizes_note(Engine *engine, uint64_t pc);

#endif
