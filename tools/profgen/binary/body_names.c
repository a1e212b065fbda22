#include "tools/profgen/binary/body_names.h"

#include "profile/stale/edits.h"

/* One body, which several binaries may have. */
typedef VEC(ProbeDescriptor *) Copies;

typedef struct NamesakeList {
  VEC(Copies *) bodies;
} NamesakeList;

static void set_name(ProbeDescriptor *body, Str name) {
  if (!str_equal(name, body->name))
    body->guid = name_guid(name);
  body->name = name;
}

/* A binary that was built with a profile has tags in its names already. */
static void add_body(BodyNames *names, ProbeDescriptor *body) {
  Arena *arena = &names->arena;
  Str plain = name_without_body(body->name);
  uint64_t key =
      key_extend(name_hash(plain), units_body_key(body->unit, body->checksum, body->kind));
  Copies *copies = map_pointer(&names->by_body, key);
  if (copies) {
    set_name(body, copies->items[0]->name);
    vec_push(arena, copies, body);
    return;
  }
  map_slot(arena, &names->by_body, key)->pointer = copies = NEW(arena, Copies);
  vec_push(arena, copies, body);
  MapValue *slot = map_slot(arena, &names->by_name, name_hash(plain));
  if (!slot->pointer)
    slot->pointer = NEW(arena, NamesakeList);
  NamesakeList *list = slot->pointer;
  set_name(body, list->bodies.count ? name_with_body(arena, plain, list->bodies.count) : plain);
  vec_push(arena, &list->bodies, copies);
  if (list->bodies.count == 2)
    vec_push(arena, &names->shared, list);
}

void body_names_add(BodyNames *names, Binary *binary) {
  map_reserve(&names->arena, &names->by_body, binary->probes.bodies.count);
  map_reserve(&names->arena, &names->by_name, binary->probes.bodies.count);
  for (uint32_t i = 0; i < binary->probes.bodies.count; i++)
    if (binary->probes.bodies.items[i]->unit)
      add_body(names, binary->probes.bodies.items[i]);
}

/* The body that is most likely to have the symbol comes first. */
static int compare_claims(const void *a, const void *b) {
  const ProbeDescriptor *x = (*(Copies *const *)a)->items[0], *y = (*(Copies *const *)b)->items[0];
  if (x->kind != y->kind)
    return ORDER(x->kind, y->kind);
  if (x->kind == BODY_WEAK && x->has_code != y->has_code)
    return ORDER(y->has_code, x->has_code);
  if (x->kind != BODY_SHARED && x->unit->identity != y->unit->identity)
    return ORDER(x->unit->identity, y->unit->identity);
  return ORDER(x->checksum, y->checksum);
}

/* A unit's identity outlasts edits, so that its body can be matched after those. */
static Str tagged_name(Arena *arena, const NamesakeList *list, uint32_t index) {
  const ProbeDescriptor *body = list->bodies.items[index]->items[0];
  bool is_taken =
      index && list->bodies.items[index - 1]->items[0]->unit->identity == body->unit->identity;
  return name_with_body(arena, name_without_body(body->name),
                        body->kind == BODY_SHARED || is_taken ? body->checksum
                                                              : body->unit->identity);
}

/* Sorts the bodies, and returns the one that keeps the plain name, or NULL. No external function
 * that has a rival does, as a profile of the rival's program alone has that name too. But people
 * and tools look for `main`, so that of the first program does: the first that has no tag in the
 * profile. */
static const Copies *choose_owner(Arena *arena, NamesakeList *list, const Profile *profile) {
  const Copies *first = list->bodies.items[0];
  vec_sort(&list->bodies, compare_claims);
  if (str_is(first->items[0]->name, "main")) {
    const Copies *untagged = NULL;
    for (uint32_t i = 0; i < list->bodies.count && untagged != first; i++)
      if (!map_find(&profile->symbol_by_guid, name_guid(tagged_name(arena, list, i))))
        untagged = list->bodies.items[i];
    return untagged;
  }
  const Copies *best = list->bodies.items[0];
  return best->items[0]->kind == BODY_LOCAL ||
                 list->bodies.items[1]->items[0]->kind == BODY_EXTERNAL
             ? NULL
             : best;
}

static bool any_ran(const NamesakeList *list, const Profile *profile) {
  for (uint32_t i = 0; i < list->bodies.count; i++)
    if (map_find(&profile->symbol_by_guid, list->bodies.items[i]->items[0]->guid))
      return true;
  return false;
}

/* `recorded` is the profile if it is to be changed too, and otherwise NULL. */
static void settle(BodyNames *names, const Profile *profile, Profile *recorded) {
  Arena *arena = &names->arena;
  Edits edits = {.arena = arena};
  Selection none = {.arena = arena};
  for (uint32_t n = 0; n < names->shared.count; n++) {
    NamesakeList *list = names->shared.items[n];
    bool ran = recorded && any_ran(list, recorded);
    const Copies *owner = choose_owner(arena, list, profile);
    for (uint32_t i = 0; i < list->bodies.count; i++) {
      const Copies *copies = list->bodies.items[i];
      const ProbeDescriptor *body = copies->items[0];
      Symbol old = {body->guid, body->name, 0};
      Str name = copies == owner ? name_without_body(body->name) : tagged_name(arena, list, i);
      for (uint32_t c = 0; c < copies->count; c++)
        set_name(copies->items[c], name);
      if (!ran)
        continue;
      Node *root = profile_root(recorded, profile_symbol(recorded, old.guid, old.name));
      root->checksum = body->checksum;
      root->sampled = true;
      edits_add_rename(&edits, &none, (Rename){old, {body->guid, name, 0}});
    }
  }
  if (edits.renames.count)
    edits_apply(&edits, &none, recorded);
}

void body_names_settle(BodyNames *names, Profile *profile) {
  settle(names, profile, profile);
}

void body_names_follow(BodyNames *names, const Profile *profile) {
  settle(names, profile, NULL);
}

bool body_names_is_of(const ProbeBody *body, Str name) {
  return body->descriptor ? str_equal(name_without_body(body->descriptor->name), name)
                          : body->function == name_guid(name);
}
