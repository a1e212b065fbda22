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

#include <pthread.h>
#include <threads.h>

/* Marks a replacement for a function of the C library. Each is listed in FOR_EACH_REPLACED. */
#define EXPORT __attribute__((visibility("default")))

/* The C library's versions of the replaced functions that are not in `sampler.original`. */
typedef struct StartOriginals {
  int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
  int (*thrd_create)(thrd_t *, thrd_start_t, void *);
  int (*pthread_cancel)(pthread_t);
  int (*dlclose)(void *);
} StartOriginals;

extern StartOriginals start_original;

/* Idempotent, as other constructors may call into ours before ours has run. */
void start_once(void);

/* Whether a replaced function should do more than call the original. */
bool start_is_active(void);

/* Declares `original`, the C library's version of the function that it is used in. */
#define DECLARE_ORIGINAL(name)                                                                     \
  static __typeof__(name) *_Atomic original;                                                       \
  if (!original)                                                                                   \
  original = (__typeof__(name) *)form_find_original(#name)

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
