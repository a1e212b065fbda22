/* Start-up, and each thread's timer and signal stack. */
#include "tools/sampler/core/sampler.h"

#include "tools/sampler/arch/x86_64/translate.h"
#include "tools/sampler/core/signals.h"

#include <cpuid.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As large as a thread's own stack, on which handlers that ask for a signal stack would run if the
 * program has set none. Only the pages in use take memory. */
enum { SIGNAL_STACK_BYTES = 8 << 20 };

Sampler sampler;
_Thread_local Thread this_thread;

static pthread_key_t thread_key;

void sampler_report(SamplerProblem problem) {
  atomic_store(&sampler.channel->problem, problem);
}

bool sampler_is_active(void) {
  return sampler.channel && arch_system_call(SYS_getpid, 0, 0, 0, 0) == sampler.pid;
}

void timers_fire_if_exact(void) {
  if (sampler.channel && sampler.channel->exact && this_thread.has_timer)
    arch_system_call(SYS_rt_tgsigqueueinfo, sampler.pid, arch_system_call(SYS_gettid, 0, 0, 0, 0),
                     SAMPLER_SIGNAL, (long)&SAMPLER_SIGNAL_INFO);
}

/* The kernel raises a CPU-time timer's signal as the thread returns to user mode, so it never
 * interrupts a system call. */
static void start_timer(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = SAMPLER_SIGNAL,
                           .sigev_value = SAMPLER_SIGNAL_INFO.si_value};
  event._sigev_un._tid = gettid();
  this_thread.has_timer = arch_system_call(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event,
                                           (long)&this_thread.timer, 0) == 0;
  if (!this_thread.has_timer) {
    sampler_report(PROBLEM_NO_TIMER);
    return;
  }
  /* A random phase gives threads shorter than the period their fair chance. */
  const long second = 1000000000, period = sampler.channel->period_us * 1000L;
  long first = 1 + (long)((__builtin_ia32_rdtsc() * 0x9e3779b97f4a7c15 >> 16) % (uint64_t)period);
  struct itimerspec times = {{period / second, period % second}, {first / second, first % second}};
  arch_system_call(SYS_timer_settime, this_thread.timer, 0, (long)&times, 0);
}

void timers_stop(void) {
  if (this_thread.has_timer)
    arch_system_call(SYS_timer_delete, this_thread.timer, 0, 0, 0);
  this_thread.has_timer = false;
}

/* A signal's frame takes kilobytes, which a small thread or coroutine stack may not have. */
static bool add_signal_stack(void) {
  char *memory = mmap(NULL, PAGE_BYTES + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    return false;
  arch_system_call(SYS_mprotect, (long)memory, PAGE_BYTES, PROT_NONE, 0);
  madvise(memory, PAGE_BYTES + SIGNAL_STACK_BYTES, MADV_NOHUGEPAGE);
  this_thread.our_stack = (stack_t){.ss_sp = memory + PAGE_BYTES, .ss_size = SIGNAL_STACK_BYTES};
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
  char *memory = (char *)this_thread.our_stack.ss_sp - PAGE_BYTES;
  this_thread.our_stack = (stack_t){0};
  munmap(memory, PAGE_BYTES + SIGNAL_STACK_BYTES);
}

void recording_start_thread(void) {
  int saved_errno = errno;
  if (add_signal_stack()) {
    pthread_setspecific(thread_key, &this_thread);
    signals_unblock_ours();
    start_timer();
  }
  errno = saved_errno;
  timers_fire_if_exact();
}

static void continue_in_child(void) {
  sampler.pid = getpid();
  if (this_thread.has_timer) /* timers are not inherited */
    start_timer();
}

static Channel *open_channel(void) {
  const char *path = getenv(CHANNEL_VARIABLE);
  int descriptor = path ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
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

static SamplerProblem find_obstacle(void) {
  /* Their memset and memcpy, which the decoder would call, keep state that a burst may interrupt.
   */
  bool is_sanitized = dlsym(RTLD_DEFAULT, "__tsan_init") || dlsym(RTLD_DEFAULT, "__msan_init");
  dlerror(); /* or the program would find our failure there */
  if (is_sanitized)
    return PROBLEM_SANITIZER;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return PROBLEM_NO_XSAVE;
  /* Translated calls do not push to a shadow stack. Without one, this instruction does nothing. */
  uint64_t shadow_stack = 0;
  __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
  return shadow_stack ? PROBLEM_SHADOW_STACK : PROBLEM_NONE;
}

#define FIND_ORIGINAL(name)                                                                        \
  (sampler.original.name = (__typeof__(sampler.original.name))dlsym(RTLD_NEXT, #name))

static void start_recording(void) {
  Channel *channel = open_channel();
  if (!channel)
    return;
  atomic_fetch_add(&channel->process_count, 1);
  SamplerProblem problem = find_obstacle();
  if (problem) {
    atomic_store(&channel->problem, problem);
    return;
  }
  if (pthread_key_create(&thread_key, end_thread) != 0)
    return;
  sampler.channel = channel;
  sampler.pid = getpid();
  modules_start();
  translate_start();
  signals_start();
  pthread_atfork(NULL, NULL, continue_in_child);
  recording_start_thread();
}

__attribute__((constructor)) void preload_start(void) {
  static bool started;
  if (started)
    return;
  int saved_errno = errno;
  FIND_ORIGINAL(sigaction);
  FIND_ORIGINAL(sigaltstack);
  FIND_ORIGINAL(pthread_sigmask);
  FIND_ORIGINAL(pthread_create);
  FIND_ORIGINAL(thrd_create);
  FIND_ORIGINAL(dlclose);
  started = environ != NULL; /* a sanitizer's runtime starts before the C library */
  if (started)
    start_recording();
  errno = saved_errno;
}
