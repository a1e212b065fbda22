/* When a burst starts: at a random point in each period of a thread's user time.
 *
 * The kernel counts that time at its ticks, and only at those that find the thread in user mode. So
 * the timer's signal never interrupts a system call, and time in the kernel gives no weight to the
 * code that comes after it. These functions act on the calling thread. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_TIMERS_H
#define AFDO_TOOLS_SAMPLER_CORE_TIMERS_H

#include "tools/sampler/core/sampler.h"

/* A failure is reported to the recorder, and the thread runs on without samples. */
void timers_start(void);
void timers_stop(void);

/* Adds the periods whose points have passed to what the thread owes, and sets the timer again. */
void timers_on_expiry(void);

/* For a new thread or process. No timer can start a burst before the thread does, so its first
 * moments would be missed. One in so many therefore starts with a burst. */
void timers_fire_at_birth(void);

/* In an exact recording: the first notes that code will now run unseen. The second starts following
 * the thread from here, and then that was no gap. */
void timers_open_gap(void);
void timers_fire_if_exact(void);

/* Returns the thread's CPU time, and adds what is new to the channel's. */
uint64_t timers_report_cpu_time(Channel *channel);

/* From 0 up to, but not including, the limit. */
uint64_t timers_random(uint64_t limit);

/* The rate of arch_ticks(). The first is called at the process's start, and before each burst. */
void timers_calibrate(void);
uint64_t timers_ticks(uint64_t nanoseconds);
uint32_t timers_nanoseconds(uint64_t ticks);

#endif
