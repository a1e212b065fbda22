#include "profile/edit/filter.h"

#include "profile/edit/reshape.h"

typedef struct Filter {
  Profile *profile;
  const bool *wanted, *excluded;
} Filter;

static void forget_root(Profile *profile, const Node *root) {
  map_find(&profile->root_by_guid, root->function->guid)->pointer = NULL;
}

/* Leaves in the list the nodes of which something is left. */
static void filter_list(const Filter *filter, Nodes *nodes, bool is_below_wanted) {
  Profile *profile = filter->profile;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < nodes->count; i++) {
    Node *node = nodes->items[i];
    bool is_excluded = filter->excluded && filter->excluded[node->function->number];
    bool is_wanted = is_below_wanted || filter->wanted[node->function->number];
    if (is_excluded || (!is_wanted && profile->kind.layout == LAYOUT_NESTED))
      node->children.count = 0;
    if (is_excluded || !is_wanted) {
      profile->kind.partial = true;
      *node = (Node){node->function, node->parent, node->site, .children = node->children};
    }
    if (profile->kind.layout == LAYOUT_CONTEXT)
      filter_list(filter, &node->children, is_wanted);
    if (node->sampled || node->children.count)
      nodes->items[kept++] = node;
    else if (!node->parent)
      forget_root(profile, node);
  }
  nodes->count = kept;
}

void profile_filter(Profile *profile, const bool *wanted, const bool *excluded) {
  filter_list(&(Filter){profile, wanted, excluded}, &profile->roots, !wanted);
}

typedef struct RankedRoot {
  Node *node;
  uint64_t total;
} RankedRoot;

static int compare_roots(const void *a, const void *b) {
  const RankedRoot *x = a, *y = b;
  return x->total != y->total ? ORDER(y->total, x->total)
                              : ORDER(x->node->function->guid, y->node->function->guid);
}

static double samples_below(const Node *node) {
  double samples = (double)node_own_samples(node);
  for (uint32_t i = 0; i < node->children.count; i++)
    samples += samples_below(node->children.items[i]);
  return samples;
}

double profile_keep_roots(Profile *profile, uint32_t count, uint64_t least_total) {
  Arena scratch = {0};
  Nodes *roots = &profile->roots;
  VEC(RankedRoot) ranked = {0};
  for (uint32_t i = 0; i < roots->count; i++)
    vec_push(
        &scratch, &ranked,
        (RankedRoot){roots->items[i], node_inclusive_total(roots->items[i], profile->kind.layout)});
  vec_sort(&ranked, compare_roots);
  double all = 0, lost = 0;
  roots->count = 0;
  for (uint32_t i = 0; i < ranked.count; i++) {
    double samples = samples_below(ranked.items[i].node);
    all += samples;
    if (i < count && ranked.items[i].total >= least_total) {
      roots->items[roots->count++] = ranked.items[i].node;
      continue;
    }
    forget_root(profile, ranked.items[i].node);
    lost += samples;
    profile->kind.partial = true;
  }
  arena_free(&scratch);
  return all > 0 ? lost / all : 0;
}
