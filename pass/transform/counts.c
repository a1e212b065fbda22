#include "pass/transform/counts.h"

#include "pass/ir/prof.h"
#include "pass/match/inline_stack.h"
#include "pass/match/sample_lookup.h"
#include "pass/new_code.h"
#include "pass/transform/promote.h"
#include "profile/infer/infer.h"
#include "support/count.h"

/* All probes of a block ran equally often, and optimisation only ever loses samples. */
static void add_evidence(BlockSample *sample, uint64_t count) {
  sample->known = true;
  sample->count = count_max(sample->count, count);
}

static void add_instruction_weight(Visit *visit, LLVMValueRef instruction, BlockSample *sample) {
  const Node *context = inline_stack_frame(visit, instruction).context;
  uint64_t count;
  if (context && sample_lookup_block_count(visit->loader, context, instruction, &count))
    add_evidence(sample, count);
}

/* `sites` are in layout order, as the blocks are. */
static BlockSample *sample_blocks(Visit *visit, const IrCfg *cfg, const CallSites *sites) {
  BlockSample *samples = NEW_ARRAY(&visit->arena, BlockSample, cfg->graph.node_count);
  uint32_t next_site = 0;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    uint64_t hits = promotion_hits(visit, cfg->blocks[block]);
    if (hits)
      add_evidence(&samples[block], hits);
    FOR_EACH_IN_BLOCK (instruction, cfg->blocks[block]) {
      LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
      samples[block].rare |= opcode == LLVMUnreachable || opcode == LLVMLandingPad ||
                             opcode == LLVMCleanupPad || opcode == LLVMCatchSwitch;
      if (sample_lookup_carries_block_count(visit->loader, instruction))
        add_instruction_weight(visit, instruction, &samples[block]);
      if (next_site == sites->count || sites->items[next_site].call != instruction)
        continue;
      uint64_t count;
      if (call_site_count(&sites->items[next_site++], &count))
        add_evidence(&samples[block], count);
    }
  }
  if (visit->base->head)
    add_evidence(&samples[0], visit->base->head);
  return samples;
}

/* An earlier stage saw the code before optimisation had merged and copied its probes, so its counts
 * stand, but for code that has only now been put in its context. */
static bool is_settled(const Visit *visit, LLVMValueRef instruction, Frame frame) {
  return visit->loader->already_annotated && !frame.is_new && prof_has_counts(instruction);
}

static void annotate_branch(Visit *visit, LLVMValueRef terminator, const uint64_t *counts,
                            uint32_t count) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(terminator);
  if (count < 2 || (opcode != LLVMBr && opcode != LLVMSwitch && opcode != LLVMIndirectBr))
    return;
  /* A guard has its target's calls, even if the target's own samples were lost. */
  if (promotion_hits(visit, LLVMGetSuccessor(terminator, 0)))
    return;
  uint32_t hottest = 0;
  for (uint32_t i = 1; i < count; i++)
    hottest = counts[i] > counts[hottest] ? i : hottest;
  /* A hint that the samples bear out stands, as all hints do with LLVM's loader. */
  if (!counts[hottest] || prof_hint_favours(&visit->arena, terminator, hottest))
    return;
  Frame frame = inline_stack_frame(visit, terminator);
  /* Weights that came with an inlinee are better than an even split. */
  if (is_settled(visit, terminator, frame) || (!frame.context && prof_has_counts(terminator)))
    return;
  prof_set_counts(terminator,
                  prof_branch_weights(&visit->arena, ir_context(terminator), counts, count));
}

static void annotate_direct_calls(Visit *visit, LLVMBasicBlockRef block, uint64_t count) {
  FOR_EACH_IN_BLOCK (call, block)
    if (ir_is_call(call) && LLVMIsAConstant(LLVMGetCalledValue(call)) &&
        LLVMGetInstructionOpcode(call) != LLVMCallBr &&
        !is_settled(visit, call, inline_stack_frame(visit, call)))
      prof_set_call_count(call, count);
}

static CallSites shared_sites(Visit *visit) {
  CallSites sites = inline_stack_call_sites(visit);
  call_sites_share(&sites, 1);
  promotion_restore_shares(visit, &sites);
  return sites;
}

static void write_value_profiles(Visit *visit, const CallSites *sites) {
  for (uint32_t i = 0; i < sites->count; i++) {
    const CallSite *site = &sites->items[i];
    uint64_t count = 0;
    if (!site->indirect)
      continue;
    call_site_count(site, &count);
    CallTargets targets = call_site_targets(&visit->arena, site);
    prof_set_call_targets(&visit->arena, site->call, count, &targets, &site->promoted);
  }
}

void annotate_indirect_calls(Visit *visit) {
  CallSites sites = shared_sites(visit);
  write_value_profiles(visit, &sites);
}

Annotation annotate_function(Visit *visit) {
  CallSites sites = shared_sites(visit);
  IrCfg cfg = ir_cfg(&visit->arena, visit->function);
  BlockSample *samples = sample_blocks(visit, &cfg, &sites);
  Flow flow = infer_flow(&visit->arena, &cfg.graph, samples);
  bool *is_new = find_new_branches(visit, &cfg, samples);
  if (is_new && guess_new_arms(visit, &cfg, flow, is_new, samples))
    flow = infer_flow(&visit->arena, &cfg.graph, samples);

  dumps_add_counts(&visit->loader->dumps, visit->function, &cfg, samples, flow);
  Annotation annotation = {.entry_count = flow.blocks[0], .block_count = cfg.graph.node_count};
  for (uint32_t block = 0; block < cfg.graph.node_count; block++) {
    annotation.sampled_block_count += samples[block].known;
    /* For new code LLVM's own guess, as of a loop, is better than an even split. */
    if (!is_new || !is_new[block])
      annotate_branch(visit, LLVMGetBasicBlockTerminator(cfg.blocks[block]),
                      &flow.edges[cfg.graph.first[block]], graph_degree(&cfg.graph, block));
    annotate_direct_calls(visit, cfg.blocks[block], flow.blocks[block]);
  }
  write_value_profiles(visit, &sites);
  return annotation;
}
