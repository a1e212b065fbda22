/* The library that `afdo record` preloads: branch records in software, for x86-64.
 *
 * A timer on each thread's CPU time starts a *burst*: the thread runs on from a copy of its code,
 * in which each taken branch goes through a dispatcher that logs it. docs/recording.md has the
 * method, and what a program can notice of it.
 *
 * Most of the library runs between two arbitrary instructions of the program. So it takes no locks
 * and calls no malloc. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H
#define AFDO_TOOLS_SAMPLER_CORE_SAMPLER_H

#include "tools/sampler/arch/system.h"
#include "tools/sampler/arch/x86_64/switch.h"
#include "tools/sampler/channel.h"

#include <pthread.h>
#include <threads.h>

/* Marks a replacement for a function of the C library. Nothing else is exported. */
#define EXPORT __attribute__((visibility("default")))

/* The C library's versions of the functions that interpose.c replaces. */
typedef struct Originals {
  int (*sigaction)(int, const struct sigaction *, struct sigaction *);
  int (*sigaltstack)(const stack_t *, stack_t *);
  int (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
  int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
  int (*thrd_create)(thrd_t *, thrd_start_t, void *);
  int (*dlclose)(void *);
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

/* Idempotent, as other libraries' constructors may call into ours before ours has run. */
void preload_start(void);

/* Gives the calling thread its signal stack and its timer. */
void recording_start_thread(void);
void timers_stop(void);

/* In an exact recording, starts following the thread from here. */
void timers_fire_if_exact(void);

/* False in the child of a vfork, whose memory is its parent's and must not change. */
bool sampler_is_active(void);

/* Tells the recorder why this process may give no samples. */
void sampler_report(SamplerProblem problem);

#endif
