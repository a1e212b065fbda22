/* Retpolines in a trace, told by their shape where there are no symbols to tell them by.
 *
 *     thunk: call 1f
 *            …                    a trap for speculation
 *     1:     mov %r11, (%rsp)     or, in place of a return: lea 8(%rsp), %rsp
 *            ret
 *
 * Once steps are added up, nothing says which way out of a thunk belongs to which way in. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_RETPOLINES_H
#define AFDO_TOOLS_PROFGEN_READERS_RETPOLINES_H

#include "tools/sampler/channel.h"

/* A quick look, which errs only toward true. */
bool retpolines_may_be_in(const volatile TraceEntry *entries, uint32_t count);

/* Joins the branches into, within and out of each into the one that they stand for, in place.
 * Returns the new number of entries. */
uint32_t retpolines_skip(TraceEntry *entries, uint32_t count);

#endif
