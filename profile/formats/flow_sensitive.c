#include "profile/formats/flow_sensitive.h"

#include "profile/formats/extbinary/extbinary.h"
#include "profile/merge.h"

enum { BASE_MASK = 0xff };

typedef struct Joiner {
  Profile *copy;
  const Symbol *const *symbols;
  uint32_t mask;
} Joiner;

static void join(const Joiner *joiner, Node *node, Node *twin) {
  Arena *arena = &joiner->copy->arena;
  for (uint32_t i = 0; i < node->body.count; i++)
    node->body.items[i].at.discriminator &= joiner->mask;
  for (uint32_t i = 0; node->values && i < node->values->count; i++)
    node->values->items[i].at.discriminator &= joiner->mask;
  node_normalize(arena, node);
  node_add_samples(arena, twin, node, 1, joiner->symbols);
  twin->checksum = node->checksum ? node->checksum : twin->checksum; /* a bare frame has none */
  for (uint32_t i = 0; i < node->children.count; i++) {
    Node *child = node->children.items[i];
    Location site = {child->site.id, child->site.discriminator & joiner->mask};
    join(joiner, child,
         node_child(joiner->copy, twin, site, joiner->symbols[child->function->number]));
  }
}

static bool find_discriminator(void *self, const Node *node) {
  bool *found = self;
  for (uint32_t i = 0; i < node->body.count; i++)
    *found |= node->body.items[i].at.discriminator != 0;
  return !*found;
}

void profile_join_copies(Profile *profile) {
  /* LLVM's text has no mark, but a probe has a discriminator for no other reason. */
  bool has_copies = profile->kind.flow_sensitive;
  if (!has_copies && profile->kind.probes)
    profile_visit(profile, find_discriminator, &has_copies);
  if (!has_copies)
    return;
  Profile copy = {0};
  Joiner joiner = {&copy, profile_start_copy(&copy, profile), profile->kind.probes ? 0 : BASE_MASK};
  copy.summary = summary_copy(&copy.arena, &profile->summary);
  for (uint32_t i = 0; i < profile->roots.count; i++) {
    Node *root = profile->roots.items[i];
    join(&joiner, root, profile_root(&copy, joiner.symbols[root->function->number]));
  }
  profile_free(profile);
  *profile = copy;
}

const char *flow_sensitive_obstacle(const Profile *profile, const InputFile *file) {
  /* They add counts up without saturating, and divide by zero at a sum near 2^64. */
  const uint64_t largest = UINT64_C(1) << 48;
  if (profile->summary.max_count > largest || profile->summary.max_head_count > largest)
    return "it has counts over 2^48; merge it with smaller weights";
  if (!extbinary_recognize(file->bytes) || !file->mapped)
    return "it must be an extbinary file, and not in gzip; convert it with 'afdo merge'";
  if (profile->kind.layout == LAYOUT_CONTEXT)
    return "it has full contexts, and they read only nested profiles; record it with 'afdo record'";
  return NULL;
}
