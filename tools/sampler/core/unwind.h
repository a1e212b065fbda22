/* Finds a thread's call stack from its unwind tables, so frame pointers are not needed. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_UNWIND_H
#define AFDO_TOOLS_SAMPLER_CORE_UNWIND_H

#include "tools/sampler/core/engine.h"

/* Logs an ENTRY_FRAME for each frame, the innermost first, of the program about to run `pc` with
 * the registers in the engine. Must run under engine_guard(). */
void unwind_into_log(Engine *engine, uint64_t pc);

#endif
