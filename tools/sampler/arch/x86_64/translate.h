/* Copies the program's code into an engine, so that each taken branch leaves through an exit. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_TRANSLATE_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_TRANSLATE_H

#include "tools/sampler/core/engine.h"

void translate_start(void);

/* Adds the block that starts at `pc`, unless that code cannot be followed or the engine is full.
 * Must run under engine_guard(). */
void engine_add_block(Engine *engine, uint64_t pc);

#endif
