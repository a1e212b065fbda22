/* How often each piece of code ran under each call stack: the samples, added up. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_STEPS_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_STEPS_H

#include "tools/profgen/binary/binaries.h"

/* A call stack, as its innermost return address and the stack below. Stack 0 is the empty one. */
typedef struct Stack {
  Address return_address;
  uint32_t below, depth;
} Stack;

typedef enum StepKind {
  STEP_RANGE,  /* from `start` through the instruction at `end` */
  STEP_BRANCH, /* the same, if `start` is not 0, and then that instruction branched to `target` */
  STEP_POINT,  /* a timer found the thread at `end` */
  STEP_VALUE,  /* the instruction at `end` met the value `target`, whose ValueKind is `start` */
} StepKind;

typedef struct Step {
  Address start, end, target;
  uint32_t stack;
  StepKind kind;
  uint64_t count;
} Step;

/* A zeroed one is empty. */
typedef struct Steps {
  Arena arena;
  VEC(Stack) stacks; /* stack n is at n - 1 */
  VEC(Step) steps;   /* in order of first sight */
  Map stack_by_key;
  uint32_t *table; /* index + 1 into `steps`, by hash */
  uint32_t table_size;
} Steps;

/* The stack after a call. Recursion is folded: calls that repeat the ones just before them lead
 * back to the stack that those gave, so the number of stacks does not grow with its depth. */
uint32_t steps_push(Steps *steps, uint32_t stack, Address return_address);

/* Whether steps_push() has been asked for this one. */
bool steps_has_stack(const Steps *steps, uint32_t stack, Address return_address);

/* Adds the step's count to that of its equal. */
void steps_add(Steps *steps, const Step *step);

/* The same for each, but faster where they are too many for the caches. */
void steps_add_many(Steps *steps, const Step *many, uint32_t count);

void steps_free(Steps *steps);

/* The length of the shortest run at the start that is followed by itself, or 0. */
uint32_t steps_repeated_prefix(const uint64_t *items, uint32_t count);

#endif
