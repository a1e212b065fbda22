#include "profile/merge.h"

#include "support/count.h"

#include <inttypes.h>
#include <stdlib.h>

static const Symbol *own_symbol(Profile *profile, const Symbol *symbol) {
  return profile_symbol(profile, symbol->guid, symbol->name);
}

static void add_weighted(uint64_t *sum, uint64_t count, uint64_t weight) {
  *sum = count_add(*sum, count_multiply(count, weight));
}

void node_add_samples(Profile *profile, Node *into, const Node *from, uint64_t weight) {
  into->sampled |= from->sampled;
  into->inlined |= from->inlined;
  into->attributes |= from->attributes;
  add_weighted(&into->total, from->total, weight);
  add_weighted(&into->head, from->head, weight);
  if (!into->body.count && from->body.count)
    vec_reserve(&profile->arena, &into->body, from->body.count);
  for (uint32_t i = 0; i < from->body.count; i++) {
    const Record *source = &from->body.items[i];
    Record *record = node_record(profile, into, source->at);
    add_weighted(&record->count, source->count, weight);
    for (uint32_t t = 0; t < source->targets.count; t++) {
      CallTarget target = source->targets.items[t];
      add_weighted(&record_target(profile, record, own_symbol(profile, target.callee))->count,
                   target.count, weight);
    }
  }
}

bool node_set_checksum(Node *node, uint64_t checksum, Error *error) {
  if (node->checksum && checksum && node->checksum != checksum) {
    Arena scratch = {0};
    error_set(error,
              "'%s' has the checksums %" PRIu64 " and %" PRIu64
              ", so its samples come from different versions of its code",
              symbol_label(&scratch, node->function), node->checksum, checksum);
    arena_free(&scratch);
    return false;
  }
  if (checksum)
    node->checksum = checksum;
  return true;
}

bool node_merge(Profile *profile, Node *into, const Node *from, uint64_t weight, Error *error) {
  if (!node_set_checksum(into, from->checksum, error))
    return false;
  node_add_samples(profile, into, from, weight);
  for (uint32_t i = 0; i < from->children.count; i++) {
    const Node *child = from->children.items[i];
    Node *copy = node_child(profile, into, child->site, own_symbol(profile, child->function));
    if (!node_merge(profile, copy, child, weight, error))
      return false;
  }
  return true;
}

static const char *describe(ProfileKind kind) {
  if (kind.layout == LAYOUT_CONTEXT)
    return kind.probes ? "probe-based context" : "line-based context";
  return kind.probes ? "probe-based nested or flat" : "line-based nested or flat";
}

static bool merge_kind(Profile *into, ProfileKind from, Error *error) {
  ProfileKind *kind = &into->kind;
  if (!into->roots.count)
    *kind = from;
  if (kind->layout != from.layout || kind->probes != from.probes)
    return fail(error, "a %s profile cannot be merged with the %s profile before it",
                describe(from), describe(*kind));
  if (kind->flow_sensitive != from.flow_sensitive)
    return fail(error, "profiles with and without flow-sensitive discriminators cannot be merged");
  kind->preinlined |= from.preinlined;
  kind->partial |= from.partial;
  kind->unique_names |= from.unique_names;
  return true;
}

void profile_merge_symbol_list(Profile *into, const Profile *from) {
  uint32_t old_count = into->binary_symbols.count;
  vec_sort(&into->binary_symbols, compare_strs);
  for (uint32_t i = 0; i < from->binary_symbols.count; i++) {
    Str name = from->binary_symbols.items[i];
    if (old_count &&
        bsearch(&name, into->binary_symbols.items, old_count, sizeof name, compare_strs))
      continue;
    name.data = arena_string(&into->arena, name.data, name.length);
    vec_push(&into->arena, &into->binary_symbols, name);
  }
}

bool profile_merge(Profile *into, const Profile *from, uint64_t weight, Error *error) {
  if (!merge_kind(into, from->kind, error))
    return false;
  profile_merge_symbol_list(into, from);
  for (uint32_t i = 0; i < from->roots.count; i++) {
    const Node *root = from->roots.items[i];
    if (!node_merge(into, profile_root(into, own_symbol(into, root->function)), root, weight,
                    error))
      return false;
  }
  return true;
}
