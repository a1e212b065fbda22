/* The process's link to a recorder: the channel, and the memory that the sampler takes for it.
 *
 * Without one the sampler sleeps. It then has no engine, and only looks for an invitation whenever
 * a thread has used DORMANT_PERIOD_NS.
 *
 * The channel stays where it is while a thread is between session_enter() and session_leave(), or
 * has an engine. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SESSION_H
#define AFDO_TOOLS_SAMPLER_CORE_SESSION_H

#include "tools/sampler/core/sampler.h"

enum { DORMANT_PERIOD_NS = 50000000 };

typedef struct Session {
  Channel *channel;
  uint32_t slot_count;
  uint32_t number; /* tells this one from those before it */
  long user;       /* to whom the process must keep, or less than 0 if it need not */
} Session;

extern Session session;

/* A recorder that has started the program names its channel. The path may be NULL. A new process
 * may also take the invitation of a near ancestor. */
void session_start(const char *path);

/* Ends a session whose recorder has gone, or that was another user's, and starts one if there is an
 * invitation. The calling thread must have no engine. */
void session_tend(void);

/* Whether the recorder has closed the channel, or has gone. */
bool session_is_over(const Channel *channel);

/* Returns NULL, and then needs no session_leave(), if the channel cannot be used now. */
Channel *session_enter(void);
void session_leave(void);

/* Tells the recorder why this process may give no samples. */
void session_report(SamplerProblem problem);

/* Calls mlockall as if the sampler's memory were not there. Returns the negated errno on failure.
 */
long session_lock_memory(int flags);

/* The other threads are gone, in whatever state. */
void session_after_fork(int parent);

#endif
