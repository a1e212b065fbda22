/* Checks the call stacks of other tools against the code, and repairs what has only one answer.
 *
 * - An unwinder that reads DWARF reports an address within each call, not the one after it.
 * - A walk along frame pointers skips the caller of a function that has no frame.
 * - Where most functions have none, it finds no callers at all. That can only be reported. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_CALL_STACKS_H
#define AFDO_TOOLS_PROFGEN_READERS_CALL_STACKS_H

#include "tools/profgen/attribute/sample.h"

#define FRAME_POINTER_ADVICE                                                                       \
  "perf finds callers by frame pointers, so build with -fno-omit-frame-pointer "                   \
  "-mno-omit-leaf-frame-pointer"

/* Start one as `(CallStacks){.binaries = …}`, and free its arena. */
typedef struct CallStacks {
  const Binaries *binaries;
  Arena arena;
  Map outlines; /* by Function */
  VEC(struct Outline *) frameless_leaves;
  VEC(uint64_t) frames;
  uint64_t stack_count;
} CallStacks;

/* The sample has Addresses. Its frames may be replaced by ones that last until the next call. */
void call_stacks_repair(CallStacks *stacks, Sample *sample);

/* How many of the stacks so far lacked their callers for want of frame pointers; 0 if few did. */
unsigned call_stacks_percent_cut(CallStacks *stacks);

/* Whether the binary's profile would have contexts, but most of its functions have no frame. */
bool call_stacks_would_be_cut(const Binary *binary);

#endif
