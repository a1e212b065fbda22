#include "profile/edit/versions.h"

#include "profile/edit/reshape.h"
#include "support/count.h"

static Version *find_version(const Versioned *function, uint64_t checksum) {
  for (uint32_t i = 0; i < function->versions.count; i++)
    if (function->versions.items[i].checksum == checksum)
      return &function->versions.items[i];
  return NULL;
}

static Version *version_of(Versions *versions, const Node *node) {
  Arena *arena = &versions->arena;
  MapValue *slot = map_slot(arena, &versions->by_guid, node->function->guid);
  if (!slot->pointer)
    slot->pointer = NEW(arena, Versioned);
  Versioned *function = slot->pointer;
  Version *version = find_version(function, node->checksum);
  if (version)
    return version;
  vec_push(arena, &function->versions, (Version){.checksum = node->checksum});
  if (function->versions.count == 2) {
    function->function = (Symbol){node->function->guid, str_copy(arena, node->function->name), 0};
    vec_push(arena, &versions->disputed, function);
  }
  return &function->versions.items[function->versions.count - 1];
}

static void add_subtree(Versions *versions, const Node *node, uint64_t weight, bool preferred) {
  if (node->checksum) {
    Version *version = version_of(versions, node);
    version->preferred |= preferred;
    for (uint32_t i = 0; i < node->body.count; i++)
      version->samples =
          count_add(version->samples, count_multiply(node->body.items[i].count, weight));
  }
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    add_subtree(versions, child, child->attributes & ATTRIBUTE_COPIED_TO_BASE ? 0 : weight,
                preferred);
  }
}

void versions_add(Versions *versions, const Profile *profile, uint64_t weight, bool preferred) {
  for (uint32_t i = 0; i < profile->roots.count; i++)
    add_subtree(versions, profile->roots.items[i], weight, preferred);
}

typedef struct Comparison {
  uint64_t *checksums; /* by Symbol.number */
  bool differ;
} Comparison;

static bool compare_checksum(void *self, const Node *node) {
  Comparison *comparison = self;
  uint64_t *known = &comparison->checksums[node->function->number];
  comparison->differ |= *known && node->checksum && *known != node->checksum;
  *known = *known ? *known : node->checksum;
  return !comparison->differ;
}

bool versions_differ(const Profile *profile) {
  Arena scratch = {0};
  Comparison comparison = {NEW_ARRAY(&scratch, uint64_t, profile->symbols.count), false};
  profile_visit(profile, compare_checksum, &comparison);
  arena_free(&scratch);
  return comparison.differ;
}

const Versioned *versions_worst(const Versions *versions) {
  const Versioned *worst = NULL;
  uint64_t most = 0;
  for (uint32_t i = 0; i < versions->disputed.count; i++) {
    const Versioned *function = versions->disputed.items[i];
    uint64_t samples = 0;
    for (uint32_t v = 0; v < function->versions.count; v++)
      samples = count_add(samples, function->versions.items[v].samples);
    if (!worst || samples > most ||
        (samples == most && function->function.guid < worst->function.guid)) {
      worst = function;
      most = samples;
    }
  }
  return worst;
}

static bool beats(const Version *a, const Version *b) {
  if (a->preferred != b->preferred)
    return a->preferred;
  return a->samples != b->samples ? a->samples > b->samples : a->checksum > b->checksum;
}

const Version *versioned_winner(const Versioned *function) {
  const Version *best = function->versions.items;
  for (uint32_t i = 1; i < function->versions.count; i++)
    if (beats(&function->versions.items[i], best))
      best = &function->versions.items[i];
  return best;
}

typedef struct Settlement {
  const Versions *all;
  Versions own;
} Settlement;

/* A frame without samples states no checksum, and is taken to be of its profile's version. */
static bool has_lost(const void *self, const Node *node) {
  const Settlement *settlement = self;
  const Versioned *own = map_pointer(&settlement->own.by_guid, node->function->guid);
  const Versioned *all = map_pointer(&settlement->all->by_guid, node->function->guid);
  if (!own || !all)
    return false;
  uint64_t winner = versioned_winner(all)->checksum;
  return node->checksum ? node->checksum != winner : !find_version(own, winner);
}

static bool has_loser(const Settlement *settlement, const Nodes *nodes) {
  for (uint32_t i = 0; i < nodes->count; i++)
    if (has_lost(settlement, nodes->items[i]) || has_loser(settlement, &nodes->items[i]->children))
      return true;
  return false;
}

void versions_settle(const Versions *versions, Profile *profile) {
  if (!versions->disputed.count)
    return;
  Settlement settlement = {.all = versions};
  versions_add(&settlement.own, profile, 0, false);
  if (has_loser(&settlement, &profile->roots))
    profile_reshape(profile, (Shape){profile->kind.layout, 0, {&settlement, has_lost}});
  /* A function whose preferred version is in no input is left without samples, and is not cold. */
  for (uint32_t i = 0; i < versions->disputed.count; i++) {
    const Versioned *function = versions->disputed.items[i];
    profile->kind.partial |= !versioned_winner(function)->samples &&
                             map_find(&settlement.own.by_guid, function->function.guid);
  }
  arena_free(&settlement.own.arena);
}
