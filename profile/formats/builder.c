/* Contexts and names are spread over shards by their hashes, so that threads seldom meet. A thread
 * may take the profile's lock while it has a shard's, and never two shards' at once. */
#include "profile/formats/builder.h"

#include "profile/merge.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

enum { SHARDS_PER_THREAD = 6 };

typedef struct Context {
  Node node;
  const char *checksum_path; /* the file that first stated it */
} Context;

typedef struct Shard {
  pthread_mutex_t lock;
  Arena tree, scratch;
  Map contexts, symbols;
  Nodes nodes;      /* in order of creation */
  char padding[64]; /* keeps the next lock out of this cache line */
} Shard;

struct Builder {
  Profile *profile;
  pthread_mutex_t profile_lock;
  Arena scratch;
  Map binary_symbols; /* a set of hashes */
  Shard *shards;
  uint32_t shard_count;
  atomic_bool met_two_versions, met_mixed_copies;
};

void frames_push(Arena *arena, Frames *frames, Location site, const Symbol *function) {
  /* The address stands for the GUID, and costs no fetch. It decides only where things are kept. */
  Frame frame = {function, {0}, key_extend(0, key_of(function))};
  if (frames->count) {
    uint64_t call = key_extend(frames->items[frames->count - 1].key,
                               (uint64_t)site.discriminator << 32 | site.id);
    frame = (Frame){function, site, key_extend(call, key_of(function))};
  }
  vec_push(arena, frames, frame);
}

Builder *builder_start(Profile *profile, unsigned threads) {
  Builder *builder = NEW(&profile->arena, Builder);
  builder->profile = profile;
  pthread_mutex_init(&builder->profile_lock, NULL);
  builder->shard_count = threads > 1 ? threads * SHARDS_PER_THREAD : 1;
  builder->shards = NEW_ARRAY(&builder->scratch, Shard, builder->shard_count);
  for (uint32_t i = 0; i < builder->shard_count; i++)
    pthread_mutex_init(&builder->shards[i].lock, NULL);
  return builder;
}

static Shard *lock_shard(Builder *builder, uint64_t key) {
  Shard *shard = &builder->shards[(key >> 32) * builder->shard_count >> 32];
  pthread_mutex_lock(&shard->lock);
  return shard;
}

const Symbol *builder_symbol(Builder *builder, Guid guid, Str name) {
  uint64_t key = name.length ? name_hash(name) : guid;
  Shard *shard = lock_shard(builder, key);
  MapValue *slot = map_slot(&shard->scratch, &shard->symbols, key);
  if (!slot->pointer) {
    guid = name.length ? name_guid(name) : guid;
    pthread_mutex_lock(&builder->profile_lock);
    slot->pointer = (void *)profile_symbol(builder->profile, guid, name);
    pthread_mutex_unlock(&builder->profile_lock);
  }
  const Symbol *symbol = slot->pointer;
  pthread_mutex_unlock(&shard->lock);
  return symbol;
}

void builder_add_binary_symbol(Builder *builder, Str name) {
  Profile *profile = builder->profile;
  uint64_t key = name_hash(name);
  pthread_mutex_lock(&builder->profile_lock);
  if (!map_slot(&builder->scratch, &builder->binary_symbols, key)->number++)
    vec_push(&profile->arena, &profile->binary_symbols, str_copy(&profile->arena, name));
  pthread_mutex_unlock(&builder->profile_lock);
}

static Context *find_or_make(Builder *builder, const Frame *frames, uint32_t depth) {
  const Frame *leaf = &frames[depth - 1];
  Shard *shard = lock_shard(builder, leaf->key);
  Context *context = map_pointer(&shard->contexts, leaf->key);
  pthread_mutex_unlock(&shard->lock);
  if (context)
    return context;

  Node *parent = depth > 1 ? &find_or_make(builder, frames, depth - 1)->node : NULL;
  pthread_mutex_lock(&shard->lock);
  MapValue *slot = map_slot(&shard->scratch, &shard->contexts, leaf->key);
  if (!slot->pointer) {
    slot->pointer = context = NEW(&shard->tree, Context);
    context->node = (Node){.function = leaf->function, .parent = parent, .site = leaf->site};
    vec_push(&shard->scratch, &shard->nodes, &context->node);
  }
  context = slot->pointer;
  pthread_mutex_unlock(&shard->lock);
  return context;
}

static bool set_checksum(Builder *builder, Context *context, uint64_t checksum, Origin origin,
                         Error *error) {
  Node *node = &context->node;
  if (!checksum || checksum == node->checksum)
    return true;
  if (!node->checksum) {
    node->checksum = checksum;
    context->checksum_path = origin.path;
    return true;
  }
  bool is_same_file = context->checksum_path == origin.path;
  if (!is_same_file)
    builder->met_two_versions = true;
  pthread_mutex_lock(&builder->profile_lock); /* another file may be giving the GUID its name */
  error_set(error,
            "'%s' has the checksum %" PRIu64 " here and %" PRIu64
            " in %s, so its samples come from different versions of its code",
            symbol_label(&builder->scratch, node->function), checksum, node->checksum,
            is_same_file ? "another entry" : context->checksum_path);
  pthread_mutex_unlock(&builder->profile_lock);
  return false;
}

bool builder_add(Builder *builder, const Frames *context, const Node *samples, Origin origin,
                 Error *error) {
  Context *found = find_or_make(builder, context->items, context->count);
  Shard *shard = lock_shard(builder, context->items[context->count - 1].key);
  bool fits = set_checksum(builder, found, samples->checksum, origin, error);
  if (found->node.parent && found->node.sampled && samples->sampled &&
      (found->node.attributes ^ samples->attributes) & ATTRIBUTE_COPIED_TO_BASE)
    builder->met_mixed_copies = true;
  if (fits)
    node_add_samples(&shard->tree, &found->node, samples, origin.weight, NULL);
  pthread_mutex_unlock(&shard->lock);
  return fits;
}

typedef struct Copier {
  Builder *builder;
  Origin origin;
  const Symbol **symbols; /* the builder's, by the number that they have in the source */
  Arena scratch, draft;
  Frames frames;
} Copier;

static bool add_subtree(Copier *copier, const Node *node, Error *error) {
  frames_push(&copier->scratch, &copier->frames, node->site,
              copier->symbols[node->function->number]);
  Node draft = {.checksum = node->checksum};
  node_add_samples(&copier->draft, &draft, node, 1, copier->symbols);
  bool added = builder_add(copier->builder, &copier->frames, &draft, copier->origin, error);
  arena_reset(&copier->draft);
  for (uint32_t i = 0; added && i < node->children.count; i++)
    added = add_subtree(copier, node->children.items[i], error);
  copier->frames.count--;
  return added;
}

bool builder_add_profile(Builder *builder, const Profile *profile, Origin origin, Error *error) {
  Copier copier = {.builder = builder, .origin = origin};
  copier.symbols = NEW_ARRAY(&copier.scratch, const Symbol *, profile->symbols.count);
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    copier.symbols[i] =
        builder_symbol(builder, profile->symbols.items[i]->guid, profile->symbols.items[i]->name);
  for (uint32_t i = 0; i < profile->binary_symbols.count; i++)
    builder_add_binary_symbol(builder, profile->binary_symbols.items[i]);
  bool added = true;
  for (uint32_t i = 0; added && i < profile->roots.count; i++)
    added = add_subtree(&copier, profile->roots.items[i], error);
  arena_free(&copier.scratch);
  arena_free(&copier.draft);
  return added;
}

bool builder_met_two_versions(const Builder *builder) {
  return builder->met_two_versions;
}

bool builder_met_mixed_copies(const Builder *builder) {
  return builder->met_mixed_copies;
}

/* A parent's `capacity` has the number of its children, so each list is allocated once. */
static void link_node(Profile *profile, Node *node) {
  Node *parent = node->parent;
  if (!parent) {
    map_slot(&profile->arena, &profile->root_by_guid, node->function->guid)->pointer = node;
    vec_push(&profile->arena, &profile->roots, node);
    return;
  }
  /* A nested profile lists inlinees only, unless a pre-inliner has rearranged it. */
  node->inlined |= node->attributes & ATTRIBUTE_WAS_INLINED ||
                   (profile->kind.layout == LAYOUT_NESTED && !profile->kind.preinlined);
  if (!parent->children.items)
    parent->children.items = NEW_ARRAY(&profile->arena, Node *, parent->children.capacity);
  parent->children.items[parent->children.count++] = node;
  if (parent->children.count == parent->children.capacity)
    vec_sort(&parent->children, compare_children);
}

void builder_finish(Builder *builder, ProfileKind kind) {
  Profile *profile = builder->profile;
  kind.unique_names |= profile->kind.unique_names;
  profile->kind = kind;
  Shard *shards = builder->shards, *end = shards + builder->shard_count;
  for (Shard *shard = shards; shard < end; shard++)
    for (uint32_t i = 0; i < shard->nodes.count; i++)
      if (shard->nodes.items[i]->parent)
        shard->nodes.items[i]->parent->children.capacity++;
  for (Shard *shard = shards; shard < end; shard++) {
    for (uint32_t i = 0; i < shard->nodes.count; i++)
      link_node(profile, shard->nodes.items[i]);
    arena_adopt(&profile->arena, &shard->tree);
    arena_free(&shard->scratch);
    pthread_mutex_destroy(&shard->lock);
  }
  pthread_mutex_destroy(&builder->profile_lock);
  arena_free(&builder->scratch);
}
