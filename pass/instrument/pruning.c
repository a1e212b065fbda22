/* A probe adds no instruction, but it keeps its block alive. Where LLVM would have done away with
 * the block, that can cost more than a profile gains. So three kinds of block lose their probes:
 *
 * - The light arms of nested conditions that are hard to predict, which then become selects. With
 *   no count, they get even weights in the next build, which again asks for selects. Without a
 *   profile, only those that are likely to be merged.
 * - The cases of a switch that can be a lookup table.
 * - With a profile, the conditional blocks of a loop that can be vectorised.
 *
 * The first go when the profile has been loaded for the last time. The others show their form only
 * after inlining and clean-up, so the afdo-prune pass looks for them among LLVM's own passes. It
 * does so before a link too: a loop that missed the vectoriser there would be unrolled for good. */
#include "pass/instrument/pruning.h"

#include "pass/instrument/switch_tables.h"
#include "pass/instrument/vector_loops.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"

/* LLVM speculates about as many instructions. For stb_image, shares of 2% and 10% gave one speed.
 */
enum { MAX_LIGHT_SIZE = 4, MIN_UNBIASED_PERCENT = 10 };

/* Whether the block could run unconditionally, at little cost. */
static bool is_light(LLVMBasicBlockRef block) {
  unsigned size = 0;
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  FOR_EACH_IN_BLOCK (instruction, block) {
    if (instruction == terminator || LLVMIsAPHINode(instruction) ||
        !ir_instruction_size(instruction))
      continue;
    if (++size > MAX_LIGHT_SIZE || !shim_can_speculate(instruction))
      return false;
  }
  return ir_is_branch(terminator);
}

/* Returns whether there were any. */
static bool erase_probes(LLVMBasicBlockRef block) {
  bool found = false;
  for (LLVMValueRef next, instruction = LLVMGetFirstInstruction(block); instruction;
       instruction = next) {
    next = LLVMGetNextInstruction(instruction);
    if (ir_is_block_probe(instruction)) {
      LLVMInstructionEraseFromParent(instruction);
      found = true;
    }
  }
  return found;
}

/* Whether all ways from this block meet again after only light blocks, so that no branch need stay.
 * A front end puts a block before those that it leads to, but for loops. */
static bool opens_light_region(const IrCfg *cfg, const bool *may_prune, uint32_t head) {
  const Graph *graph = &cfg->graph;
  uint64_t pending = 1; /* bit i: the block i places after `block` is reached */
  for (uint32_t block = head;; block++, pending >>= 1) {
    if (!(pending & 1))
      continue;
    if (block != head && (pending == 1 || !may_prune[block]))
      return pending == 1;
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
      uint32_t to = graph->edges[e].to;
      if (to <= block || to - block >= 64)
        return false;
      pending |= (uint64_t)1 << (to - block);
    }
  }
}

/* What a block's branch compares, or takes bits of to compare; NULL if it does neither. */
static LLVMValueRef tested_value(LLVMBasicBlockRef block) {
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  if (!ir_is_conditional_branch(branch) || !LLVMIsACmpInst(LLVMGetCondition(branch)))
    return NULL;
  LLVMValueRef value = LLVMGetOperand(LLVMGetCondition(branch), 0);
  while (LLVMIsACastInst(value) ||
         (LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == LLVMAnd))
    value = LLVMGetOperand(value, 0);
  return value;
}

/* The light blocks, but for loops' headers. No header becomes a select, and without its count an
 * outer loop would seem to run once. A front end puts a header before the loop's other blocks. */
static bool *find_prunable(Arena *arena, const IrCfg *cfg) {
  bool *may_prune = NEW_ARRAY(arena, bool, cfg->graph.node_count);
  for (uint32_t block = 0; block < cfg->graph.node_count; block++)
    may_prune[block] = is_light(cfg->blocks[block]);
  for (const Edge *edge = cfg->graph.edges; edge < cfg->graph.edges + cfg->graph.edge_count; edge++)
    may_prune[edge->to] &= edge->to > edge->from;
  return may_prune;
}

/* The light arms of each unbiased branch, and the light blocks in which those meet.
 *
 * A build without a profile is made to be recorded, and most of its branches are biased after all.
 * So it gives up an arm's count only where the arm is likely to go: into selects, or into one test
 * of a range or a set. */
static void prune_function(LLVMValueRef function, bool has_profile) {
  Arena arena = {0};
  IrCfg cfg = ir_cfg(&arena, function);
  const Graph *graph = &cfg.graph;
  const bool *may_prune = find_prunable(&arena, &cfg);
  bool *is_pruned = NEW_ARRAY(&arena, bool, graph->node_count);
  for (uint32_t block = 0; block < graph->node_count; block++) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(cfg.blocks[block]);
    if (!ir_is_branch(branch))
      continue;
    if (ir_is_conditional_branch(branch)
            ? prof_branch_is_biased(&arena, branch, MIN_UNBIASED_PERCENT)
            : !is_pruned[block])
      continue;
    bool prunes_all = has_profile || opens_light_region(&cfg, may_prune, block);
    LLVMValueRef tested = tested_value(cfg.blocks[block]);
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
      uint32_t arm = graph->edges[e].to;
      if (may_prune[arm] && (prunes_all || (tested && tested == tested_value(cfg.blocks[arm])))) {
        is_pruned[arm] = true;
        erase_probes(cfg.blocks[arm]);
      }
    }
  }
  arena_free(&arena);
}

/* With probes, LLVM crashes for 32-bit Arm and Hexagon, cannot assemble for RISC-V, LoongArch
 * and big-endian PowerPC64, and writes directives that PTX does not have. */
static bool target_keeps_probes(LLVMModuleRef module) {
  static const char *const KNOWN[] = {"x86_64", "amd64",   "i386",  "i486",        "i586",
                                      "i686",   "aarch64", "arm64", "powerpc64le", "powerpc-",
                                      "s390x",  "mips",    "sparc"};
  Str triple = ir_triple(module);
  for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
    if (str_starts_with(triple, KNOWN[i]))
      return true;
  return !triple.length;
}

static void prune_module(LLVMModuleRef module, KeptProbes kept, bool has_profile) {
  if (kept == PROBES_SPARSE) {
    FOR_EACH_DEFINITION (function, module)
      if (!ir_has_attribute(function, ATTR_OPTNONE))
        prune_function(function, has_profile);
  } else if (kept == PROBES_NONE) {
    FOR_EACH_DEFINITION (function, module)
      for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
           block = LLVMGetNextBasicBlock(block))
        erase_probes(block);
    descriptors_erase(module); /* without them, the back end emits no call probes either */
  }
}

static const char KEPT_ATTRIBUTE[] = "afdo-probes";
static const char *const KEPT_WORDS[] = {
    [PROBES_SPARSE] = "sparse", [PROBES_ALL] = "all", [PROBES_NONE] = "none"};

/* Tells the passes that follow, here and at a link. */
static void announce(LLVMModuleRef module, KeptProbes kept) {
  FOR_EACH_DEFINITION (function, module)
    ir_set_mark(function, KEPT_ATTRIBUTE, KEPT_WORDS[kept]);
}

bool pruning_drops_all_now(const Session *session) {
  return descriptors_exist(session->module) &&
         session->options.values[OPTION_PROBES].number != PROBES_ALL &&
         !target_keeps_probes(session->module);
}

/* With a profile, probes must last until the build's final load. Without, the compile decides.
 * Named by the user, the pass removes none unasked. */
bool pruning_prune_module(const PassRun *run, const Session *session) {
  const OptionValue *kept = &session->options.values[OPTION_PROBES];
  if (!descriptors_exist(run->module) || (run->parameters && !kept->text))
    return false;
  if (pruning_drops_all_now(session)) {
    prune_module(run->module, PROBES_NONE, session->path);
    return true;
  }
  bool is_time =
      session->path ? !run->pipeline->holding_back : !phase_is_link(run->pipeline->phase);
  if (is_time || run->pipeline->holding_back)
    announce(run->module, (KeptProbes)kept->number);
  if (is_time)
    prune_module(run->module, (KeptProbes)kept->number, session->path);
  return is_time;
}

bool pruning_kept_probes(LLVMValueRef function, KeptProbes *kept) {
  Str word = ir_mark_value(function, KEPT_ATTRIBUTE);
  for (*kept = 0; *kept < COUNT_OF(KEPT_WORDS); ++*kept)
    if (str_is(word, KEPT_WORDS[*kept]))
      return true;
  return false;
}

/* Cases that still have code keep their probes, as LLVM may yet inline into it or fail to sink it.
 * But a full LTO link sinks code and makes tables in one pass, and the calls that were held back
 * for it could not be sunk before. */
static bool prune_switch(Arena *arena, Phase phase, LLVMBasicBlockRef block) {
  SwitchTable table = switch_table_find(arena, block);
  if (table.has_code && !(table.has_call && phase == PHASE_FULL_LINK))
    return false;
  bool changed = false;
  for (uint32_t i = 0; i < table.arms.count; i++)
    changed |= erase_probes(table.arms.items[i]);
  return changed;
}

static bool prune_loop(const ShimLoop *loop) {
  VectorLoop kind = loop->block_count > 1 ? vector_loop_kind(loop) : VECTOR_LOOP_NONE;
  bool changed = false;
  for (size_t i = 0; i < loop->block_count && kind != VECTOR_LOOP_NONE; i++) {
    LLVMBasicBlockRef block = loop->blocks[i];
    /* The vectoriser takes any probe for a store, which a search must not have. */
    if (kind == VECTOR_LOOP_SEARCH || !shim_loop_always_runs(loop, block))
      changed |= erase_probes(block);
  }
  return changed;
}

bool pruning_prune_function(const FunctionRun *run) {
  KeptProbes kept;
  if (!pruning_kept_probes(run->function, &kept) || kept == PROBES_ALL)
    return false;
  Arena arena = {0};
  uint64_t entries;
  bool wants_vectors = run->vectorizes && LLVMCountBasicBlocks(run->function) > 2 &&
                       prof_summary_kind(LLVMGetGlobalParent(run->function)) == SUMMARY_SAMPLES &&
                       (!prof_entry_count(&arena, run->function, &entries) || entries);
  bool changed = false;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(run->function); block;
       block = LLVMGetNextBasicBlock(block)) {
    ShimLoop loop;
    changed |= prune_switch(&arena, run->phase, block);
    if (wants_vectors && shim_innermost_loop(run->analyses, block, &loop))
      changed |= prune_loop(&loop);
  }
  arena_free(&arena);
  return changed;
}
