#include "tools/profgen/attribute/symbol_list.h"

#include "profile/stale/provenance.h"

typedef struct Lister {
  Arena scratch;
  Profile *profile;
  Map listed, hidden; /* sets of the hashes of names */
} Lister;

static void list(Lister *lister, Str name) {
  Profile *profile = lister->profile;
  uint64_t hash = name_hash(name);
  if (map_find(&lister->hidden, hash) ||
      map_slot(&lister->scratch, &lister->listed, hash)->number++)
    return;
  name = str_copy(&profile->arena, name);
  vec_push(&profile->arena, &profile->binary_symbols, name);
}

static bool is_mentioned(const Profile *profile, Str name) {
  return map_find(&profile->symbol_by_guid, name_guid(name_canonical(name)));
}

/* The list says that a function without samples never ran. That is not known of one that the linker
 * has folded into another, which did. */
static void hide_folded(Lister *lister, const Binary *binary) {
  for (uint32_t f = 0; f < binary->functions.count; f++) {
    const Function *function = &binary->functions.items[f];
    const Str *names = &binary->function_names.items[function->first_name];
    bool ran = false;
    for (uint32_t i = 0; function->name_count > 1 && i < function->name_count; i++)
      ran |= is_mentioned(lister->profile, names[i]);
    for (uint32_t i = 0; ran && i < function->name_count; i++) {
      Str name = name_canonical(names[i]);
      if (is_mentioned(lister->profile, name))
        continue;
      map_slot(&lister->scratch, &lister->hidden, name_hash(name));
      if (binary_has_probes(binary))
        list(lister, provenance_existed(&lister->scratch, name_guid(name)));
    }
  }
}

/* A function that was inlined everywhere has no symbol, but its probes show that it was there. */
static void list_functions(Lister *lister, const Binary *binary) {
  hide_folded(lister, binary);
  for (uint32_t i = 0; i < binary->function_names.count; i++)
    if (!str_starts_with(binary->function_names.items[i], "afdo.")) /* the linked sampler's */
      list(lister, name_canonical(binary->function_names.items[i]));
  for (uint32_t i = 0; i < binary->probes.bodies.count; i++)
    if (binary->probes.bodies.items[i]->has_probes)
      list(lister, binary->probes.bodies.items[i]->name);
}

/* Most inline functions leave no code, and only a caller can show that one is renamed. */
static void list_provenance(Lister *lister, const ProbeTable *table) {
  for (uint32_t i = 0; i < table->bodies.count; i++) {
    const ProbeDescriptor *body = table->bodies.items[i];
    if (!body->unit)
      continue;
    list(lister, str_from(PROVENANCE_IS_LISTED));
    if (body->instance && (body->has_probes || is_mentioned(lister->profile, body->name)))
      list(lister, provenance_rust_instance(&lister->scratch, body->instance, body->name));
    bool is_unique = body->kind != BODY_SHARED || name_has_module(body->name);
    if (is_unique && map_find(&lister->profile->symbol_by_guid, body->guid)) {
      UnitSource source = body->unit->source;
      list(lister, provenance_in_source(&lister->scratch, body->guid, source.name));
      list(lister, provenance_in_source(&lister->scratch, body->guid, source.folder_and_name));
    } else if (is_unique && !map_find(&lister->listed, name_hash(body->name))) {
      list(lister, provenance_existed(&lister->scratch, body->guid));
    }
  }
}

void symbol_list_add(const Binaries *binaries, Profile *profile) {
  Lister lister = {.profile = profile};
  for (uint32_t b = 0; b < binaries->all.count; b++) {
    const Binary *binary = binaries->all.items[b];
    if (binary_has_probes(binary) != profile->kind.probes)
      continue;
    map_reserve(&lister.scratch, &lister.listed, binary->probes.bodies.count);
    list_functions(&lister, binary);
    list_provenance(&lister, &binary->probes);
  }
  arena_free(&lister.scratch);
}
