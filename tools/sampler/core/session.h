/* The process's link to a recorder: the channel, and the memory that the sampler takes for it.
 *
 * The channel stays where it is while a thread is between session_enter() and session_leave(), or
 * has an engine. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SESSION_H
#define AFDO_TOOLS_SAMPLER_CORE_SESSION_H

#include "tools/sampler/core/sampler.h"

typedef struct Session {
  Channel *channel;
  uint32_t slot_count;
} Session;

extern Session session;

/* Returns false if the file is not the channel of a recorder of this version. */
bool session_open(const char *path);

/* Returns NULL, and then needs no session_leave(), if the channel cannot be used now. */
Channel *session_enter(void);
void session_leave(void);

/* Tells the recorder why this process may give no samples. */
void session_report(SamplerProblem problem);

/* Calls mlockall as if the sampler's memory were not there. Returns the negated errno on failure.
 */
long session_lock_memory(int flags);

/* The other threads are gone, in whatever state. */
void session_after_fork(void);

#endif
