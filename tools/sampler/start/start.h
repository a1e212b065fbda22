/* How the sampler gets into a process. It starts from a constructor, and replaces the functions of
 * the C library that would disturb it or show it to the program. It has three forms:
 *
 *   preloaded/  a shared library, which the dynamic linker loads first
 *   dynamic/    linked into a dynamic program, or by the same flags into a shared library
 *   static/     linked into a static program
 *
 * So a process may have several copies. At most one starts, and the others only pass calls on. */
#ifndef AFDO_TOOLS_SAMPLER_START_START_H
#define AFDO_TOOLS_SAMPLER_START_START_H

#include "tools/sampler/recordable.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <threads.h>

/* Marks a replacement for a function of the C library. Each is listed in FOR_EACH_REPLACED. */
#define EXPORT __attribute__((visibility("default")))

/* The replaced functions, besides those in `sampler.original`, that call the C library's versions.
 * All are looked up at the start, as that takes the dynamic linker's lock. */
#define FOR_EACH_ORIGINAL(X)                                                                       \
  X(dlclose)                                                                                       \
  X(epoll_pwait)                                                                                   \
  X(epoll_pwait2)                                                                                  \
  X(ppoll)                                                                                         \
  X(pselect)                                                                                       \
  X(pthread_cancel)                                                                                \
  X(pthread_create)                                                                                \
  X(signal)                                                                                        \
  X(signalfd)                                                                                      \
  X(sigsuspend)                                                                                    \
  X(sigtimedwait)                                                                                  \
  X(sigwait)                                                                                       \
  X(sigwaitinfo)                                                                                   \
  X(thrd_create)

#define DECLARE_ORIGINAL(name) __typeof__(name) *name;

typedef struct StartOriginals {
  FOR_EACH_ORIGINAL(DECLARE_ORIGINAL)
} StartOriginals;

extern StartOriginals start_original;

/* Idempotent, as other constructors may call into ours before ours has run. */
void start_once(void);

/* Whether a replaced function should do more than call the original. */
bool start_is_active(void);

/* --- What each form provides --- */

/* NULL if the C library has no such function. */
void *form_find_original(const char *name);

/* Whether this is the copy that should start. It may find an obstacle to tell the recorder of. */
bool form_is_in_charge(SamplerProblem *obstacle);

/* --- For the forms --- */

/* The note of the copy that is linked into the program itself, or NULL. */
const RecordableNote *start_programs_note(void);

/* A linked form has one, from DEFINE_NOTE. */
extern const RecordableNote START_NOTE __asm__(RECORDABLE_SYMBOL);

#define DEFINE_NOTE                                                                                \
  __attribute__((section(".note.afdo"), aligned(4), used)) const RecordableNote START_NOTE = {     \
      {sizeof RECORDABLE_NOTE_NAME, sizeof(uint32_t), RECORDABLE_NOTE_TYPE},                       \
      RECORDABLE_NOTE_NAME,                                                                        \
      CHANNEL_VERSION}

/* A sanitizer's replacements win over those of a linked copy, which then leaves the process to a
 * preloaded one. Any sanitizer that has replacements exports this. */
#define SANITIZER_SYMBOL "__interceptor_sigaction"

#endif
