#include "tools/profgen/body_names.h"

typedef struct NamesakeList {
  VEC(const ProbeDescriptor *) bodies;
} NamesakeList;

/* A unit's identity outlasts edits, so that its bodies can be matched after those. */
static Str tagged_name(Arena *arena, BodyNames *names, Str plain, const ProbeDescriptor *body) {
  if (body->kind != BODY_SHARED) {
    Str name = name_with_body(arena, plain, body->unit->identity);
    if (!map_slot(arena, &names->taken, name_hash(name))->number++)
      return name;
  }
  return name_with_body(arena, plain, body->checksum);
}

/* A binary that was built with a profile has tags in its names already. */
static void assign(Arena *arena, BodyNames *names, ProbeDescriptor *body) {
  Str plain = name_without_body(body->name);
  uint64_t key =
      key_extend(name_hash(plain), units_body_key(body->unit, body->checksum, body->kind));
  const ProbeDescriptor *twin = map_pointer(&names->by_body, key);
  if (twin) {
    body->name = twin->name;
    body->guid = twin->guid;
    return;
  }
  map_slot(arena, &names->by_body, key)->pointer = body;
  MapValue *slot = map_slot(arena, &names->by_name, name_hash(plain));
  if (!slot->pointer)
    slot->pointer = NEW(arena, NamesakeList);
  NamesakeList *list = slot->pointer;
  Str name = list->bodies.count ? tagged_name(arena, names, plain, body) : plain;
  if (!str_equal(name, body->name))
    body->guid = name_guid(name);
  body->name = name;
  vec_push(arena, &list->bodies, body);
  if (list->bodies.count == 2)
    vec_push(arena, &names->shared, list);
}

enum { STRONGEST_CLAIM = 3 };

static int claim_to_name(const ProbeDescriptor *body) {
  if (body->kind == BODY_EXTERNAL)
    return STRONGEST_CLAIM;
  return body->is_emitted ? 2 : body->is_inlined;
}

void body_names_assign(BodyNames *names, Binary *binary) {
  const ProbeTable *table = &binary->probes;
  for (int claim = STRONGEST_CLAIM; claim >= 0; claim--)
    for (uint32_t i = 0; i < table->bodies.count; i++)
      if (table->bodies.items[i]->unit && claim_to_name(table->bodies.items[i]) == claim)
        assign(&binary->arena, names, table->bodies.items[i]);
}

void body_names_list_idle(const BodyNames *names, Profile *profile) {
  for (uint32_t n = 0; n < names->shared.count; n++) {
    const NamesakeList *list = names->shared.items[n];
    bool ran = false;
    for (uint32_t i = 0; i < list->bodies.count; i++)
      ran |= map_find(&profile->symbol_by_guid, list->bodies.items[i]->guid) != NULL;
    for (uint32_t i = 1; ran && i < list->bodies.count; i++) {
      const ProbeDescriptor *body = list->bodies.items[i];
      Node *root = profile_root(profile, profile_symbol(profile, body->guid, body->name));
      root->checksum = body->checksum;
      root->sampled = true;
    }
  }
}

bool body_is_of(const ProbeBody *body, Str name) {
  return body->descriptor ? str_equal(name_without_body(body->descriptor->name), name)
                          : body->function == name_guid(name);
}
