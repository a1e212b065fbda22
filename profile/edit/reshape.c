/* The layouts differ in what a node says of its children. A nested total covers them, and the
 * records hold only the calls that were made. A context's total is its own, and its records hold
 * every call. */
#include "profile/edit/reshape.h"

#include "profile/merge.h"
#include "support/count.h"

/* One for each node, in the order of node_collect(). */
typedef struct Subtree {
  uint64_t total;
  uint32_t size;
} Subtree;

typedef VEC(Subtree) Subtrees;

static uint64_t measure(Arena *arena, const Node *node, Layout layout, Subtrees *subtrees) {
  uint32_t index = subtrees->count;
  vec_push(arena, subtrees, (Subtree){0});
  uint64_t below = 0;
  for (uint32_t i = 0; i < node->children.count; i++)
    below = count_add(below, measure(arena, node->children.items[i], layout, subtrees));
  uint64_t total = layout == LAYOUT_NESTED ? node->total : count_add(node->total, below);
  subtrees->items[index] = (Subtree){total, subtrees->count - index};
  return total;
}

static Subtrees measure_all(Arena *arena, const Profile *profile) {
  Subtrees subtrees = {0};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    measure(arena, profile->roots.items[i], profile->kind.layout, &subtrees);
  return subtrees;
}

uint64_t node_inclusive_total(const Node *node, Layout layout) {
  uint64_t total = node->total;
  for (uint32_t i = 0; layout == LAYOUT_CONTEXT && i < node->children.count; i++)
    total = count_add(total, node_inclusive_total(node->children.items[i], layout));
  return total;
}

typedef struct Reshaper {
  Profile *copy;
  const Symbol *const *symbols;
  Layout from;
  Shape shape;
  Arena draft;
} Reshaper;

static bool is_unwanted(const Reshaper *reshaper, const Node *node) {
  return reshaper->shape.censor.is_unwanted &&
         reshaper->shape.censor.is_unwanted(reshaper->shape.censor.self, node);
}

/* Only a context can have a caller without samples. */
static bool stays(const Reshaper *reshaper, const Node *child, const Subtree *subtree) {
  Shape shape = reshaper->shape;
  return shape.fold_below != FOLD_ALL && subtree->total >= shape.fold_below &&
         (shape.layout == LAYOUT_CONTEXT || (child->sampled && child->parent->sampled)) &&
         !is_unwanted(reshaper, child) && !is_unwanted(reshaper, child->parent);
}

static void add_call(Arena *arena, Node *caller, Location site, CallTarget call) {
  Record *record = node_record(arena, caller, site);
  CallTarget *target = record_target(arena, record, call.callee);
  target->count = count_add(target->count, call.count);
  record->count = count_add(record->count, call.count);
  caller->total = count_add(caller->total, call.count);
}

static void remove_call(Node *caller, Location site, const Symbol *callee) {
  Record *record = (Record *)node_find_record(caller, site);
  if (!record)
    return;
  const CallTarget *target = record_find_target(record, callee->guid);
  if (target) {
    uint64_t calls = count_min(target->count, record->count);
    record->count -= calls;
    caller->total = count_subtract(caller->total, calls);
    vec_remove(&record->targets, (size_t)(target - record->targets.items));
  }
  if (!record->count && !record->targets.count)
    vec_remove(&caller->body, (size_t)(record - caller->body.items));
}

/* The node's own samples as the new layout counts them, with no child in the total yet. */
static Node draft_samples(Reshaper *reshaper, const Node *node, const Subtree *subtree) {
  Node draft = {0};
  node_add_samples(&reshaper->draft, &draft, node, 1, reshaper->symbols);
  bool was_nested = reshaper->from == LAYOUT_NESTED;
  for (uint32_t i = 0; was_nested && i < node->children.count; i++)
    draft.total = count_subtract(draft.total, node->children.items[i]->total);
  subtree++;
  for (uint32_t i = 0; i < node->children.count; i++, subtree += subtree->size) {
    const Node *child = node->children.items[i];
    const Symbol *callee = reshaper->symbols[child->function->number];
    bool nests = reshaper->shape.layout == LAYOUT_NESTED && stays(reshaper, child, subtree);
    if (was_nested && !nests)
      add_call(&reshaper->draft, &draft, child->site,
               (CallTarget){callee, node_first_count(child)});
    else if (!was_nested && nests)
      remove_call(&draft, child->site, callee);
  }
  return draft;
}

/* Adds the node's own samples to its twin. Returns what that has added to the total. */
static uint64_t copy_samples(Reshaper *reshaper, const Node *node, const Subtree *subtree,
                             Node *twin) {
  Node draft = draft_samples(reshaper, node, subtree);
  bool is_entry = !twin->parent || reshaper->shape.layout == LAYOUT_CONTEXT;
  if (reshaper->from == LAYOUT_NESTED && node->parent && is_entry) {
    draft.head = node_first_count(node);
    draft.attributes |= node->inlined ? ATTRIBUTE_WAS_INLINED : 0;
  }
  if (!twin->parent)
    draft.attributes = draft.inlined = false;
  node_add_samples(&reshaper->copy->arena, twin, &draft, 1, NULL);
  twin->checksum = count_max(twin->checksum, node->checksum);
  arena_reset(&reshaper->draft);
  return draft.total;
}

/* `parent` is the twin of the node's parent if the node stays there, and else NULL. Returns what
 * the node has added to its twin's total. */
static uint64_t copy_node(Reshaper *reshaper, const Node *node, const Subtree *subtree,
                          Node *parent) {
  if (node->parent && !parent && node->attributes & ATTRIBUTE_COPIED_TO_BASE)
    return 0;
  Profile *copy = reshaper->copy;
  const Symbol *function = reshaper->symbols[node->function->number];
  Node *twin = parent ? node_child(copy, parent, node->site, function) : NULL;
  uint64_t own = 0, nested = 0;
  if (!twin && node->sampled && !is_unwanted(reshaper, node))
    twin = profile_root(copy, function);
  if (twin)
    own = copy_samples(reshaper, node, subtree, twin);
  subtree++;
  for (uint32_t i = 0; i < node->children.count; i++, subtree += subtree->size) {
    const Node *child = node->children.items[i];
    if (!stays(reshaper, child, subtree)) {
      copy_node(reshaper, child, subtree, NULL);
      continue;
    }
    twin = twin ? twin : profile_root(copy, function);
    nested = count_add(nested, copy_node(reshaper, child, subtree, twin));
  }
  if (!twin || reshaper->shape.layout == LAYOUT_CONTEXT)
    return own;
  twin->total = count_add(twin->total, nested);
  return count_add(own, nested);
}

void profile_copy_reshaped(Profile *copy, const Profile *profile, Shape shape) {
  Arena scratch = {0};
  Reshaper reshaper = {copy, profile_start_copy(copy, profile), profile->kind.layout, shape, {0}};
  copy->summary = summary_copy(&copy->arena, &profile->summary);
  copy->kind.layout = shape.layout;
  copy->kind.preinlined &= shape.fold_below != FOLD_ALL;
  const Subtree *subtree = measure_all(&scratch, profile).items;
  for (uint32_t i = 0; i < profile->roots.count; i++, subtree += subtree->size)
    copy_node(&reshaper, profile->roots.items[i], subtree, NULL);
  arena_free(&reshaper.draft);
  arena_free(&scratch);
}

void profile_reshape(Profile *profile, Shape shape) {
  Profile copy = {0};
  profile_copy_reshaped(&copy, profile, shape);
  profile_free(profile);
  *profile = copy;
}

static uint64_t divided(uint64_t count, double divisor) {
  return count ? count_max(count_share(count, 1 / divisor), 1) : 0;
}

/* Some counts added up, before and after their division. */
typedef struct Parts {
  uint64_t before, after;
} Parts;

static void add_part(Parts *parts, uint64_t before, uint64_t after) {
  *parts = (Parts){count_add(parts->before, before), count_add(parts->after, after)};
}

static uint64_t divided_whole(uint64_t whole, Parts parts, double divisor) {
  if (whole == parts.before)
    return parts.after;
  return count_max(divided(whole, divisor), whole > parts.before ? parts.after : 0);
}

static void divide_record(Record *record, double divisor) {
  Parts calls = {0};
  for (uint32_t i = 0; i < record->targets.count; i++) {
    uint64_t before = record->targets.items[i].count;
    record->targets.items[i].count = divided(before, divisor);
    add_part(&calls, before, record->targets.items[i].count);
  }
  record->count = divided_whole(record->count, calls, divisor);
}

static void divide_node(Node *node, Layout layout, double divisor) {
  Parts parts = {0};
  for (uint32_t i = 0; i < node->body.count; i++) {
    uint64_t before = node->body.items[i].count;
    divide_record(&node->body.items[i], divisor);
    add_part(&parts, before, node->body.items[i].count);
  }
  for (uint32_t i = 0; i < node->children.count; i++) {
    uint64_t before = node->children.items[i]->total;
    divide_node(node->children.items[i], layout, divisor);
    if (layout == LAYOUT_NESTED)
      add_part(&parts, before, node->children.items[i]->total);
  }
  for (uint32_t i = 0; node->values && i < node->values->count; i++)
    node->values->items[i].count = divided(node->values->items[i].count, divisor);
  node->head = divided(node->head, divisor);
  node->total = divided_whole(node->total, parts, divisor);
}

void profile_divide(Profile *profile, double divisor) {
  for (uint32_t i = 0; i < profile->roots.count; i++)
    divide_node(profile->roots.items[i], profile->kind.layout, divisor);
}

Totals profile_ranked_totals(Arena *arena, const Profile *profile) {
  Subtrees subtrees = measure_all(arena, profile);
  Totals totals = {0};
  for (uint32_t i = 0; i < subtrees.count; i++)
    vec_push(arena, &totals, subtrees.items[i].total);
  vec_sort(&totals, compare_counts_descending);
  return totals;
}

uint64_t profile_threshold_for(const Profile *profile, uint32_t count) {
  Arena scratch = {0};
  Totals totals = profile_ranked_totals(&scratch, profile);
  uint64_t threshold = count < totals.count ? count_add(totals.items[count], 1) : 0;
  arena_free(&scratch);
  return threshold;
}
