#include "profile/profile.h"

#include "support/count.h"

#include <inttypes.h>

void profile_free(Profile *profile) {
  arena_free(&profile->arena);
  arena_free(&profile->symbol_arena);
  *profile = (Profile){0};
}

const Symbol *profile_symbol(Profile *profile, Guid guid, Str name_or_empty) {
  MapValue *slot = map_slot(&profile->arena, &profile->symbol_by_guid, guid);
  Symbol *symbol = slot->pointer;
  if (!symbol) {
    slot->pointer = symbol = NEW(&profile->symbol_arena, Symbol);
    *symbol = (Symbol){guid, {"", 0}, profile->symbols.count};
    vec_push(&profile->arena, &profile->symbols, symbol);
  }
  if (name_or_empty.length && !symbol->name.length) {
    symbol->name = str_copy(&profile->arena, name_or_empty);
    profile->kind.unique_names |= name_is_uniqued(name_or_empty);
  }
  return symbol;
}

const Symbol *profile_symbol_named(Profile *profile, Str name) {
  MapValue *slot = map_slot(&profile->arena, &profile->symbol_by_name_hash, name_hash(name));
  const Symbol *symbol = slot->pointer;
  if (!symbol || !str_equal(symbol->name, name)) {
    symbol = profile_symbol(profile, name_guid(name), name);
    slot->pointer = (void *)symbol;
  }
  return symbol;
}

static Node *new_node(Profile *profile, const Symbol *function) {
  Node *node = NEW(&profile->arena, Node);
  node->function = function;
  return node;
}

Node *profile_find_root(const Profile *profile, Guid function) {
  return map_pointer(&profile->root_by_guid, function);
}

Node *profile_root(Profile *profile, const Symbol *function) {
  MapValue *slot = map_slot(&profile->arena, &profile->root_by_guid, function->guid);
  if (!slot->pointer) {
    slot->pointer = new_node(profile, function);
    vec_push(&profile->arena, &profile->roots, slot->pointer);
  }
  return slot->pointer;
}

uint64_t profile_context_entries(const Profile *profile, const Node *node) {
  if (!node->sampled)
    return 0;
  if (profile->kind.probes)
    return node_entry_count(node);
  if (node->head)
    return node->head;
  const Record *record = node->body.count ? &node->body.items[0] : NULL;
  const Node *child = node->children.count ? node->children.items[0] : NULL;
  if (child && (!record || location_compare(child->site, record->at) < 0))
    return profile_context_entries(profile, child);
  return record ? record->count : 0;
}

int location_compare(Location a, Location b) {
  return a.id != b.id ? ORDER(a.id, b.id) : ORDER(a.discriminator, b.discriminator);
}

/* Finds a key among sorted items. Sets `index` to where it is, or to where it belongs. */
static inline bool search(const void *items, uint32_t count, const void *key,
                          int (*compare)(const void *items, uint32_t index, const void *key),
                          uint32_t *index) {
  /* Files are mostly in order, so look at the end first. */
  uint32_t low = count && compare(items, count - 1, key) < 0 ? count : 0, high = count;
  while (low < high) {
    *index = low + (high - low) / 2;
    int order = compare(items, *index, key);
    if (order == 0)
      return true;
    if (order < 0)
      low = *index + 1;
    else
      high = *index;
  }
  *index = low;
  return false;
}

typedef struct ChildKey {
  Location site;
  Guid callee;
} ChildKey;

static int compare_child(const void *items, uint32_t index, const void *key) {
  const Node *child = ((Node *const *)items)[index];
  const ChildKey *wanted = key;
  int order = location_compare(child->site, wanted->site);
  return order ? order : ORDER(child->function->guid, wanted->callee);
}

int compare_children(const void *a, const void *b) {
  const Node *other = *(Node *const *)b;
  return compare_child(a, 0, &(ChildKey){other->site, other->function->guid});
}

static bool search_child(const Node *parent, Location site, Guid callee, uint32_t *index) {
  return search((const void *)parent->children.items, parent->children.count,
                &(ChildKey){site, callee}, compare_child, index);
}

Node *node_find_child(const Node *parent, Location site, Guid callee) {
  uint32_t index;
  return search_child(parent, site, callee, &index) ? parent->children.items[index] : NULL;
}

Node *node_child(Profile *profile, Node *parent, Location site, const Symbol *callee) {
  Node *child = node_find_child(parent, site, callee->guid);
  if (!child) {
    child = new_node(profile, callee);
    child->site = site;
    node_attach(profile, parent, child);
  }
  return child;
}

void node_attach(Profile *profile, Node *parent, Node *child) {
  uint32_t index;
  search_child(parent, child->site, child->function->guid, &index);
  vec_insert(&profile->arena, &parent->children, index, child);
  child->parent = parent;
}

void node_detach(Node *node) {
  uint32_t index;
  if (node->parent && search_child(node->parent, node->site, node->function->guid, &index))
    vec_remove(&node->parent->children, index);
  node->parent = NULL;
}

static int compare_record(const void *items, uint32_t index, const void *key) {
  return location_compare(((const Record *)items)[index].at, *(const Location *)key);
}

const Record *node_find_record(const Node *node, Location at) {
  uint32_t index;
  bool found = search(node->body.items, node->body.count, &at, compare_record, &index);
  return found ? &node->body.items[index] : NULL;
}

Record *node_record(Arena *arena, Node *node, Location at) {
  uint32_t index;
  if (!search(node->body.items, node->body.count, &at, compare_record, &index))
    vec_insert(arena, &node->body, index, (Record){.at = at});
  return &node->body.items[index];
}

static int compare_target(const void *items, uint32_t index, const void *key) {
  return ORDER(((const CallTarget *)items)[index].callee->guid, *(const Guid *)key);
}

const CallTarget *record_find_target(const Record *record, Guid callee) {
  uint32_t index;
  bool found =
      search(record->targets.items, record->targets.count, &callee, compare_target, &index);
  return found ? &record->targets.items[index] : NULL;
}

CallTarget *record_target(Arena *arena, Record *record, const Symbol *callee) {
  uint32_t index;
  if (!search(record->targets.items, record->targets.count, &callee->guid, compare_target, &index))
    vec_insert(arena, &record->targets, index, (CallTarget){callee, 0});
  return &record->targets.items[index];
}

void node_collect(Arena *arena, Node *node, Nodes *nodes) {
  vec_push(arena, nodes, node);
  for (uint32_t i = 0; i < node->children.count; i++)
    node_collect(arena, node->children.items[i], nodes);
}

Nodes profile_nodes(Arena *arena, const Profile *profile) {
  Nodes nodes = {0};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    node_collect(arena, profile->roots.items[i], &nodes);
  return nodes;
}

void nodes_prefetch(const Nodes *nodes, uint32_t index) {
  enum { AHEAD = 4, CACHE_LINE = 64, MOST_BYTES = 1024 };
  if (nodes->count - index <= 2 * AHEAD)
    return;
  const Node *far = nodes->items[index + 2 * AHEAD], *near = nodes->items[index + AHEAD];
  __builtin_prefetch(far);
  __builtin_prefetch(&far->sampled);
  __builtin_prefetch((const void *)near->children.items);
  /* The targets mostly follow the records. */
  size_t bytes = count_min(near->body.count * sizeof(Record) + CACHE_LINE, MOST_BYTES);
  for (size_t i = 0; near->body.count && i < bytes; i += CACHE_LINE)
    __builtin_prefetch((const char *)near->body.items + i);
}

void profile_visit(const Profile *profile, bool (*visit)(void *self, const Node *node),
                   void *self) {
  Arena scratch = {0};
  Nodes queue = {0};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    vec_push(&scratch, &queue, profile->roots.items[i]);
  for (uint32_t i = 0; i < queue.count; i++) {
    nodes_prefetch(&queue, i);
    const Node *node = queue.items[i];
    if (!visit(self, node))
      continue;
    for (uint32_t c = 0; c < node->children.count; c++)
      vec_push(&scratch, &queue, node->children.items[c]);
  }
  arena_free(&scratch);
}

uint64_t node_own_samples(const Node *node) {
  for (const Node *above = node; above->parent; above = above->parent)
    if (above->attributes & ATTRIBUTE_COPIED_TO_BASE)
      return 0;
  uint64_t sum = 0;
  for (uint32_t i = 0; i < node->body.count; i++)
    sum = count_add(sum, node->body.items[i].count);
  return sum;
}

uint64_t node_entry_count(const Node *node) {
  /* Probe 1 is the entry block. It is the only measure of a context that was inlined, and `head`
   * is the only one where the probe was optimised away. */
  const Record *entry = node_find_record(node, (Location){1, 0});
  if (entry || node->head)
    return count_max(node->head, entry ? entry->count : 0);

  const Record *record = node->body.count ? &node->body.items[0] : NULL;
  const Node *child = node->children.count ? node->children.items[0] : NULL;
  if (child && (!record || location_compare(child->site, record->at) < 0))
    return node_entry_count(child);
  return record ? record->count : 0;
}

uint64_t node_first_count(const Node *node) {
  if (node->head)
    return node->head;
  Node *const *children = node->children.items;
  uint64_t count = 0;
  if (node->body.count &&
      (!node->children.count || location_compare(node->body.items[0].at, children[0]->site) < 0))
    count = node->body.items[0].count;
  else /* an indirect call may have been promoted to several */
    for (uint32_t i = 0;
         i < node->children.count && location_compare(children[i]->site, children[0]->site) == 0;
         i++)
      count = count_add(count, node_first_count(children[i]));
  return count ? count : node->total != 0;
}

int symbol_compare(const Symbol *a, const Symbol *b) {
  if (a == b)
    return 0;
  int order = str_compare(a->name, b->name);
  return order ? order : ORDER(a->guid, b->guid);
}

const char *symbol_label(Arena *arena, const Symbol *symbol) {
  return symbol->name.length ? symbol->name.data : arena_printf(arena, "%" PRIu64, symbol->guid);
}

int compare_targets_by_count(const void *a, const void *b) {
  const CallTarget *x = a, *y = b;
  return x->count != y->count ? ORDER(y->count, x->count) : symbol_compare(x->callee, y->callee);
}
