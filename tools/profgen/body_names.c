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

/* The first of a name's bodies keeps the name. Neither the order of the link nor inlining may
 * decide which that is, or the profiles of two builds would not add up. */
static int compare_claims(const void *a, const void *b) {
  const ProbeDescriptor *x = *(ProbeDescriptor *const *)a, *y = *(ProbeDescriptor *const *)b;
  if (x->kind != y->kind)
    return ORDER(x->kind, y->kind);
  if (x->kind == BODY_WEAK && x->has_code != y->has_code)
    return ORDER(y->has_code, x->has_code);
  if (x->kind != BODY_SHARED && x->unit->identity != y->unit->identity)
    return ORDER(x->unit->identity, y->unit->identity);
  return x->checksum != y->checksum ? ORDER(x->checksum, y->checksum) : ORDER(x->guid, y->guid);
}

void body_names_assign(BodyNames *names, Binary *binary) {
  Arena scratch = {0};
  VEC(ProbeDescriptor *) bodies = {0};
  for (uint32_t i = 0; i < binary->probes.bodies.count; i++)
    if (binary->probes.bodies.items[i]->unit)
      vec_push(&scratch, &bodies, binary->probes.bodies.items[i]);
  vec_sort(&bodies, compare_claims);
  for (uint32_t i = 0; i < bodies.count; i++)
    assign(&binary->arena, names, bodies.items[i]);
  arena_free(&scratch);
}

void body_names_list_idle(const BodyNames *names, Profile *profile) {
  for (uint32_t n = 0; n < names->shared.count; n++) {
    const NamesakeList *list = names->shared.items[n];
    bool ran = false;
    for (uint32_t i = 0; i < list->bodies.count; i++)
      ran |= map_find(&profile->symbol_by_guid, list->bodies.items[i]->guid) != NULL;
    for (uint32_t i = 0; ran && i < list->bodies.count; i++) {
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
