/* Sets up a process, and each of its threads, to be recorded. The code in start/ decides when. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_RECORDING_H
#define AFDO_TOOLS_SAMPLER_CORE_RECORDING_H

#include "tools/sampler/channel.h"

/* Returns NULL if the file is not the channel of a recorder from this build. */
Channel *recording_open_channel(const char *path);

/* Starts recording the process and the calling thread, or tells the recorder why it cannot.
 * `obstacle` is a reason that the caller has found, or PROBLEM_NONE. `sampler.original` must be
 * set.
 */
void recording_start(Channel *channel, SamplerProblem obstacle);

/* Gives the calling thread its signal stack and its timer, which last until the thread ends. */
void recording_start_thread(void);

#endif
