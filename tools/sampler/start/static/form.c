/* The sampler linked into a static program, with glibc or musl. archive.cmake renames each
 * replacement X to __wrap_X, and the linker's --wrap gives the C library's as __real_X. */
#include "tools/sampler/start/start.h"

#include "tools/sampler/core/sizes.h"

#include <string.h>

DEFINE_NOTE;

/* Those that a replacement calls, and that both libraries have. */
#define FOR_EACH_REAL(X)                                                                           \
  X(dlclose)                                                                                       \
  X(epoll_pwait)                                                                                   \
  X(ppoll)                                                                                         \
  X(pselect)                                                                                       \
  X(pthread_cancel)                                                                                \
  X(pthread_create)                                                                                \
  X(pthread_sigmask)                                                                               \
  X(sigaction)                                                                                     \
  X(sigaltstack)                                                                                   \
  X(signal)                                                                                        \
  X(signalfd)                                                                                      \
  X(sigsuspend)                                                                                    \
  X(sigtimedwait)                                                                                  \
  X(sigwait)                                                                                       \
  X(sigwaitinfo)                                                                                   \
  X(thrd_create)

#define DECLARE(name) void __real_##name(void);
FOR_EACH_REAL(DECLARE)

/* The sampler has its own functions of some of these names, so archive.cmake gives these theirs.
 * They are weak, so as to bring nothing into the program. */
#define DECLARE_SIZED(name) __attribute__((weak)) void library_##name(void);
FOR_EACH_SIZED(DECLARE_SIZED)

void *form_find_original(const char *name) {
#define ROW(name) {#name, __real_##name},
#define SIZED_ROW(name) {#name, library_##name},
  static const struct {
    const char *name;
    void (*function)(void);
  } ORIGINALS[] = {FOR_EACH_REAL(ROW) FOR_EACH_SIZED(SIZED_ROW)};
  for (size_t i = 0; i < sizeof ORIGINALS / sizeof *ORIGINALS; i++)
    if (strcmp(ORIGINALS[i].name, name) == 0)
      return (void *)ORIGINALS[i].function;
  return NULL;
}

/* -Bstatic can bring this form into a shared library too. */
bool form_is_in_charge(SamplerProblem *obstacle) {
  (void)obstacle;
  return start_programs_note() == &START_NOTE;
}
