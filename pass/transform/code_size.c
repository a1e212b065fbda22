#include "pass/transform/code_size.h"

#include "pass/ir/probe.h"
#include "support/count.h"

/* Wider than what is hot: a hot function's blocks are spread over its contexts, each of them less
 * hot than their sum. */
enum { BUSY_CUTOFF = 999000 };

static bool follows_any(const Map *blocks, LLVMBasicBlockRef block) {
  for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
       use = LLVMGetNextUse(use)) {
    LLVMValueRef branch = LLVMIsAInstruction(LLVMGetUser(use));
    if (branch && map_find(blocks, key_of(LLVMGetInstructionParent(branch))))
      return true;
  }
  return false;
}

static bool read_count(FunctionProfile *profiled, LLVMValueRef instruction, uint64_t *count) {
  SampleLookup lookup = profiled->index->lookup;
  if (!sample_lookup_carries_block_count(lookup, instruction))
    return false;
  const Node *context = inline_stack_frame(profiled, instruction).context;
  return context && sample_lookup_block_count(lookup, context, instruction, count);
}

CodeSize code_size_of_range(FunctionProfile *profiled, LLVMValueRef first, LLVMValueRef end) {
  uint64_t least = summary_count_at(&profiled->index->profile.summary, BUSY_CUTOFF);
  Arena scratch = {0};
  Map busy = {0};
  CodeSize total = {0};
  for (LLVMValueRef at = first; at != end;) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(at);
    bool is_first = at == first, is_known = false;
    uint64_t size = 0, largest = 0, count;
    for (; at != end && LLVMGetInstructionParent(at) == block; at = ir_next_in_function(at)) {
      size += ir_instruction_size(at);
      if (read_count(profiled, at, &count)) {
        is_known = true;
        largest = count_max(largest, count);
      }
    }
    total.all += size;
    if (is_first || (is_known ? largest >= least : follows_any(&busy, block)))
      map_slot(&scratch, &busy, key_of(block));
    else
      total.idle += size;
  }
  arena_free(&scratch);
  return total;
}

uint64_t code_size_of_callee(ModuleIndex *index, LLVMValueRef function) {
  uint64_t *size = &map_slot(&index->arena, &index->sizes, key_of(function))->number;
  if (!*size)
    FOR_EACH_IN_FUNCTION (instruction, function)
      *size += ir_instruction_size(instruction);
  return *size;
}

void code_size_forget(ModuleIndex *index, LLVMValueRef function) {
  map_slot(&index->arena, &index->sizes, key_of(function))->number = 0;
}
