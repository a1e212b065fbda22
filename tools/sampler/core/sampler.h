/* The sampler makes branch records in software. This is the state that all its parts share.
 *
 * A timer on each thread's user time starts a *burst*: the thread runs on from a copy of its code,
 * which logs each branch that it takes.
 *
 * Most of the sampler runs between two arbitrary instructions of the program. So it takes no locks
 * and calls no malloc. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H
#define AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H

#include "tools/sampler/arch/arch.h"

#include <time.h>

#define SIGNAL_BIT(number) ((uint64_t)1 << ((unsigned)(number) - 1) % 64)

/* What a copied instruction can raise. */
#define FAULT_SIGNALS                                                                              \
  (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

/* The C library's versions of these functions, which the program reaches only through us. */
typedef struct Originals {
  int (*sigaction)(int, const struct sigaction *, struct sigaction *);
  int (*sigaltstack)(const stack_t *, stack_t *);
  int (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
} Originals;

typedef struct Sampler {
  Originals original;
  int signal; /* ours; 0 if the sampler has not started in this process */
  int pid;
  bool is_exact, has_other_threads;
} Sampler;

/* It outlasts the thread's hold on an engine, which ends at each system call. */
typedef struct Burst {
  BurstHeader header;
  uint64_t ignored_signals; /* which stay unblocked in a copy */
  uint32_t session, slot;
  uint64_t slot_state; /* as the thread last set it; 0 if it has no slot */
  uint32_t size;       /* in thousandths of a whole burst */
  uint64_t cpu_ns;     /* the thread's, at the start */
  /* By arch_ticks(): */
  uint64_t in_copies, in_sampler, time_left, last_change;
} Burst;

typedef struct Timer {
  int id;
  bool exists;
  uint64_t due_ns, window_ns, window_end_ns; /* of user time */
  uint64_t owed_ns;                          /* what the next burst will stand for */
  uint64_t reported_ns;                      /* of all CPU time */
  uint64_t random;
} Timer;

typedef struct Thread {
  struct Engine *engine; /* while it runs from a copy */
  Burst burst;
  Detour detour;
  Timer timer;
  int tid;
  bool is_recorded;
  bool goes_on;        /* an exact recording's next burst starts as this one ends */
  bool is_in_gap;      /* of an exact recording */
  uint32_t birth_odds; /* if not 0, the next burst is for the thread's start */
  siginfo_t held;      /* a fault signal that was sent during a burst, unless its number is 0 */

  uint64_t wait_mask;     /* while the program waits under a mask of its own */
  uint64_t own_stack;     /* an address near the top of the stack that it started on */
  bool blocks_our_signal; /* as far as the program knows */
  bool uses_our_stack;    /* as its signal stack */
  stack_t our_stack;
  stack_t program_stack; /* what the program believes while `uses_our_stack` */
} Thread;

extern Sampler sampler;
extern _Thread_local Thread this_thread;

/* False in the child of a vfork, whose memory is its parent's and must not change. */
bool sampler_is_active(void);

/* 0 if the clock cannot be read. */
uint64_t sampler_clock_ns(clockid_t clock);

/* Sends the calling thread a signal. */
void sampler_raise(int number, const siginfo_t *info);

/* Changes the calling thread's real mask, and returns the former one. */
uint64_t sampler_change_mask(int how, uint64_t mask);

/* The kernel's mask is one word. */
static inline uint64_t *mask_word(sigset_t *set) {
  return (uint64_t *)set;
}

#endif
