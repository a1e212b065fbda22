/* Finds a thread's call stack from its unwind tables, so frame pointers are not needed. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_UNWIND_H
#define AFDO_TOOLS_SAMPLER_CORE_UNWIND_H

#include "tools/sampler/core/engine.h"

/* Sets the end and the frames of the burst's slot, for the program about to run `pc` with the
 * registers in the engine. Must run under engine_guard(). */
void unwind_into_slot(Engine *engine, uint64_t pc);

#endif
