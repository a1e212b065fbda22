/* How the sampler gets into a process: `afdo record` preloads it, and names the channel in the
 * environment. It starts from a constructor, and replaces the functions of the C library that would
 * disturb it or show it to the program. */
#ifndef AFDO_TOOLS_SAMPLER_START_PRELOAD_H
#define AFDO_TOOLS_SAMPLER_START_PRELOAD_H

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <threads.h>

/* Marks a replacement for a function of the C library. Nothing else is exported. */
#define EXPORT __attribute__((visibility("default")))

/* The C library's versions of the replaced functions that are not in `sampler.original`. */
typedef struct PreloadOriginals {
  int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
  int (*thrd_create)(thrd_t *, thrd_start_t, void *);
  int (*pthread_cancel)(pthread_t);
  int (*dlclose)(void *);
} PreloadOriginals;

extern PreloadOriginals preload_original;

/* Idempotent, as other libraries' constructors may call into ours before ours has run. */
void preload_start(void);

/* Whether a replaced function should do more than call the original. */
bool preload_is_active(void);

/* Declares `original`, the C library's version of the function that it is used in. */
#define DECLARE_ORIGINAL(name)                                                                     \
  static __typeof__(name) *_Atomic original;                                                       \
  if (!original)                                                                                   \
  original = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

#endif
