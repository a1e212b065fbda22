#include "tools/sampler/core/timers.h"

#include "tools/sampler/core/session.h"

enum {
  /* Linux's id for the user time of the calling thread, for which the C library has no name. */
  USER_TIME = -3,
  SECOND = 1000000000,
  /* A signal that comes later than this was blocked, and does not find the code that ran. */
  LATEST_NS = 50000000,
  CALIBRATION_NS = 20000000,
  RATE_SCALE = 1 << 16,
};

/* Ticks in RATE_SCALE nanoseconds. */
static _Atomic uint64_t rate = 2UL * RATE_SCALE;

uint64_t timers_random(uint64_t limit) {
  uint64_t *state = &this_thread.timer.random;
  *state = (*state + arch_ticks()) * 0x9e3779b97f4a7c15;
  *state ^= *state >> 29;
  return (uint64_t)((__uint128_t)(*state * 0xbf58476d1ce4e5b9) * limit >> 64);
}

static struct timespec as_timespec(uint64_t nanoseconds) {
  return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

static void open_window(Timer *timer, uint64_t period) {
  timer->due_ns = timer->window_end_ns + 1 + timers_random(period);
  timer->window_ns = period;
  timer->window_end_ns += period;
}

/* The interval matters only if the timer cannot be set again. */
static void arm(const Timer *timer) {
  struct itimerspec times = {as_timespec(2 * timer->window_ns), as_timespec(timer->due_ns)};
  SYSTEM_CALL(timer_settime, timer->id, TIMER_ABSTIME, &times, 0);
}

static uint64_t current_period(const Channel *channel) {
  const uint64_t shortest = 1000000, longest = 60UL * SECOND,
                 period = channel ? channel->period_us * 1000UL : DORMANT_PERIOD_NS;
  return period < shortest ? shortest : period > longest ? longest : period;
}

void timers_start(void) {
  Timer *timer = &this_thread.timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = sampler.signal,
                           .sigev_value = SAMPLER_SIGNAL_INFO.si_value};
  event._sigev_un._tid = this_thread.tid;
  timer->exists = SYSTEM_CALL(timer_create, USER_TIME, &event, &timer->id) == 0;
  if (!timer->exists) {
    session_report(PROBLEM_NO_TIMER);
    return;
  }
  Channel *channel = session_enter();
  timer->window_end_ns = sampler_clock_ns(USER_TIME);
  open_window(timer, current_period(channel));
  if (channel)
    session_leave();
  arm(timer);
}

void timers_stop(void) {
  Timer *timer = &this_thread.timer;
  if (timer->exists)
    SYSTEM_CALL(timer_delete, timer->id);
  timer->exists = false;
}

void timers_on_expiry(void) {
  Timer *timer = &this_thread.timer;
  if (!timer->exists)
    return;
  Channel *channel = session_enter();
  uint64_t period = current_period(channel), lost = 0;
  uint64_t now = sampler_clock_ns(USER_TIME);
  now = now ? now : timer->due_ns;
  if (now > timer->window_end_ns + LATEST_NS) {
    lost = now - timer->window_end_ns;
    timer->window_end_ns = now;
  }
  if (timer->owed_ns > 2 * period + LATEST_NS) { /* no burst has been possible for a while */
    lost += timer->owed_ns;
    timer->owed_ns = 0;
  }
  for (; timer->due_ns <= now; open_window(timer, period))
    timer->owed_ns += timer->window_ns;
  if (channel) {
    channel->lost_ns += lost;
    session_leave();
  } else {
    timer->owed_ns = 0;
    timer->reported_ns = sampler_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  }
  arm(timer);
}

void timers_fire_at_birth(void) {
  Channel *channel = session_enter();
  if (!channel)
    return;
  uint32_t odds = channel->birth_odds;
  session_leave();
  if (sampler.is_exact) {
    timers_fire_if_exact();
  } else if (odds && !timers_random(odds) && this_thread.is_recorded) {
    this_thread.birth_odds = odds;
    sampler_raise(sampler.signal, &SAMPLER_SIGNAL_INFO);
  }
}

static void count_gap(bool is_open) {
  Channel *channel = this_thread.is_in_gap == is_open ? NULL : session_enter();
  if (!channel)
    return;
  channel->gaps += is_open ? 1 : UINT64_MAX;
  this_thread.is_in_gap = is_open;
  session_leave();
}

void timers_open_gap(void) {
  if (sampler.is_exact)
    count_gap(true);
}

void timers_fire_if_exact(void) {
  if (!sampler.is_exact || !this_thread.is_recorded || this_thread.engine)
    return;
  count_gap(false);
  sampler_raise(sampler.signal, &SAMPLER_SIGNAL_INFO);
}

uint64_t timers_report_cpu_time(Channel *channel) {
  Timer *timer = &this_thread.timer;
  uint64_t now = sampler_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  if (now > timer->reported_ns)
    channel->cpu_ns += now - timer->reported_ns;
  return timer->reported_ns = now;
}

/* A wider division would call libgcc, which may lack the landing pads that the program has. */
static uint64_t scaled_ratio(uint64_t ticks, uint64_t nanoseconds) {
  for (; ticks > UINT64_MAX / RATE_SCALE; ticks /= 2)
    nanoseconds = (nanoseconds + 1) / 2;
  return ticks * RATE_SCALE / nanoseconds;
}

void timers_calibrate(void) {
  static uint64_t first_ns, first_ticks;
  static _Atomic bool is_settled;
  if (is_settled)
    return;
  uint64_t now = sampler_clock_ns(CLOCK_MONOTONIC), ticks = arch_ticks();
  if (!first_ns) {
    first_ns = now;
    first_ticks = ticks;
  } else if (now > first_ns && ticks > first_ticks) {
    rate = 1 + scaled_ratio(ticks - first_ticks, now - first_ns);
    is_settled = now - first_ns > CALIBRATION_NS;
  }
}

uint64_t timers_ticks(uint64_t nanoseconds) {
  return nanoseconds * atomic_load_explicit(&rate, memory_order_relaxed) / RATE_SCALE;
}

uint32_t timers_nanoseconds(uint64_t ticks) {
  return (uint32_t)(ticks * RATE_SCALE / rate);
}
