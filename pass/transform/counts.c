#include "pass/transform/counts.h"

#include "pass/ir/prof.h"
#include "pass/transform/measured_edges.h"
#include "support/count.h"

/* All probes of a block ran equally often, and optimisation only ever loses samples. */
static void add_evidence(BlockSample *sample, uint64_t count) {
  sample->known = true;
  sample->count = count_max(sample->count, count);
}

static void add_instruction_weight(FunctionProfile *profiled, LLVMValueRef instruction,
                                   BlockSample *sample) {
  const Node *context = inline_stack_frame(profiled, instruction).context;
  uint64_t count;
  if (context && sample_lookup_block_count(profiled->index->lookup, context, instruction, &count))
    add_evidence(sample, count);
}

static bool ends_in_unreachable(LLVMBasicBlockRef block) {
  return LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block));
}

static bool is_impossible(LLVMBasicBlockRef block) {
  if (!ends_in_unreachable(block))
    return false;
  FOR_EACH_IN_BLOCK (instruction, block)
    if (ir_is_call(instruction))
      return false;
  return true;
}

/* `sites` are in layout order, as the blocks are. */
static BlockSample *sample_blocks(FunctionProfile *profiled, const IrCfg *cfg,
                                  const CallSites *sites) {
  BlockSample *samples = NEW_ARRAY(&profiled->arena, BlockSample, cfg->graph.node_count);
  uint32_t next_site = 0;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    uint64_t hits = map_number(&profiled->fixed_counts, key_of(cfg->blocks[block]));
    if (hits)
      add_evidence(&samples[block], hits);
    samples[block].impossible = is_impossible(cfg->blocks[block]);
    BranchHint hint;
    if (prof_read_hint(&profiled->arena, LLVMGetBasicBlockTerminator(cfg->blocks[block]), &hint))
      samples[block].expected = hint.successor + 1;
    FOR_EACH_IN_BLOCK (instruction, cfg->blocks[block]) {
      LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
      samples[block].rare |= opcode == LLVMUnreachable || opcode == LLVMLandingPad ||
                             opcode == LLVMCleanupPad || opcode == LLVMCatchSwitch;
      if (sample_lookup_carries_block_count(profiled->index->lookup, instruction))
        add_instruction_weight(profiled, instruction, &samples[block]);
      if (next_site == sites->count || sites->items[next_site].call != instruction)
        continue;
      uint64_t count;
      if (call_site_count(&sites->items[next_site++], &count))
        add_evidence(&samples[block], count);
    }
  }
  if (profiled->base->head)
    add_evidence(&samples[0], profiled->base->head);
  /* A small function can lose every probe where it was inlined, and its callers still know. */
  uint64_t calls = map_number(&profiled->index->call_counts, key_of(profiled->function));
  if (calls && samples[0].known)
    add_evidence(&samples[0], calls);
  return samples;
}

/* An earlier stage saw the code before optimisation had merged and copied its probes, so its counts
 * stand, but for code that has only now been put in its context. */
static bool is_settled(const FunctionProfile *profiled, LLVMValueRef instruction, Frame frame) {
  return profiled->index->already_annotated && !frame.is_new && prof_has_counts(instruction);
}

bool counts_are_settled(FunctionProfile *profiled, LLVMValueRef instruction) {
  return is_settled(profiled, instruction, inline_stack_frame(profiled, instruction));
}

static bool is_decided(const Graph *graph, const Graph *reversed, const BlockSample *samples,
                       uint32_t block) {
  for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
    uint32_t next = graph->edges[e].to;
    if (samples[next].known && (graph_degree(reversed, next) == 1 || !samples[next].count))
      return true;
  }
  return false;
}

/* A hint says more than samples that could not have shown its unlikely ways: no flow goes there,
 * and either the branch was not measured, or the hint expects less than one run of them. */
static bool hint_stands(Arena *arena, const FunctionCounts *counts, const Graph *reversed,
                        uint32_t block) {
  const Graph *graph = &counts->cfg.graph;
  BranchHint hint;
  if (!prof_read_hint(arena, LLVMGetBasicBlockTerminator(counts->cfg.blocks[block]), &hint))
    return false;
  uint32_t favoured = graph->first[block] + hint.successor;
  for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
    if (e != favoured && counts->flow.edges[e])
      return false;
  uint64_t unlikely_weight = hint.total_weight - hint.favoured_weight;
  return count_multiply(counts->flow.edges[favoured], unlikely_weight) < hint.total_weight ||
         !is_decided(graph, reversed, counts->samples, block);
}

static void annotate_branch(FunctionProfile *profiled, LLVMValueRef terminator,
                            const uint64_t *counts, uint32_t count) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(terminator);
  if (count < 2 || (!ir_is_branch(terminator) && opcode != LLVMSwitch && opcode != LLVMIndirectBr))
    return;
  /* A guard has its target's calls, even if the target's own samples were lost. */
  if (map_number(&profiled->fixed_counts, key_of(LLVMGetSuccessor(terminator, 0))))
    return;
  bool has_run = false;
  for (uint32_t i = 0; i < count; i++)
    has_run |= counts[i] > 0;
  if (!has_run)
    return;
  Frame frame = inline_stack_frame(profiled, terminator);
  /* Weights that came with an inlinee are better than an even split. */
  if (is_settled(profiled, terminator, frame) || (!frame.context && prof_has_counts(terminator)))
    return;
  prof_set_counts(terminator,
                  prof_branch_weights(&profiled->arena, ir_context(terminator), counts, count));
}

static void annotate_direct_calls(FunctionProfile *profiled, LLVMBasicBlockRef block,
                                  uint64_t count) {
  ModuleIndex *index = profiled->index;
  FOR_EACH_IN_BLOCK (call, block) {
    if (!ir_is_call(call) || !LLVMIsAConstant(LLVMGetCalledValue(call)) ||
        LLVMGetInstructionOpcode(call) == LLVMCallBr ||
        is_settled(profiled, call, inline_stack_frame(profiled, call)))
      continue;
    prof_set_call_count(call, count);
    MapValue *sum = map_slot(&index->arena, &index->call_counts, key_of(LLVMGetCalledValue(call)));
    sum->number = count_add(sum->number, count);
  }
}

/* LLVM ignores the weight of an edge to `unreachable`, unless a noreturn call comes first. A loop
 * that is left that way would seem to run 2^31 times. */
static void mark_way_out(LLVMBasicBlockRef block) {
  if (!ends_in_unreachable(block))
    return;
  LLVMValueRef last = LLVMGetPreviousInstruction(LLVMGetBasicBlockTerminator(block));
  while (last && (ir_is_block_probe(last) || ir_is_intrinsic(last, "llvm.lifetime.")))
    last = LLVMGetPreviousInstruction(last);
  if (last && ir_is_call(last))
    ir_add_call_attribute(last, ATTR_NORETURN);
}

static CallSites shared_sites(FunctionProfile *profiled) {
  CallSites sites = inline_stack_call_sites(profiled);
  call_sites_share(&sites, 1);
  for (CallSite *site = sites.items; site < sites.items + sites.count; site++) {
    const double *share = map_pointer(&profiled->fixed_shares, key_of(site->call));
    site->share = share ? *share : site->share;
  }
  return sites;
}

static void write_value_profiles(FunctionProfile *profiled, const CallSites *sites) {
  for (uint32_t i = 0; i < sites->count; i++) {
    const CallSite *site = &sites->items[i];
    uint64_t count = 0;
    if (!site->indirect)
      continue;
    call_site_count(site, &count);
    CallTargets targets = call_site_targets(&profiled->arena, site);
    prof_set_call_targets(&profiled->arena, site->call, count, &targets, &site->promoted);
  }
}

void counts_annotate_indirect_calls(FunctionProfile *profiled) {
  CallSites sites = shared_sites(profiled);
  write_value_profiles(profiled, &sites);
}

/* The call heuristic of Ball and Larus: of two arms, one that alone makes a call is the rare one.
 */
enum { CALLING_ARM_PERCENT = 22 };

/* An edit may have added those branches of matched code of which the samples say nothing. */
static bool *find_new_branches(FunctionProfile *profiled, const IrCfg *cfg,
                               const BlockSample *samples) {
  if (!profiled->index->edits.matches.count)
    return NULL;
  Graph reversed = graph_reverse(&profiled->arena, &cfg->graph);
  bool *is_new = NULL;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(cfg->blocks[block]);
    if (graph_degree(&cfg->graph, block) < 2 || LLVMIsAInvokeInst(terminator) ||
        is_decided(&cfg->graph, &reversed, samples, block))
      continue;
    const Node *context = inline_stack_frame(profiled, terminator).context;
    if (!context || !context->recovered)
      continue;
    is_new = is_new ? is_new : NEW_ARRAY(&profiled->arena, bool, cfg->graph.node_count);
    is_new[block] = true;
  }
  return is_new;
}

/* A block that goes on to branch may be where the arms meet, whatever it calls. */
static bool is_calling_arm(const IrCfg *cfg, const Graph *reversed, uint32_t block) {
  if (graph_degree(reversed, block) != 1)
    return false;
  if (LLVMIsAInvokeInst(LLVMGetBasicBlockTerminator(cfg->blocks[block])))
    return true;
  FOR_EACH_IN_BLOCK (instruction, cfg->blocks[block])
    if (ir_is_call(instruction))
      return graph_degree(&cfg->graph, block) == 1;
  return false;
}

/* Gives a likely count to some arms of new branches, which then are new no more. Returns whether it
 * has given any. */
static bool guess_new_arms(FunctionProfile *profiled, const IrCfg *cfg, Flow flow, bool *is_new,
                           BlockSample *samples) {
  Graph reversed = graph_reverse(&profiled->arena, &cfg->graph);
  bool has_guessed = false;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    if (!is_new[block] || graph_degree(&cfg->graph, block) != 2 || !flow.blocks[block])
      continue;
    const Edge *edges = &cfg->graph.edges[cfg->graph.first[block]];
    bool first_calls = is_calling_arm(cfg, &reversed, edges[0].to);
    if (first_calls == is_calling_arm(cfg, &reversed, edges[1].to))
      continue;
    BlockSample *arm = &samples[edges[first_calls ? 0 : 1].to];
    arm->known = has_guessed = true;
    arm->count = count_scale(flow.blocks[block], CALLING_ARM_PERCENT, 100);
    is_new[block] = false;
  }
  return has_guessed;
}

/* Whether `body` starts a straight path back to `header` that has lost all its probes, though it
 * writes or calls, and so was not pruned. */
static bool is_vanished_body(const FunctionCounts *counts, uint32_t header, uint32_t body) {
  enum { MAX_BLOCKS = 8 }; /* also ends the walk round an endless loop */
  const Graph *graph = &counts->cfg.graph;
  bool has_effect = false;
  for (unsigned length = 0; body != header; length++) {
    if (length == MAX_BLOCKS || counts->samples[body].known || graph_degree(graph, body) != 1)
      return false;
    FOR_EACH_IN_BLOCK (instruction, counts->cfg.blocks[body])
      has_effect |= LLVMIsAStoreInst(instruction) || ir_is_call(instruction);
    body = graph->edges[graph->first[body]].to;
  }
  return has_effect;
}

/* The edges from a sampled header into such a body. */
static Indexes find_vanished_bodies(FunctionProfile *profiled, const FunctionCounts *counts) {
  const Graph *graph = &counts->cfg.graph;
  Indexes edges = {0};
  for (uint32_t e = 0; profiled->index->lookup.by_probes && e < graph->edge_count; e++) {
    Edge edge = graph->edges[e];
    if (graph_degree(graph, edge.from) == 2 && counts->samples[edge.from].count &&
        is_vanished_body(counts, edge.from, edge.to))
      vec_push(&profiled->arena, &edges, e);
  }
  return edges;
}

/* Of a loop that became a memset or a memcpy only the first test is left, so the header's samples
 * count the loop's entries. That shows if the flow can bring them all without the body. The loop
 * then gets the usual trip count: by Ball and Larus, it goes on 7 times out of 8. */
static void guess_vanished_loops(FunctionProfile *profiled, FunctionCounts *counts) {
  enum { TESTS_PER_ENTRY = 8, NOISE_DIVISOR = 4 };
  const Graph *graph = &counts->cfg.graph;
  Indexes edges = find_vanished_bodies(profiled, counts);
  if (!edges.count)
    return;
  for (uint32_t i = 0; i < edges.count; i++)
    counts->samples[graph->edges[edges.items[i]].to].known = true; /* as zero */
  Flow flow = infer_flow(&profiled->arena, graph, counts->samples);
  for (uint32_t i = 0; i < edges.count; i++) {
    Edge edge = graph->edges[edges.items[i]];
    uint64_t tests = flow.blocks[edge.from], rounds = flow.edges[edges.items[i]];
    counts->samples[edge.to].known = false;
    if (rounds >= tests / NOISE_DIVISOR)
      continue;
    BlockSample *body = &counts->samples[edge.to];
    add_evidence(body, count_multiply(tests - rounds, TESTS_PER_ENTRY - 1));
    counts->samples[edge.from].count = count_add(body->count, tests - rounds);
  }
}

FunctionCounts counts_infer(FunctionProfile *profiled) {
  FunctionCounts counts = {.sites = shared_sites(profiled),
                           .cfg = ir_cfg(&profiled->arena, profiled->function)};
  counts.samples = sample_blocks(profiled, &counts.cfg, &counts.sites);
  guess_vanished_loops(profiled, &counts);
  EdgeSamples edges = measured_edges_honoured(profiled, &counts.cfg, counts.samples);
  counts.flow = infer_flow_with_edges(&profiled->arena, &counts.cfg.graph, counts.samples, edges);
  counts.is_new = find_new_branches(profiled, &counts.cfg, counts.samples);
  if (counts.is_new &&
      guess_new_arms(profiled, &counts.cfg, counts.flow, counts.is_new, counts.samples))
    counts.flow = infer_flow_with_edges(&profiled->arena, &counts.cfg.graph, counts.samples, edges);
  return counts;
}

void counts_annotate(FunctionProfile *profiled, const FunctionCounts *counts) {
  const IrCfg *cfg = &counts->cfg;
  Graph reversed = graph_reverse(&profiled->arena, &cfg->graph);
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    /* For new code LLVM's own guess, as of a loop, is better than an even split. */
    if (!(counts->is_new && counts->is_new[block]) &&
        !hint_stands(&profiled->arena, counts, &reversed, block))
      annotate_branch(profiled, LLVMGetBasicBlockTerminator(cfg->blocks[block]),
                      &counts->flow.edges[cfg->graph.first[block]],
                      graph_degree(&cfg->graph, block));
    annotate_direct_calls(profiled, cfg->blocks[block], counts->flow.blocks[block]);
    if (counts->flow.blocks[block])
      mark_way_out(cfg->blocks[block]);
  }
  write_value_profiles(profiled, &counts->sites);
}
