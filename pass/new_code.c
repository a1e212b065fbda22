#include "pass/new_code.h"

#include "pass/match/inline_stack.h"
#include "support/count.h"

/* The call heuristic of Ball and Larus: of two arms, one that alone makes a call is the rare one.
 */
enum { CALLING_ARM_PERCENT = 22 };

static bool is_decided(const Graph *graph, const Graph *reversed, const BlockSample *samples,
                       uint32_t block) {
  for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++) {
    uint32_t next = graph->edges[e].to;
    if (samples[next].known && (graph_degree(reversed, next) == 1 || !samples[next].count))
      return true;
  }
  return false;
}

bool *find_new_branches(Visit *visit, const IrCfg *cfg, const BlockSample *samples) {
  if (!visit->loader->edits.matches.count)
    return NULL;
  Graph reversed = graph_reverse(&visit->arena, &cfg->graph);
  bool *is_new = NULL;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(cfg->blocks[block]);
    if (graph_degree(&cfg->graph, block) < 2 || LLVMIsAInvokeInst(terminator) ||
        is_decided(&cfg->graph, &reversed, samples, block))
      continue;
    const Node *context = inline_stack_frame(visit, terminator).context;
    if (!context || !context->recovered)
      continue;
    is_new = is_new ? is_new : NEW_ARRAY(&visit->arena, bool, cfg->graph.node_count);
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

bool guess_new_arms(Visit *visit, const IrCfg *cfg, Flow flow, bool *is_new, BlockSample *samples) {
  Graph reversed = graph_reverse(&visit->arena, &cfg->graph);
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
