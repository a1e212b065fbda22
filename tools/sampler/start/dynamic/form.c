/* The sampler linked into a dynamic program, or into a shared library, where it never starts.
 *
 * The replacements keep their names, as weak symbols, so that the calls of shared libraries reach
 * them too. --wrap is only there because a static link needs it, and is undone here. */
#include "tools/sampler/start/start.h"

#include <dlfcn.h>
#include <errno.h>

DEFINE_NOTE;

void *form_find_original(const char *name) {
  return dlsym(RTLD_NEXT, name);
}

bool form_is_in_charge(SamplerProblem *obstacle) {
  (void)obstacle;
  if (start_programs_note() != &START_NOTE)
    return false;
  bool is_sanitized = dlsym(RTLD_DEFAULT, SANITIZER_SYMBOL);
  dlerror(); /* or the program would find our failure there */
  return !is_sanitized;
}

/* Every replaced function takes at most these, all in the manner of integers. The wrappers are not
 * hidden, as GNU ld also renames the unversioned references of the libraries that it reads. */
typedef long Function(long, long, long, long, long, long, long);

#define UNWRAP(name)                                                                               \
  Function __real_##name;                                                                          \
  EXPORT Function __wrap_##name;                                                                   \
  static Function *target_of_##name = __real_##name;                                               \
  long __wrap_##name(long a, long b, long c, long d, long e, long f, long g) {                     \
    return target_of_##name(a, b, c, d, e, f, g);                                                  \
  }
FOR_EACH_REPLACED(UNWRAP) // NOLINT(misc-use-internal-linkage)

static void retarget(Function **target, const char *name) {
  void *first = dlsym(RTLD_DEFAULT, name);
  if (first)
    *target = (Function *)first;
}

/* A version script binds a library's calls to its own copy, from which they would go on to the C
 * library, past the copy that has started. */
__attribute__((constructor(101))) static void retarget_library(void) {
  int saved_errno = errno;
  if (start_programs_note() != &START_NOTE) {
#define RETARGET(name) retarget(&target_of_##name, #name);
    FOR_EACH_REPLACED(RETARGET)
    dlerror();
  }
  errno = saved_errno;
}
