#include "profile/trim.h"

#include "profile/merge.h"
#include "support/count.h"

typedef VEC(uint64_t) Totals;

/* Appends the total of each subtree, in the order of node_collect(). */
static uint64_t add_up(Arena *arena, const Node *node, Totals *totals) {
  uint32_t index = totals->count;
  vec_push(arena, totals, 0);
  uint64_t total = node->total;
  for (uint32_t i = 0; i < node->children.count; i++)
    total = count_add(total, add_up(arena, node->children.items[i], totals));
  totals->items[index] = total;
  return total;
}

static Totals subtree_totals(Arena *arena, const Profile *profile) {
  Totals totals = {0};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    add_up(arena, profile->roots.items[i], &totals);
  return totals;
}

typedef struct Trimmer {
  Profile trimmed;
  const uint64_t *next_total;
  uint64_t threshold;
} Trimmer;

/* `parent` is the copy of the node's parent, or NULL if that was not kept in its place. */
static void copy(Trimmer *trimmer, const Node *node, Node *parent) {
  Profile *trimmed = &trimmer->trimmed;
  bool is_hot = *trimmer->next_total++ >= trimmer->threshold;
  const Symbol *function = profile_symbol(trimmed, node->function->guid, node->function->name);
  Node *twin = parent && is_hot ? node_child(trimmed, parent, node->site, function)
                                : profile_root(trimmed, function);
  node_add_samples(trimmed, twin, node, 1);
  if (node->checksum)
    twin->checksum = node->checksum;
  if (!twin->parent)
    twin->attributes = twin->inlined = false;
  for (uint32_t i = 0; i < node->children.count; i++)
    copy(trimmer, node->children.items[i], is_hot ? twin : NULL);
}

void profile_merge_cold_contexts(Profile *profile, uint64_t threshold) {
  Arena scratch = {0};
  Trimmer trimmer = {{.kind = profile->kind}, subtree_totals(&scratch, profile).items, threshold};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    copy(&trimmer, profile->roots.items[i], NULL);
  profile_merge_symbol_list(&trimmer.trimmed, profile);
  arena_free(&scratch);
  profile_free(profile);
  *profile = trimmer.trimmed;
}

uint64_t profile_threshold_for(const Profile *profile, uint32_t count) {
  Arena scratch = {0};
  Totals totals = subtree_totals(&scratch, profile);
  vec_sort(&totals, compare_counts_descending);
  uint64_t threshold = count < totals.count ? count_add(totals.items[count], 1) : 0;
  arena_free(&scratch);
  return threshold;
}
