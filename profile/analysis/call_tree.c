/* Both views walk groups of nodes that become one. A group is a range of one shared stack, with the
 * groups of its children above it. */
#include "profile/analysis/call_tree.h"

#include "support/heap.h"

typedef struct Walk {
  Arena arena;
  VEC(const Node *) stack;
  int (*compare)(const void *a, const void *b); /* equal nodes form a group */
} Walk;

typedef struct Range {
  uint32_t first, end;
} Range;

static int compare_functions(const void *a, const void *b) {
  return symbol_compare((*(const Node *const *)a)->function, (*(const Node *const *)b)->function);
}

static int compare_calls(const void *a, const void *b) {
  int order = location_compare((*(const Node *const *)a)->site, (*(const Node *const *)b)->site);
  return order ? order : compare_functions(a, b);
}

static void push_nodes(Walk *walk, const Nodes *nodes) {
  for (uint32_t i = 0; i < nodes->count; i++)
    vec_push(&walk->arena, &walk->stack, nodes->items[i]);
}

static Range sort_from(Walk *walk, uint32_t first) {
  if (first < walk->stack.count)
    vec_sort_items((void *)&walk->stack.items[first], walk->stack.count - first, sizeof(Node *),
                   walk->compare);
  return (Range){first, walk->stack.count};
}

static Range push_children(Walk *walk, Range group) {
  uint32_t first = walk->stack.count;
  for (uint32_t i = group.first; i < group.end; i++)
    push_nodes(walk, &walk->stack.items[i]->children);
  return sort_from(walk, first);
}

/* Removes and returns the first group of a sorted range that is not empty. */
static Range take_group(const Walk *walk, Range *range) {
  const Node **nodes = walk->stack.items;
  Range group = {range->first, range->first + 1};
  while (group.end < range->end &&
         walk->compare((const void *)&nodes[group.first], (const void *)&nodes[group.end]) == 0)
    group.end++;
  range->first = group.end;
  return group;
}

static Total group_samples(const Walk *walk, Range group) {
  Total samples = 0;
  for (uint32_t i = group.first; i < group.end; i++)
    samples += node_samples(walk->stack.items[i]);
  return samples;
}

static int compare_branches(const void *a, const void *b) {
  const Branch *x = a, *y = b;
  if (x->inclusive != y->inclusive)
    return ORDER(y->inclusive, x->inclusive);
  int order = location_compare(x->site, y->site);
  return order ? order : symbol_compare(x->function, y->function);
}

static void grow(Arena *arena, Walk *walk, Range group, Branch *branch) {
  branch->self = branch->inclusive = group_samples(walk, group);
  Range children = push_children(walk, group);
  uint32_t group_count = 0;
  for (Range rest = children; rest.first < rest.end; take_group(walk, &rest))
    group_count++;
  branch->children = NEW_ARRAY(arena, Branch, group_count);
  for (Range rest = children; rest.first < rest.end;) {
    const Node *node = walk->stack.items[rest.first];
    Branch child = {.function = node->function, .site = node->site};
    grow(arena, walk, take_group(walk, &rest), &child);
    branch->inclusive += child.inclusive;
    if (child.inclusive)
      branch->children[branch->child_count++] = child;
  }
  vec_sort_items(branch->children, branch->child_count, sizeof(Branch), compare_branches);
  walk->stack.count = children.first;
}

/* The branches that have a child still to show, by that child's samples. */
typedef struct Frontier {
  Arena *arena;
  VEC(Branch *) parents;
  Heap heap;
} Frontier;

static void offer_next_child(Frontier *frontier, Branch *parent) {
  if (parent->shown_count == parent->child_count)
    return;
  uint64_t samples = total_as_count(parent->children[parent->shown_count].inclusive);
  heap_push(frontier->arena, &frontier->heap,
            (HeapEntry){.key = UINT64_MAX - samples, .item = frontier->parents.count});
  vec_push(frontier->arena, &frontier->parents, parent);
}

Branch call_tree(Arena *arena, const FunctionSamples *function, uint32_t limit) {
  Walk walk = {.compare = compare_calls};
  for (uint32_t i = 0; i < function->node_count; i++)
    if (!node_is_recursive(function->nodes[i]))
      vec_push(&walk.arena, &walk.stack, function->nodes[i]);
  Branch top = {.function = function->function};
  grow(arena, &walk, (Range){0, walk.stack.count}, &top);

  Frontier frontier = {.arena = &walk.arena};
  offer_next_child(&frontier, &top);
  for (uint32_t shown = 0; shown < limit && frontier.heap.count; shown++) {
    Branch *parent = frontier.parents.items[heap_pop(&frontier.heap).item];
    offer_next_child(&frontier, &parent->children[parent->shown_count++]);
    offer_next_child(&frontier, parent);
  }
  arena_free(&walk.arena);
  return top;
}

typedef struct Stacks {
  Walk walk;
  StackVisitor *visit;
  void *self;
  const Symbol *frames[MAX_CONTEXT_DEPTH];
} Stacks;

static void visit_range(Stacks *stacks, Range range, uint32_t depth) {
  Walk *walk = &stacks->walk;
  for (Range rest = range; rest.first < rest.end;) {
    Range group = take_group(walk, &rest);
    stacks->frames[depth] = walk->stack.items[group.first]->function;
    Total samples = group_samples(walk, group);
    if (samples)
      stacks->visit(stacks->self, stacks->frames, depth + 1, samples);
    visit_range(stacks, push_children(walk, group), depth + 1);
  }
  walk->stack.count = range.first;
}

void visit_stacks(const Profile *profile, StackVisitor *visit, void *self) {
  Stacks stacks = {.walk = {.compare = compare_functions}, .visit = visit, .self = self};
  push_nodes(&stacks.walk, &profile->roots);
  visit_range(&stacks, sort_from(&stacks.walk, 0), 0);
  arena_free(&stacks.walk.arena);
}
