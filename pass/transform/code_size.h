/* Measures code for the inliner's budget: all of it, and the part that hardly ever runs.
 *
 * It asks only each block's own samples, as it runs after every inlining and inference would be too
 * slow. A block without any is idle if all the blocks before it that lead there are. */
#ifndef AFDO_PASS_TRANSFORM_CODE_SIZE_H
#define AFDO_PASS_TRANSFORM_CODE_SIZE_H

#include "inliner/policy.h"
#include "pass/match/inline_stack.h"

/* From `first` up to `end`, in layout order. `end` is NULL for the end of the function. */
CodeSize code_size_of_range(FunctionProfile *profiled, LLVMValueRef first, LLVMValueRef end);

/* All of a function that is defined. It is counted once, until code_size_forget(). */
uint64_t code_size_of_callee(ModuleIndex *index, LLVMValueRef function);
void code_size_forget(ModuleIndex *index, LLVMValueRef function);

#endif
