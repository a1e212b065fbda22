/* The sampler as afdo-sampler.so. It gives way to a copy that is linked into the program. */
#include "tools/sampler/start/start.h"

#include <dlfcn.h>

void *form_find_original(const char *name) {
  return dlsym(RTLD_NEXT, name);
}

/* These two sanitizers replace functions that the sampler calls, and keep state in them that a
 * burst may interrupt. */
bool form_is_in_charge(SamplerProblem *obstacle) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") || dlsym(RTLD_DEFAULT, "__msan_init"))
    *obstacle = PROBLEM_SANITIZER;
  bool is_in_charge = !start_programs_note() || dlsym(RTLD_DEFAULT, SANITIZER_SYMBOL);
  dlerror(); /* or the program would find our failure there */
  return is_in_charge;
}

/* glibc links this function in, with a call that musl's dynamic linker could not resolve. That
 * would end any musl program that inherits LD_PRELOAD. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
typedef void Hook(void);
int register_atfork(Hook *, Hook *, Hook *, void *) __asm__("__register_atfork")
    __attribute__((weak));
__asm__(".hidden pthread_atfork");

int pthread_atfork(Hook *before, Hook *in_parent, Hook *in_child) {
  if (register_atfork)
    return register_atfork(before, in_parent, in_child, NULL);
  typedef int AtFork(Hook *, Hook *, Hook *);
  AtFork *original = (AtFork *)form_find_original("pthread_atfork");
  return original(before, in_parent, in_child);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
