/* A profile's contexts start at the program's entry, and a verdict's at the function that was being
 * compiled. So a frame's verdict is the one with the longest context that ends its own, and that
 * passes through no call that was left alone. */
#include "tools/afdo/report/flame.h"

#include "support/count.h"

/* Bounds the work under recursion. The longest contexts are kept, and the frame's own. */
enum { MAX_ENDINGS = 8 };

/* The nodes of the records' tree whose contexts end a frame's, the longest first. */
typedef struct Endings {
  const Node *nodes[MAX_ENDINGS];
  uint32_t count;
  bool sites_differ; /* the function's call sites are not numbered as in the profile */
} Endings;

typedef struct Painter {
  Arena *arena;
  const Build *build;
  Flame flame;
} Painter;

Shade flame_shade(const Outcome *outcome) {
  if (outcome->decision->done)
    return outcome->decision->is_promotion ? SHADE_PROMOTED : SHADE_INLINED;
  switch (outcome->decision->reason) {
  case REASON_TOO_COSTLY:
  case REASON_LONG_RUNNING:
    return SHADE_TOO_COSTLY;
  case REASON_OVER_BUDGET:
    return SHADE_OVER_BUDGET;
  case REASON_NO_DEFINITION:
  case REASON_AWAITS_IMPORT:
    return SHADE_OTHER_FILE;
  case REASON_NOT_INLINABLE:
    return SHADE_NOT_INLINABLE;
  case REASON_STALE:
    return SHADE_LOST;
  default:
    return SHADE_OTHER_REASON;
  }
}

/* A promoted call is judged again, for inlining, and that verdict is its last. */
static const Outcome *outcome_at(const Build *build, const Node *callee) {
  const Outcome *inlining = map_pointer(&build->inline_by_node, key_of(callee));
  return inlining ? inlining : map_pointer(&build->promotion_by_node, key_of(callee));
}

static Shade shade_at(const Build *build, const Outcome *outcome) {
  bool is_promoted = map_find(&build->promotion_by_node, key_of(outcome->decision->callee));
  return is_promoted && outcome->decision->done ? SHADE_PROMOTED : flame_shade(outcome);
}

static uint32_t distance(Location a, Location b) {
  return a.id > b.id ? a.id - b.id : b.id - a.id;
}

/* In a function that has changed, the callee's nearest site stands in. A line-based build may have
 * other discriminators than the profiled one. */
static const Node *find_call(const Node *caller, Location site, Guid callee, bool sites_differ,
                             bool by_lines) {
  const Node *found = sites_differ ? NULL : node_find_child(caller, site, callee);
  if (found || !(sites_differ || by_lines))
    return found;
  for (uint32_t i = 0; i < caller->children.count; i++) {
    const Node *child = caller->children.items[i];
    if (child->function->guid == callee && (sites_differ || child->site.id == site.id) &&
        (!found || distance(child->site, site) < distance(found->site, site)))
      found = child;
  }
  return found;
}

static const Outcome *follow_call(const Build *build, const Endings *above, Location site,
                                  Guid callee, Endings *below) {
  const Outcome *outcome = NULL;
  bool by_lines = history_profile(&build->history)->by_lines;
  for (uint32_t i = 0; i < above->count; i++) {
    const Node *call = find_call(above->nodes[i], site, callee, above->sites_differ, by_lines);
    if (!call)
      continue;
    outcome = outcome ? outcome : outcome_at(build, call);
    if (call->children.count && below->count < MAX_ENDINGS - 1)
      below->nodes[below->count++] = call;
  }
  if (outcome && !outcome->decision->done)
    below->count = 0;
  return outcome;
}

static void paint_context(Painter *painter, const Node *node, const Endings *above,
                          uint32_t depth) {
  const Build *build = painter->build;
  const Function *function = map_pointer(&build->function_by_profiled_guid, node->function->guid);
  Guid guid = function ? function_origin(function)->function->guid : node->function->guid;
  Endings endings = {.sites_differ = function && function_origin(function)->stale};
  FlameFrame frame = {node->function, follow_call(build, above, node->site, guid, &endings),
                      total_as_count(node_samples(node)), depth, SHADE_UNJUDGED};
  if (frame.outcome)
    frame.shade = shade_at(build, frame.outcome);
  else if (function && build_function_is_lost(function))
    frame.shade = SHADE_LOST;
  else if (!function && build->has_samples)
    frame.shade = SHADE_ABSENT;
  vec_push(painter->arena, &painter->flame, frame);
  const Node *own = profile_find_root(&build->records->tree, guid);
  if (own)
    endings.nodes[endings.count++] = own;
  for (uint32_t i = 0; i < node->children.count; i++)
    paint_context(painter, node->children.items[i], &endings, depth + 1);
}

Flame flame_of_profile(Arena *arena, const Build *build, const Profile *profile) {
  Painter painter = {arena, build, {0}};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    paint_context(&painter, profile->roots.items[i], &(Endings){0}, 0);
  return painter.flame;
}

/* Returns the frame's width: its call's count, or more if the calls below it need that. */
static uint64_t paint_call(Painter *painter, const Node *node, uint32_t depth) {
  const Outcome *outcome = outcome_at(painter->build, node);
  uint32_t index = painter->flame.count;
  Shade shade = outcome ? shade_at(painter->build, outcome) : SHADE_UNJUDGED;
  vec_push(painter->arena, &painter->flame, (FlameFrame){node->function, outcome, 0, depth, shade});
  uint64_t below = 0, count = outcome ? outcome->count : 0;
  for (uint32_t i = 0; i < node->children.count; i++)
    below = count_add(below, paint_call(painter, node->children.items[i], depth + 1));
  painter->flame.items[index].self = count_subtract(count, below);
  if (!count && !below) /* also what only the records of an earlier build have */
    painter->flame.count = index;
  return count_max(count, below);
}

Flame flame_of_records(Arena *arena, const Build *build) {
  Painter painter = {arena, build, {0}};
  const Nodes *roots = &build->records->tree.roots;
  for (uint32_t i = 0; i < roots->count; i++)
    paint_call(&painter, roots->items[i], 0);
  return painter.flame;
}
