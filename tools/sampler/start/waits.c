/* The functions that wait for signals, or under a mask of their own.
 *
 * Our signal can be pending, if it came during a handler that blocks all. It must neither end such
 * a wait nor be taken by one. */
#include "tools/sampler/core/sampler.h"
#include "tools/sampler/start/preload.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

/* `change` is sigaddset or sigdelset. */
#define WRAP(name, change, parameters, arguments)                                                  \
  EXPORT int name parameters {                                                                     \
    static int(*_Atomic original) parameters;                                                      \
    if (!original)                                                                                 \
      original = (int(*) parameters)dlsym(RTLD_NEXT, #name);                                       \
    sigset_t changed;                                                                              \
    const sigset_t *set = change_copy(given, &changed, change);                                    \
    return original arguments;                                                                     \
  }

static const sigset_t *change_copy(const sigset_t *given, sigset_t *copy,
                                   int (*change)(sigset_t *, int)) {
  if (!given || !sampler.channel)
    return given;
  *copy = *given;
  change(copy, SAMPLER_SIGNAL);
  return copy;
}

WRAP(sigsuspend, sigaddset, (const sigset_t *given), (set))
WRAP(ppoll, sigaddset,
     (struct pollfd * files, nfds_t count, const struct timespec *limit, const sigset_t *given),
     (files, count, limit, set))
WRAP(pselect, sigaddset,
     (int count, fd_set *in, fd_set *out, fd_set *other, const struct timespec *limit,
      const sigset_t *given),
     (count, in, out, other, limit, set))
WRAP(epoll_pwait, sigaddset,
     (int queue, struct epoll_event *events, int count, int limit, const sigset_t *given),
     (queue, events, count, limit, set))
WRAP(epoll_pwait2, sigaddset,
     (int queue, struct epoll_event *events, int count, const struct timespec *limit,
      const sigset_t *given),
     (queue, events, count, limit, set))
WRAP(sigwait, sigdelset, (const sigset_t *given, int *number), (set, number))
WRAP(sigwaitinfo, sigdelset, (const sigset_t *given, siginfo_t *info), (set, info))
WRAP(sigtimedwait, sigdelset,
     (const sigset_t *given, siginfo_t *info, const struct timespec *limit), (set, info, limit))

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
