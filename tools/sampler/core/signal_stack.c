#include "tools/sampler/core/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  /* What our handler may use of a signal stack, besides the kernel's frame. */
  HANDLER_BYTES = 2048,
  /* For a handler of the program that must stay on our stack. It is what Go gives its own. */
  PROGRAM_BYTES = 32 * 1024,
  /* A stack pointer further than this from where the thread started is on some other stack. */
  LARGEST_STACK_BYTES = 1 << 30,
  /* Threads that come and go reuse these, as unmapping memory interrupts every other core. */
  SPARE_STACKS = 8,
};

static size_t least_bytes, our_bytes;
static void *_Atomic spare[SPARE_STACKS];

/* Whether the program has ever had a handler that asks for a signal stack. */
static _Atomic bool is_wanted;

/* musl may not know, and a kernel before 5.14 does not say. Those have no AMX either, and the
 * largest frame without it is under a page. */
static size_t kernel_frame_bytes(void) {
  long known = sysconf(_SC_MINSIGSTKSZ);
  size_t bytes = known > 0 ? (size_t)known : getauxval(AT_MINSIGSTKSZ);
  return bytes ? bytes : system_page_bytes();
}

void signal_stack_start(void) {
  least_bytes = kernel_frame_bytes() + HANDLER_BYTES;
  our_bytes = system_round_to_pages(least_bytes + PROGRAM_BYTES);
}

/* Our signal goes to whichever stack the kernel has. That is the program's only if the program uses
 * it, or it may long have been freed; and only if our handler fits on it. */
static const stack_t *choose(void) {
  Thread *thread = &this_thread;
  thread->uses_our_stack =
      thread->our_stack.ss_sp && (!is_wanted || thread->program_stack.ss_size < least_bytes);
  return thread->uses_our_stack ? &thread->our_stack : &thread->program_stack;
}

static int swap_stacks(const stack_t *stack, stack_t *old) {
  Thread *thread = &this_thread;
  stack_t before, wanted = stack ? *stack : (stack_t){0};
  if (sampler.original.sigaltstack(stack ? &wanted : NULL, &before) != 0)
    return -1;
  if (old)
    *old = thread->uses_our_stack ? thread->program_stack : before;
  if (!stack)
    return 0;
  bool disabled = wanted.ss_flags & SS_DISABLE;
  thread->program_stack = disabled ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
  return sampler.original.sigaltstack(choose(), NULL);
}

/* The kernel has the program's stack for a moment, to check it. Our signal must not come then. */
int signal_stack_set(const stack_t *stack, stack_t *old) {
  uint64_t before = sampler_change_mask(SIG_BLOCK, SIGNAL_BIT(sampler.signal));
  int result = swap_stacks(stack, old);
  if (!(before & SIGNAL_BIT(sampler.signal)))
    sampler_change_mask(SIG_UNBLOCK, SIGNAL_BIT(sampler.signal));
  return result;
}

void *signal_stack_new(void) {
  for (int i = 0; i < SPARE_STACKS; i++) {
    void *stack = spare[i] ? atomic_exchange(&spare[i], NULL) : NULL;
    if (stack)
      return stack;
  }
  size_t page = system_page_bytes();
  long memory = SYSTEM_CALL(mmap, 0, page + our_bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory < 0)
    return NULL;
  SYSTEM_CALL(mprotect, memory, page, PROT_NONE);
  return memory_at((uint64_t)memory + page);
}

void signal_stack_free(void *stack) {
  for (int i = 0; i < SPARE_STACKS; i++) {
    void *none = NULL;
    if (atomic_compare_exchange_strong(&spare[i], &none, stack))
      return;
  }
  SYSTEM_CALL(munmap, (char *)stack - system_page_bytes(), system_page_bytes() + our_bytes);
}

bool signal_stack_add(void *stack) {
  if (!stack)
    return false;
  this_thread.own_stack = (uint64_t)__builtin_frame_address(0);
  this_thread.our_stack = (stack_t){.ss_sp = stack, .ss_size = our_bytes};
  stack_t current;
  if (sampler.original.sigaltstack(NULL, &current) == 0 && swap_stacks(&current, NULL) == 0)
    return true;
  this_thread.uses_our_stack = false;
  signal_stack_remove();
  return false;
}

void signal_stack_remove(void) {
  Thread *thread = &this_thread;
  if (thread->uses_our_stack &&
      sampler.original.sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0)
    return; /* the thread is ending inside a handler, on that stack */
  void *stack = thread->our_stack.ss_sp;
  thread->uses_our_stack = false;
  thread->our_stack = (stack_t){0};
  signal_stack_free(stack);
}

void signal_stack_note_wanted(void) {
  if (!atomic_exchange(&is_wanted, true) && this_thread.uses_our_stack)
    sampler.original.sigaltstack(choose(), NULL);
}

void signal_stack_catch_up(ucontext_t *context) {
  if (this_thread.uses_our_stack && is_wanted)
    context->uc_stack = *choose();
}

static bool is_on(const stack_t *stack, uint64_t address) {
  return address - (uint64_t)stack->ss_sp < stack->ss_size;
}

/* A signal stack of the program's that is too small for us is smaller than ours too. A coroutine's
 * may be as well; and Go, which finds ours by a system call of its own, insists on it. */
void signal_stack_run(SignalHandler *handler, siginfo_t *info, ucontext_t *context) {
  const stack_t *ours = &this_thread.our_stack, *theirs = &this_thread.program_stack;
  uint64_t interrupted = arch_stack_pointer(context);
  bool has_small_one = theirs->ss_size && theirs->ss_size < least_bytes;
  bool takes_theirs = theirs->ss_size && is_wanted && !is_on(theirs, interrupted);
  bool is_on_coroutine =
      !theirs->ss_size &&
      this_thread.own_stack - interrupted + LARGEST_STACK_BYTES > 2UL * LARGEST_STACK_BYTES;
  if (is_on(ours, (uint64_t)context) && !is_on(ours, interrupted) && !has_small_one &&
      !is_on_coroutine) {
    arch_move_signal_frame(info, context,
                           takes_theirs ? (uint64_t)theirs->ss_sp + theirs->ss_size : 0, handler);
  }
  handler(info->si_signo, info, context);
}
