/* The sampler makes branch records in software. This is the state that all its parts share.
 *
 * A timer on each thread's CPU time starts a *burst*: the thread runs on from a copy of its code,
 * in which each taken branch goes through a dispatcher that logs it.
 *
 * Most of the sampler runs between two arbitrary instructions of the program. So it takes no locks
 * and calls no malloc. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H
#define AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H

#include "tools/sampler/arch/arch.h"
#include "tools/sampler/channel.h"

#define SIGNAL_BIT(number) ((uint64_t)1 << ((unsigned)(number) - 1) % 64)

/* What a copied instruction can raise. */
#define FAULT_SIGNALS                                                                              \
  (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE))

/* The C library's versions of these functions, which the program reaches only through signals.h. */
typedef struct Originals {
  int (*sigaction)(int, const struct sigaction *, struct sigaction *);
  int (*sigaltstack)(const stack_t *, stack_t *);
  int (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
} Originals;

typedef struct Sampler {
  Originals original;
  Channel *channel; /* NULL if this process is not being recorded */
  int pid;
} Sampler;

typedef struct Thread {
  struct Engine *engine; /* during a burst */
  int timer;
  bool has_timer;
  bool blocks_our_signal; /* as far as the program knows */
  bool uses_our_stack;    /* as its signal stack */
  stack_t our_stack;
  stack_t program_stack; /* what the program believes while `uses_our_stack` */
} Thread;

extern Sampler sampler;
extern _Thread_local Thread this_thread;

/* False in the child of a vfork, whose memory is its parent's and must not change. */
bool sampler_is_active(void);

/* Tells the recorder why this process may give no samples. */
void sampler_report(SamplerProblem problem);

#endif
