#include "profile/filter.h"

#include "profile/reshape.h"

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

void profile_drop_roots_below(Profile *profile, uint64_t total) {
  Nodes *roots = &profile->roots;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < roots->count; i++) {
    if (node_inclusive_total(roots->items[i], profile->kind.layout) >= total)
      roots->items[kept++] = roots->items[i];
    else
      forget_root(profile, roots->items[i]);
  }
  profile->kind.partial |= kept < roots->count;
  roots->count = kept;
}
