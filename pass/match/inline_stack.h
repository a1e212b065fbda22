/* One function's view of the profile. An instruction's context is found by following its inline
 * stack down the profile's tree. */
#ifndef AFDO_PASS_MATCH_INLINE_STACK_H
#define AFDO_PASS_MATCH_INLINE_STACK_H

#include "inliner/call_site.h"
#include "pass/match/module_index.h"

/* It lasts while the function is transformed. Free its arena. */
typedef struct FunctionProfile {
  ModuleIndex *index;
  Arena arena;
  LLVMValueRef function;
  Guid guid;
  Node *base;    /* NULL if it has no samples of its own */
  Map frames;    /* by inlined call and callee */
  Map inlined;   /* the set of contexts that this load has inlined */
  Map stand_ins; /* by indirect call: a context made from its value profile */
  /* What a transformation knows better than the probes of the code that it has made: */
  Map fixed_counts;   /* by block: how often the branch whose first arm it is goes there */
  Map fixed_shares;   /* by call: a pointer to its CallSite.share */
  Map honoured_edges; /* the set of MeasuredBranch.key whose edges inference is given */
} FunctionProfile;

/* Gathers the contexts that no caller has inlined into the function's base profile. */
FunctionProfile inline_stack_start(ModuleIndex *index, LLVMValueRef function);

/* The function's own code, or that of one inlined call. */
typedef struct Frame {
  Node *context; /* NULL if the profile has none */
  bool is_new;   /* inlined by this load, or inside something that was */
} Frame;

/* Claims the context that it returns, since the function holds that code. */
Frame inline_stack_frame(FunctionProfile *profiled, LLVMValueRef instruction);

/* Appends the instruction to `sites` if it is a call with a place and a context. */
void inline_stack_add_call_site(FunctionProfile *profiled, LLVMValueRef instruction,
                                CallSites *sites);

/* All such calls of the function. */
CallSites inline_stack_call_sites(FunctionProfile *profiled);

#endif
