/* The functions of the C library that change code or lock memory, and `syscall`.
 *
 * dlopen is not among them, since its search path depends on who calls it. An allocator may call
 * the others from inside dlsym, so they cannot wait for the sampler to start. */
#include "tools/sampler/core/engine.h"
#include "tools/sampler/core/session.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/core/timers.h"
#include "tools/sampler/start/start.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

static long with_errno(long result) {
  enum { MOST_ERRORS = 4095 };
  if (result >= 0 || result < -MOST_ERRORS)
    return result;
  errno = (int)-result;
  return -1;
}

EXPORT int dlclose(void *library) {
  start_once();
  uint64_t unloaded = modules_begin_change();
  engines_interrupt();
  int result = start_original.dlclose(library);
  modules_end_change(unloaded);
  timers_fire_if_exact();
  return result;
}

EXPORT int mprotect(void *address, size_t length, int protection) {
  if (protection & PROT_WRITE && modules_note_writable((uint64_t)address, length))
    engines_interrupt();
  return (int)with_errno(SYSTEM_CALL(mprotect, address, length, protection));
}

EXPORT int mlockall(int flags) {
  long result = session_lock_memory(flags);
  timers_fire_if_exact();
  return (int)with_errno(result);
}

/* Process launchers reset every signal this way. */
EXPORT long syscall(long number, ...) {
  va_list list;
  va_start(list, number);
  long with[6];
  for (int i = 0; i < 6; i++)
    with[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_rt_sigaction && with[3] == sizeof(uint64_t) &&
      actions_is_always_ours((int)with[0]) && sampler_is_active())
    return signals_set_kernel_action((int)with[0], memory_at((uint64_t)with[1]),
                                     memory_at((uint64_t)with[2]));
  if (number == SYS_mlockall)
    return mlockall((int)with[0]);
  return with_errno(arch_system_call(number, with[0], with[1], with[2], with[3], with[4], with[5]));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
