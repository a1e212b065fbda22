/* What the tools know of the sampler that `afdo flags --recordable` links into a program. */
#ifndef AFDO_TOOLS_SAMPLER_RECORDABLE_H
#define AFDO_TOOLS_SAMPLER_RECORDABLE_H

#include "tools/sampler/channel.h"

#include <elf.h>

/* The ELF note that marks such a program, stripped or not. */
#define RECORDABLE_NOTE_NAME "afdo"
enum { RECORDABLE_NOTE_TYPE = 0x52454331 };

typedef struct RecordableNote {
  Elf64_Nhdr header;
  char name[8];
  uint32_t channel_version;
} RecordableNote;

/* The note's symbol, by which a link takes the sampler from its archive. */
#define RECORDABLE_SYMBOL "afdo_recordable"

/* The functions of the C library that the sampler replaces. A link has --wrap for each. */
#define FOR_EACH_REPLACED(X)                                                                       \
  X(__sysv_signal)                                                                                 \
  X(bsd_signal)                                                                                    \
  X(dlclose)                                                                                       \
  X(epoll_pwait)                                                                                   \
  X(epoll_pwait2)                                                                                  \
  X(mlockall)                                                                                      \
  X(mprotect)                                                                                      \
  X(ppoll)                                                                                         \
  X(pselect)                                                                                       \
  X(pthread_cancel)                                                                                \
  X(pthread_create)                                                                                \
  X(pthread_sigmask)                                                                               \
  X(sigaction)                                                                                     \
  X(sigaltstack)                                                                                   \
  X(sigignore)                                                                                     \
  X(signal)                                                                                        \
  X(signalfd)                                                                                      \
  X(sigprocmask)                                                                                   \
  X(sigset)                                                                                        \
  X(sigsuspend)                                                                                    \
  X(sigtimedwait)                                                                                  \
  X(sigwait)                                                                                       \
  X(sigwaitinfo)                                                                                   \
  X(ssignal)                                                                                       \
  X(syscall)                                                                                       \
  X(sysv_signal)                                                                                   \
  X(thrd_create)

#endif
