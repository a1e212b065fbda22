#include "pass/transform/dispatch.h"

#include "pass/transform/machine_paths.h"
#include "pass/transform/transform.h"

/* On the instruction, as LLVM may yet inline the function. */
static const char MARK[] = "afdo.dispatch";

enum {
  MIN_HANDLERS = 8,
  MAX_SIZE = 32,     /* SQLite's dispatch has 8 instructions, Duktape's 13 and Lua 5.1's 20 */
  MAX_RARITY = 1000, /* a handler gets a copy if it ends one dispatch in so many */
};

static uint32_t count_handlers(Arena *arena, const Graph *graph, uint32_t block) {
  Map seen = {0};
  for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
    map_slot(arena, &seen, graph->edges[e].to);
  return (uint32_t)seen.count;
}

static void mark_dispatches(Transform *transform, const Transformation *row, LLVMOpcode opcode) {
  if (!transform_precedes_fast_x86_64(transform))
    return;
  const FunctionCounts *counts = transform_counts(transform);
  const Graph *graph = &counts->cfg.graph;
  for (uint32_t block = 0; block < graph->node_count; block++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(counts->cfg.blocks[block]);
    uint64_t count = counts->flow.blocks[block];
    if (LLVMGetInstructionOpcode(terminator) != opcode || !transform_is_hot(transform, count))
      continue;
    uint32_t handlers = count_handlers(transform->arena, graph, block);
    if (handlers < MIN_HANDLERS || !graph_reach(transform->arena, graph, block)[block])
      continue;
    Decision decision = {.action = &row->action,
                         .subject = str_from(opcode == LLVMSwitch ? "switch" : "goto"),
                         .location = LLVMInstructionGetDebugLoc(terminator),
                         .count = count,
                         .done = true,
                         .reason = "hot-loop",
                         .text = "it is the dispatch of a hot loop",
                         .figures = {{"handlers", FIGURE_COUNT, .count = handlers}}};
    if (log_decide(transform->log, transform->function, decision))
      ir_mark_instruction(terminator, MARK);
  }
}

static bool mark_gotos(Transform *transform) {
  mark_dispatches(transform, &goto_dispatch_transformation, LLVMIndirectBr);
  return false;
}

static bool mark_switches(Transform *transform) {
  mark_dispatches(transform, &switch_dispatch_transformation, LLVMSwitch);
  return false;
}

const Transformation goto_dispatch_transformation = {
    .action = {.name = "goto-dispatch", .phrase = "duplicated in"}, .run = mark_gotos};

/* Lua 5.1 gains, but SQLite and Duktape do not. */
const Transformation switch_dispatch_transformation = {
    .action = {.name = "switch-dispatch", .phrase = "duplicated in"},
    .run = mark_switches,
    .is_optional = true};

static bool is_dispatch(const ShimBlockFacts *block, uint64_t jumps) {
  return block->indirect_targets >= MIN_HANDLERS && jumps >= block->count / MAX_RARITY;
}

/* A machine block does not tell which instruction it came from, so one mark holds for all. */
bool dispatch_duplicate(LLVMValueRef function, ShimMachineCode *code) {
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block)) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (!LLVMIsASwitchInst(last) && !LLVMIsAIndirectBrInst(last))
      continue;
    const Transformation *row =
        LLVMIsASwitchInst(last) ? &switch_dispatch_transformation : &goto_dispatch_transformation;
    if (ir_instruction_has_mark(last, MARK))
      return machine_paths_copy(
          function, code,
          &(PathRule){.action = &row->action, .max_size = MAX_SIZE, .ends_at = is_dispatch});
  }
  return false;
}
