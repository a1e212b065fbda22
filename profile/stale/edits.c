#include "profile/stale/edits.h"

#include "profile/merge.h"
#include "profile/values.h"

void edits_add_rename(Edits *edits, Selection *selection, Rename rename) {
  Arena *arena = edits->arena;
  MapValue *slot = map_slot(arena, &edits->rename_by_old, rename.from.guid);
  if (slot->pointer)
    return;
  Rename *kept = slot->pointer = NEW(arena, Rename);
  *kept = (Rename){{rename.from.guid, str_copy(arena, rename.from.name), 0},
                   {rename.to.guid, str_copy(arena, rename.to.name), 0}};
  vec_push(arena, &edits->renames, kept);
  slot = map_slot(arena, &edits->rename_by_new, rename.to.guid);
  slot->pointer = slot->pointer ? slot->pointer : kept;

  Selected *selected = selection_find(selection, rename.to.guid);
  if (!selected)
    return;
  selected->mentioned = true;
  selection_add(selection, kept->from.guid, kept->from.name, selected->loads);
}

static void add_first(Arena *arena, Map *map, uint64_t key, Match *match) {
  MapValue *slot = map_slot(arena, map, key);
  slot->pointer = slot->pointer ? slot->pointer : match;
}

void edits_add_match(Edits *edits, Match match) {
  uint64_t key = key_extend(match.function, match.old_checksum);
  if (map_find(&edits->match_by_version, key))
    return;
  Match *kept = NEW(edits->arena, Match);
  *kept = match;
  vec_push(edits->arena, &edits->matches, kept);
  add_first(edits->arena, &edits->match_by_version, key, kept);
  add_first(edits->arena, &edits->match_by_function, match.function, kept);
  Match *first = map_pointer(&edits->match_by_function, match.function);
  kept->next = first == kept ? NULL : first->next;
  if (first != kept)
    first->next = kept;
  /* A frame without samples states no checksum. It is most likely of the version that has most. */
  if (match.leads)
    add_first(edits->arena, &edits->match_by_version, key_extend(match.function, 0), kept);
}

const Rename *edits_find_rename(const Edits *edits, Guid function) {
  return map_pointer(&edits->rename_by_new, function);
}

const Match *edits_find_match(const Edits *edits, Guid function) {
  return map_pointer(&edits->match_by_function, function);
}

Guid edits_new_guid(const Edits *edits, Guid old) {
  const Rename *rename = map_pointer(&edits->rename_by_old, old);
  return rename ? rename->to.guid : old;
}

static Symbol new_name(const Edits *edits, const Selection *selection, Symbol symbol) {
  Str origin = name_canonical(symbol.name);
  if (origin.length != symbol.name.length && !selection_find(selection, symbol.guid))
    symbol = (Symbol){name_guid(origin), origin, 0};
  const Rename *rename = map_pointer(&edits->rename_by_old, symbol.guid);
  return rename ? rename->to : symbol;
}

typedef struct Editor {
  const Edits *edits;
  Profile copy;
  const Symbol **symbols; /* by their numbers in the original */
  Arena draft;
} Editor;

static void move_records(Node *draft, const Match *match) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < draft->body.count; i++) {
    Record record = draft->body.items[i];
    record.at.id = match_new_id(match, record.at.id);
    if (record.at.id)
      draft->body.items[kept++] = record;
  }
  draft->body.count = kept;
}

static bool move_value(ValueCount *seen, const Match *match) {
  seen->at.id = match_new_id(match, seen->at.id);
  if (!value_kind_holds_probes(seen->kind) || !seen->value)
    return seen->at.id;
  seen->value = seen->value <= UINT32_MAX ? match_new_id(match, (uint32_t)seen->value) : 0;
  return seen->at.id && seen->value;
}

/* A site moves whole or not at all: with a value missing, the others' shares would be wrong. */
static void move_values(Node *draft, const Match *match) {
  uint32_t kept = 0;
  for (ValueSpan rest = node_values(draft), site; (site = values_take_site(&rest)).count;) {
    bool has_place = true;
    for (uint32_t i = 0; i < site.count; i++) {
      draft->values->items[kept + i] = site.items[i];
      has_place &= move_value(&draft->values->items[kept + i], match);
    }
    kept += has_place ? site.count : 0;
  }
  if (draft->values)
    draft->values->count = kept;
}

/* Returns false if the twin is of another version, as a clone with a CFG of its own may be. */
static bool copy_samples(Editor *editor, const Node *node, const Match *match, Node *twin) {
  uint64_t checksum = match && node->checksum ? match->new_checksum : node->checksum;
  if (checksum && twin->checksum && checksum != twin->checksum)
    return false;
  Node draft = {0};
  node_add_samples(&editor->draft, &draft, node, 1, editor->symbols);
  if (match) {
    move_records(&draft, match);
    move_values(&draft, match);
  }
  node_normalize(&editor->draft, &draft);
  draft.recovered |= match && node->sampled;
  node_add_samples(&editor->copy.arena, twin, &draft, 1, NULL);
  twin->checksum = checksum ? checksum : twin->checksum;
  arena_reset(&editor->draft);
  return true;
}

static void copy_node(Editor *editor, const Node *node, Node *twin) {
  const Match *match = map_pointer(&editor->edits->match_by_version,
                                   key_extend(twin->function->guid, node->checksum));
  bool is_copied = copy_samples(editor, node, match, twin);
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    const Symbol *callee = editor->symbols[child->function->number];
    Location site = child->site;
    site.id = match ? match_new_id(match, site.id) : site.id;
    if (is_copied && (site.id || !match))
      copy_node(editor, child, node_child(&editor->copy, twin, site, callee));
    else if (!(child->attributes & ATTRIBUTE_COPIED_TO_BASE))
      copy_node(editor, child, profile_root(&editor->copy, callee));
  }
}

void edits_apply(const Edits *edits, const Selection *selection, Profile *profile) {
  bool changes = edits->matches.count;
  for (uint32_t i = 0; i < profile->symbols.count && !changes; i++)
    changes = new_name(edits, selection, *profile->symbols.items[i]).guid !=
              profile->symbols.items[i]->guid;
  if (!changes)
    return;

  Editor editor = {.edits = edits, .copy.kind = profile->kind};
  Profile *copy = &editor.copy;
  copy->summary = summary_copy(&copy->arena, &profile->summary);
  editor.symbols = NEW_ARRAY(&profile->arena, const Symbol *, profile->symbols.count);
  for (uint32_t i = 0; i < profile->symbols.count; i++) {
    Symbol symbol = new_name(edits, selection, *profile->symbols.items[i]);
    editor.symbols[i] = profile_symbol(copy, symbol.guid, symbol.name);
  }
  for (uint32_t i = 0; i < profile->roots.count; i++) {
    const Node *root = profile->roots.items[i];
    copy_node(&editor, root, profile_root(copy, editor.symbols[root->function->number]));
  }
  arena_free(&editor.draft);
  profile_free(profile);
  *profile = *copy;
}
