#include "pass/transform/machine_paths.h"

#include "pass/report/log.h"
#include "support/count.h"

enum { MAX_BLOCKS = 8 };

typedef struct Path {
  ShimMachineBlock *blocks[MAX_BLOCKS];
  unsigned length, size;
} Path;

ShimMachineEdge machine_paths_likeliest_edge(const ShimBlockFacts *block) {
  ShimMachineEdge other = block->fall.to ? block->fall : block->jump;
  return block->branch.count > other.count ? block->branch : other;
}

static bool find_path(ShimMachineCode *code, const PathRule *rule, const ShimMachineBlock *from,
                      ShimMachineEdge jump, Path *path) {
  for (ShimMachineBlock *next = jump.to; next && next != from && path->length < MAX_BLOCKS;) {
    for (unsigned i = 0; i < path->length; i++)
      if (path->blocks[i] == next)
        return false;
    ShimBlockFacts facts = shim_machine_facts(code, next);
    path->blocks[path->length++] = next;
    path->size += facts.size;
    if (!facts.can_copy || path->size > rule->max_size)
      return false;
    if (rule->ends_at(&facts, jump.count))
      return true;
    next = machine_paths_likeliest_edge(&facts).to;
  }
  return false;
}

bool machine_paths_copy(LLVMValueRef function, ShimMachineCode *code, const PathRule *rule) {
  uint64_t copies = 0, size = 0, saved = 0;
  /* A copy has no count, so it is never the start of another. */
  for (ShimMachineBlock *block = shim_machine_next(code, NULL); block;
       block = shim_machine_next(code, block)) {
    ShimMachineEdge jump = shim_machine_facts(code, block).jump;
    Path path = {0};
    if (jump.count < count_max(rule->min_count, 1) || !find_path(code, rule, block, jump, &path))
      continue;
    shim_machine_copy_path(code, block, path.blocks, path.length);
    copies++;
    size += path.size;
    saved = count_add(saved, jump.count);
  }
  /* The decision was the loader's, and its record has been written. */
  log_report(&(DecisionLog){0}, function,
             &(Decision){.action = rule->action,
                         .subject = str_from("machine code"),
                         .count = saved,
                         .done = copies,
                         .reason = copies ? "copied" : "no-jump",
                         .text = copies ? "copies have taken the place of jumps"
                                        : "no hot jump leads to a path that is short enough",
                         .figures = {{"copies", FIGURE_COUNT, .count = copies},
                                     {"instructions", FIGURE_COUNT, .count = size}}});
  return copies;
}
