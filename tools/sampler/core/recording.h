/* Sets up a process, and each of its threads, to be recorded. The code in start/ decides when. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_RECORDING_H
#define AFDO_TOOLS_SAMPLER_CORE_RECORDING_H

#include "tools/sampler/channel.h"

/* Starts the sampler in the process and the calling thread: awake if the path, which may be NULL,
 * is a recorder's channel, and otherwise asleep. `obstacle` is a reason against that which the
 * caller has found, or PROBLEM_NONE. `sampler.original` must be set. */
void recording_start(const char *channel_path, SamplerProblem obstacle);

/* Gives the calling thread this signal stack and a timer, which last until the thread ends. */
void recording_start_thread(void *signal_stack);

#endif
