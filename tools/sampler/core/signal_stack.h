/* Each thread's signal stack for our handler, and the program's view of it, which does not show it.
 *
 * A signal's frame takes kilobytes, which a small thread or coroutine stack may not have. Ours is
 * small too, so a handler of the program that lands on it is moved to where it would have run. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_SIGNAL_STACK_H
#define AFDO_TOOLS_SAMPLER_CORE_SIGNAL_STACK_H

#include "tools/sampler/core/sampler.h"

void signal_stack_start(void);

/* Returns NULL if there is no memory. */
void *signal_stack_new(void);
void signal_stack_free(void *stack);

/* For the calling thread. The first takes the stack over, even if it fails. */
bool signal_stack_add(void *stack);
void signal_stack_remove(void);

/* Does for the program what sigaltstack does. */
int signal_stack_set(const stack_t *stack, stack_t *old);

/* The program has a handler that asks for a signal stack, so from now on it gets its own. */
void signal_stack_note_wanted(void);

/* Makes that change for another thread, as our handler there returns. */
void signal_stack_catch_up(ucontext_t *context);

/* Goes on with `handler`, on the stack that a handler of the program would have alone. */
void signal_stack_run(SignalHandler *handler, siginfo_t *info, ucontext_t *context);

#endif
