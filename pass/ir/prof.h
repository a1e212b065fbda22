/* The !prof metadata through which LLVM's passes learn the counts, and our own notes beside it. */
#ifndef AFDO_PASS_IR_PROF_H
#define AFDO_PASS_IR_PROF_H

#include "inliner/call_site.h"
#include "pass/ir/ir.h"

/* On a function that has no entry count, though the profile says that it was not seen to run. */
#define UNSEEN_ATTRIBUTE "afdo-unseen"

typedef enum SummaryKind { SUMMARY_NONE, SUMMARY_SAMPLES, SUMMARY_INSTRUMENTATION } SummaryKind;

SummaryKind prof_summary_kind(LLVMModuleRef module);
void prof_add_summary(Arena *arena, LLVMModuleRef module, const Summary *summary, bool partial);

void prof_set_entry_count(Arena *arena, LLVMValueRef function, uint64_t count);

/* ThinLTO imports the functions that are listed beside an entry count, which may be unknown. */
void prof_list_import(Arena *arena, LLVMValueRef function, Guid import);

/* Returns false if it is unknown. */
bool prof_entry_count(Arena *arena, LLVMValueRef function, uint64_t *count);

/* A function's size before any inlining, kept for a link. The second returns false without one. */
void prof_set_first_size(LLVMValueRef function, uint64_t size);
bool prof_first_size(Arena *arena, LLVMValueRef function, uint64_t *size);

/* Branch weights in the proportion of these counts, however large they are. */
LLVMMetadataRef prof_branch_weights(Arena *arena, LLVMContextRef context, const uint64_t *counts,
                                    uint32_t count);

/* One for each successor. NULL if the branch has none, or only a hint. */
uint64_t *prof_read_branch_weights(Arena *arena, LLVMValueRef terminator);

bool prof_has_counts(LLVMValueRef instruction);

/* The weights that __builtin_expect has given a branch. */
typedef struct BranchHint {
  uint32_t successor; /* the one that it favours */
  uint64_t favoured_weight, total_weight;
} BranchHint;

/* Returns false if the branch has no hint, or one that favours no single successor. */
bool prof_read_hint(Arena *arena, LLVMValueRef terminator, BranchHint *hint);

/* Whether a two-way branch has weights, of which one is below this share. */
bool prof_branch_is_biased(Arena *arena, LLVMValueRef branch, unsigned percent);

void prof_copy_counts(LLVMValueRef to, LLVMValueRef from);

/* NULL removes them. */
void prof_set_counts(LLVMValueRef instruction, LLVMMetadataRef counts);

/* A count of zero is written as none, which in a function with a profile means cold. */
void prof_set_call_count(LLVMValueRef call, uint64_t count);

/* A count of zero, which means cold in any function. */
void prof_set_call_cold(LLVMValueRef call);

/* The count of a direct or an indirect call, or 0. */
uint64_t prof_call_count(Arena *arena, LLVMValueRef call);

/* The value profile of an indirect call. It also marks the targets promoted so far, in the way
 * that LLVM's own promotion respects. */
void prof_set_call_targets(Arena *arena, LLVMValueRef call, uint64_t total,
                           const CallTargets *targets, const Guids *promoted);

typedef struct ListedTarget {
  Guid callee;
  uint64_t count;
} ListedTarget;

typedef VEC(ListedTarget) ListedTargets;

typedef struct ValueProfile {
  uint64_t total;
  ListedTargets targets;
  Guids promoted;
} ValueProfile;

/* Empty if the call has none. */
ValueProfile prof_value_profile(Arena *arena, LLVMValueRef call);
void prof_set_value_profile(Arena *arena, LLVMValueRef call, const ValueProfile *profile);

/* When LLVM turns an invoke into a call, it keeps only the total of its value profile. These make a
 * spare copy, and later put that back where it was lost. */
void prof_save_value_profile(LLVMValueRef call);
void prof_restore_value_profile(Arena *arena, LLVMValueRef call);

#endif
