#include "profile/profile.h"

#include "support/count.h"

#include <inttypes.h>

void profile_free(Profile *profile) {
  arena_free(&profile->arena);
  *profile = (Profile){0};
}

const Symbol *profile_symbol(Profile *profile, Guid guid, Str name_or_empty) {
  MapValue *slot = map_slot(&profile->arena, &profile->symbol_by_guid, guid);
  Symbol *symbol = slot->pointer;
  if (!symbol) {
    slot->pointer = symbol = NEW(&profile->arena, Symbol);
    *symbol = (Symbol){guid, {"", 0}, profile->symbols.count};
    vec_push(&profile->arena, &profile->symbols, symbol);
  }
  if (name_or_empty.length && !symbol->name.length) {
    symbol->name.data = arena_string(&profile->arena, name_or_empty.data, name_or_empty.length);
    symbol->name.length = name_or_empty.length;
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

Record *node_record(Profile *profile, Node *node, Location at) {
  uint32_t index;
  if (!search(node->body.items, node->body.count, &at, compare_record, &index))
    vec_insert(&profile->arena, &node->body, index, (Record){.at = at});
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

CallTarget *record_target(Profile *profile, Record *record, const Symbol *callee) {
  uint32_t index;
  if (!search(record->targets.items, record->targets.count, &callee->guid, compare_target, &index))
    vec_insert(&profile->arena, &record->targets, index, (CallTarget){callee, 0});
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
