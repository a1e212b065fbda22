/* Sets up a process, and each of its threads, to be recorded. The code in start/ decides when. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_RECORDING_H
#define AFDO_TOOLS_SAMPLER_CORE_RECORDING_H

#include "tools/sampler/channel.h"

/* Starts recording the process and the calling thread, if the file is a recorder's channel, or
 * tells the recorder why it cannot. `obstacle` is a reason that the caller has found, or
 * PROBLEM_NONE. `sampler.original` must be set. */
void recording_start(const char *channel_path, SamplerProblem obstacle);

/* Gives the calling thread this signal stack and a timer, which last until the thread ends. */
void recording_start_thread(void *signal_stack);

#endif
