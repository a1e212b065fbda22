/* Marks the branches and selects that the recording found to be mispredicted:
 *
 *   br i1 %c, label %a, label %b   becomes   br i1 %c, label %a, label %b, !unpredictable !{}
 *
 * LLVM then does more work on both arms to make a select, keeps `a && b` as one branch, and does
 * not turn a conditional move back into a branch. Weights cannot tell it this: a branch that goes
 * each way in turn has even weights too.
 *
 * Code that was a conditional move in the recorded binary has no misses. That says nothing about
 * it, so it is left to LLVM. */
#include "pass/match/waypoint.h"
#include "pass/transform/transform.h"
#include "support/count.h"

static const char MARK[] = "unpredictable"; /* LLVM's own */

/* A miss costs about 15 cycles, and a select a cycle or two. The simulated predictor has had less
 * training than a real one, and gets 12% of a regular branch wrong amid random ones. */
enum { LEAST_MISS_PERCENT = 15 };

/* A rarer way cannot be to blame for the misses. It is some other branch near by. */
enum { LEAST_WAY_PERCENT = 10 };

/* A branch of two ways, or a select that is not of vectors. */
static bool is_choice(LLVMValueRef instruction) {
  if (LLVMIsASelectInst(instruction))
    return LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(instruction, 0))) == LLVMIntegerTypeKind;
  return ir_is_conditional_branch(instruction);
}

/* In all the branches between this point and the next that the recording saw. */
static uint64_t miss_percent(Waypoint point) {
  const Record *record = waypoint_record(point);
  if (!record || !record->count)
    return 0;
  uint64_t misses = values_count_of(waypoint_site(point, VALUE_MISPREDICTION), 1);
  return count_min(count_scale(misses, 100, record->count), 100);
}

static bool is_one_sided(const FunctionCounts *counts, uint32_t block) {
  const uint64_t *ways = &counts->flow.edges[counts->cfg.graph.first[block]];
  return count_min(ways[0], ways[1]) <
         count_scale(counts->flow.blocks[block], LEAST_WAY_PERCENT, 100);
}

static void judge(Transform *transform, uint32_t block, LLVMValueRef choice, Waypoint last) {
  const FunctionCounts *counts = transform_counts(transform);
  uint64_t percent = miss_percent(last);
  if (!percent || ir_instruction_has_mark(choice, MARK))
    return;
  bool is_branch = ir_is_branch(choice);
  Decision decision = {.action = &unpredictable_transformation.action,
                       .subject = str_from(is_branch ? "branch" : "select"),
                       .location = LLVMInstructionGetDebugLoc(choice),
                       .count = counts->flow.blocks[block],
                       .figures = {{"miss-percent", FIGURE_COUNT, .count = percent}}};
  if (percent < LEAST_MISS_PERCENT) {
    decision.reason = "predicted";
    decision.text = "it is seldom mispredicted";
  } else if (is_branch && is_one_sided(counts, block)) {
    decision.reason = "one-sided";
    decision.text = "it mostly goes one way, so the misses are another branch's";
  } else {
    decision.done = true;
    decision.reason = "mispredicted";
    decision.text = "it is often mispredicted";
  }
  if (log_decide(transform->log, transform->function, decision))
    ir_mark_instruction(choice, MARK);
}

/* For a block: the last point that the recording saw on the hottest way there, so far. */
typedef struct Arrival {
  Waypoint last;
  uint64_t count;
} Arrival;

typedef struct Walk {
  Transform *transform;
  Waypoint last; /* that the recording saw */
  Map before;    /* by inlined context: the last such point before it, as its caller saw things */
} Walk;

/* What is inlined here may have been a call in the recorded binary. To its caller, the last point
 * is then the one before the call. */
static Waypoint last_seen_from(const Walk *walk, const Node *context) {
  const Node *called = waypoint_called_context(walk->last, context);
  const Waypoint *last = called ? map_pointer(&walk->before, key_of(called)) : &walk->last;
  return last ? *last : (Waypoint){0};
}

static void pass(Walk *walk, Waypoint point) {
  MapValue *slot = map_slot(walk->transform->arena, &walk->before, key_of(point.context));
  if (!slot->pointer) {
    Waypoint *before = NEW(walk->transform->arena, Waypoint);
    *before = last_seen_from(walk, point.context->parent);
    slot->pointer = before;
  }
  walk->last = point;
}

static void walk_block(Walk *walk, uint32_t block, LLVMBasicBlockRef code) {
  FunctionProfile *profiled = walk->transform->profiled;
  FOR_EACH_IN_BLOCK (instruction, code) {
    Waypoint point = waypoint_of(profiled, instruction);
    if (waypoint_record(point))
      pass(walk, point);
    else if (walk->last.context && is_choice(instruction))
      judge(walk->transform, block, instruction,
            last_seen_from(walk, inline_stack_frame(profiled, instruction).context));
  }
}

static bool mark_unpredictable(Transform *transform) {
  const FunctionCounts *counts = transform_counts(transform);
  const Graph *graph = &counts->cfg.graph;
  Arrival *arrivals = NEW_ARRAY(transform->arena, Arrival, graph->node_count);
  Walk walk = {.transform = transform};
  for (uint32_t block = 0; block < graph->node_count; block++) {
    if (!counts->flow.blocks[block])
      continue;
    walk.last = arrivals[block].last;
    walk_block(&walk, block, counts->cfg.blocks[block]);
    for (uint32_t e = graph->first[block]; e < graph->first[block + 1]; e++)
      if (counts->flow.edges[e] > arrivals[graph->edges[e].to].count)
        arrivals[graph->edges[e].to] = (Arrival){walk.last, counts->flow.edges[e]};
  }
  return false;
}

const Transformation unpredictable_transformation = {
    .action = {.name = "unpredictable", .phrase = "marked unpredictable in"},
    .run = mark_unpredictable,
    .is_optional = true};
