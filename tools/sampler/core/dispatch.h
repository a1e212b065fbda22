/* The dispatcher, which runs at each taken branch of a burst, on the engine's stack. The program's
 * vector registers are live here, so anything that may call a library goes through engine_guard. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_DISPATCH_H
#define AFDO_TOOLS_SAMPLER_CORE_DISPATCH_H

#include "tools/sampler/core/engine.h"

/* Logs the exit just taken. Returns the code to go on with, or NULL to end the burst. */
const uint8_t *dispatch_exit(Engine *engine);

#endif
