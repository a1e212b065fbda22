#include "tools/sampler/core/recording.h"

#include "tools/sampler/core/modules.h"
#include "tools/sampler/core/signals.h"
#include "tools/sampler/core/timers.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As large as a thread's own stack, on which handlers that ask for a signal stack would run if the
 * program has set none. Only the pages in use take memory. */
enum { SIGNAL_STACK_BYTES = 8 << 20 };

static pthread_key_t thread_key;

/* A signal's frame takes kilobytes, which a small thread or coroutine stack may not have. */
static bool add_signal_stack(void) {
  uint64_t page = system_page_bytes();
  char *memory = mmap(NULL, page + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  arch_system_call(SYS_mprotect, (long)memory, (long)page, PROT_NONE, 0);
  madvise(memory, page + SIGNAL_STACK_BYTES, MADV_NOHUGEPAGE);
  this_thread.our_stack = (stack_t){.ss_sp = memory + page, .ss_size = SIGNAL_STACK_BYTES};
  stack_t current;
  return sampler.original.sigaltstack(NULL, &current) == 0 &&
         signals_set_stack(&current, NULL) == 0;
}

static void end_thread(void *unused) {
  (void)unused;
  timers_stop();
  if (this_thread.uses_our_stack &&
      sampler.original.sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
    return; /* the thread is ending inside a handler, on that stack */
  this_thread.uses_our_stack = false;
  uint64_t page = system_page_bytes();
  char *memory = (char *)this_thread.our_stack.ss_sp - page;
  this_thread.our_stack = (stack_t){0};
  munmap(memory, page + SIGNAL_STACK_BYTES);
}

void recording_start_thread(void) {
  int saved_errno = errno;
  if (add_signal_stack()) {
    pthread_setspecific(thread_key, &this_thread);
    signals_unblock_ours();
    timers_start();
  }
  errno = saved_errno;
  timers_fire_if_exact();
}

static void continue_in_child(void) {
  sampler.pid = getpid();
  if (this_thread.has_timer) /* timers are not inherited */
    timers_start();
}

Channel *recording_open_channel(const char *path) {
  int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0)
    return NULL;
  struct stat status;
  Channel *channel = MAP_FAILED;
  if (fstat(descriptor, &status) == 0 && status.st_size == sizeof *channel)
    channel = mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (channel == MAP_FAILED)
    return NULL;
  if (channel->size == sizeof *channel)
    return channel;
  munmap(channel, sizeof *channel);
  return NULL;
}

void recording_start(Channel *channel, SamplerProblem obstacle) {
  atomic_fetch_add(&channel->process_count, 1);
  SamplerProblem problem = obstacle ? obstacle : arch_start();
  if (problem) {
    atomic_store(&channel->problem, problem);
    return;
  }
  if (pthread_key_create(&thread_key, end_thread) != 0)
    return;
  sampler.channel = channel;
  sampler.pid = getpid();
  modules_start();
  signals_start();
  pthread_atfork(NULL, NULL, continue_in_child);
  recording_start_thread();
}
