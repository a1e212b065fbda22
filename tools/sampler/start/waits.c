/* The functions that wait for signals, or under a mask of their own.
 *
 * Our signal can be pending, if it came during a handler that blocks all. It must neither end such
 * a wait nor be taken by one. */
#include "tools/sampler/core/signals.h"
#include "tools/sampler/start/start.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.

/* `change` is with_ours or without_ours. */
#define WRAP(name, change, parameters, arguments)                                                  \
  EXPORT int name parameters {                                                                     \
    DECLARE_ORIGINAL(name);                                                                        \
    sigset_t changed;                                                                              \
    const sigset_t *set = change(given, &changed);                                                 \
    return original arguments;                                                                     \
  }

static const sigset_t *with_ours(const sigset_t *given, sigset_t *copy) {
  if (!given || !sampler.signal)
    return given;
  *copy = *given;
  sigaddset(copy, sampler.signal);
  return copy;
}

static const sigset_t *without_ours(const sigset_t *given, sigset_t *copy) {
  if (!given || !sampler.signal)
    return given;
  signals_note_waiting(given);
  *copy = *given;
  sigdelset(copy, sampler.signal);
  return copy;
}

WRAP(sigsuspend, with_ours, (const sigset_t *given), (set))
WRAP(ppoll, with_ours,
     (struct pollfd * files, nfds_t count, const struct timespec *limit, const sigset_t *given),
     (files, count, limit, set))
WRAP(pselect, with_ours,
     (int count, fd_set *in, fd_set *out, fd_set *other, const struct timespec *limit,
      const sigset_t *given),
     (count, in, out, other, limit, set))
WRAP(epoll_pwait, with_ours,
     (int queue, struct epoll_event *events, int count, int limit, const sigset_t *given),
     (queue, events, count, limit, set))
WRAP(sigwait, without_ours, (const sigset_t *given, int *number), (set, number))
WRAP(sigwaitinfo, without_ours, (const sigset_t *given, siginfo_t *info), (set, info))
WRAP(sigtimedwait, without_ours,
     (const sigset_t *given, siginfo_t *info, const struct timespec *limit), (set, info, limit))
WRAP(signalfd, without_ours, (int file, const sigset_t *given, int flags), (file, set, flags))

/* musl has none, but a build's probe for it will have found ours. */
EXPORT int epoll_pwait2(int queue, struct epoll_event *events, int count,
                        const struct timespec *limit, const sigset_t *given) {
  DECLARE_ORIGINAL(epoll_pwait2);
  sigset_t changed;
  const sigset_t *set = with_ours(given, &changed);
  if (original)
    return original(queue, events, count, limit, set);
  int type;                                                  /* it is a cancellation point */
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type); // NOLINT(cert-pos47-c,concurrency-*)
  long result = syscall(SYS_epoll_pwait2, queue, events, count, limit, set, sizeof(uint64_t));
  pthread_setcanceltype(type, NULL);
  return (int)result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
