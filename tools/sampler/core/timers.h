/* What starts a burst: a timer on each thread's CPU time, which raises our signal.
 *
 * The kernel raises such a timer's signal as the thread returns to user mode, so it never
 * interrupts a system call. These functions act on the calling thread. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_TIMERS_H
#define AFDO_TOOLS_SAMPLER_CORE_TIMERS_H

/* A failure is reported to the recorder, and the thread runs on without samples. */
void timers_start(void);
void timers_stop(void);

/* In an exact recording, starts following the thread from here. */
void timers_fire_if_exact(void);

#endif
