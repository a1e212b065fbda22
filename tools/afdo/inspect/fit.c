#include "tools/afdo/inspect/fit.h"

#include "profile/analysis/ranking.h"
#include "profile/stale/renames.h"
#include "support/cursor.h"
#include "support/rust_name.h"
#include "tools/profgen/binary/body_names.h"

/* A function of the binaries. The checksum is 0 for a line-based profile. */
typedef struct Built {
  Symbol symbol;
  uint64_t checksum;
  bool is_taken; /* by a renamed function */
} Built;

typedef struct Catalogue {
  Arena *arena;
  const Profile *profile;
  Map compiled;  /* ProbeDescriptor, by GUID */
  Map known;     /* a set of GUIDs: what the profile has or lists */
  Map built;     /* Built, by GUID */
  Map namesakes; /* ProbeDescriptor with a tag, by a key of its plain GUID and its checksum, or 0 */
  Map by_key;    /* the new ones, by a key of stem and checksum; NULL where two have it */

  Map instances;   /* by the hash of a legacy Rust name's hash: what the profile's mark says */
  Map by_instance; /* the GUID of the new function that is that instance */
} Catalogue;

static void add_key(Catalogue *catalogue, uint64_t stem, uint64_t checksum, Built *built) {
  uint64_t key = key_extend(stem, checksum);
  bool is_shared = map_find(&catalogue->by_key, key);
  map_slot(catalogue->arena, &catalogue->by_key, key)->pointer = is_shared ? NULL : built;
}

static void add_built(Catalogue *catalogue, Guid guid, Str name, uint64_t checksum) {
  MapValue *slot = map_slot(catalogue->arena, &catalogue->built, guid);
  if (slot->pointer)
    return;
  Built *built = slot->pointer = NEW(catalogue->arena, Built);
  *built = (Built){{guid, str_copy(catalogue->arena, name), 0}, checksum, false};
  if (map_find(&catalogue->known, guid))
    return;
  uint64_t stem = name_stem_hash(name);
  if (stem)
    add_key(catalogue, stem, 0, built);
  if (stem && checksum)
    add_key(catalogue, stem, checksum, built);
  if (checksum_is_telling(checksum))
    add_key(catalogue, 0, checksum, built);
}

static bool add_names(Catalogue *catalogue, Binary *binary, Error *error) {
  for (uint32_t i = 0; i < binary->function_names.count; i++) {
    Str name = name_canonical(binary->function_names.items[i]);
    add_built(catalogue, name_guid(name), name, 0);
  }
  /* A function that is inlined everywhere is left only in the strings of debug information. */
  Cursor strings = {0};
  if (!binary_section(binary, ".debug_str", &strings.bytes, error))
    return false;
  while (cursor_left(&strings)) {
    Str name = cursor_string(&strings);
    Guid guid = name_guid(name);
    if (map_find(&catalogue->known, guid))
      add_built(catalogue, guid, name, 0);
  }
  return true;
}

static void add_namesake(Catalogue *catalogue, ProbeDescriptor *body) {
  Str plain = name_without_body(body->name);
  const uint64_t checksums[] = {body->checksum, 0};
  for (size_t i = 0; plain.length < body->name.length && i < COUNT_OF(checksums); i++)
    map_slot(catalogue->arena, &catalogue->namesakes, key_extend(name_guid(plain), checksums[i]))
        ->pointer = body;
}

static bool list_binary(Catalogue *catalogue, Binary *binary, Error *error) {
  if (!catalogue->profile->kind.probes && !add_names(catalogue, binary, error))
    return false;
  for (uint32_t i = 0; catalogue->profile->kind.probes && i < binary->probes.bodies.count; i++) {
    ProbeDescriptor *body = binary->probes.bodies.items[i];
    if ((body->unit || !body->ambiguous) && !map_find(&catalogue->compiled, body->guid))
      map_slot(catalogue->arena, &catalogue->compiled, body->guid)->pointer = body;
    add_namesake(catalogue, body);
  }
  for (uint32_t i = 0; i < binary->probes.probes.count; i++) {
    const ProbeBody *body = binary->probes.probes.items[i].body;
    if (body->descriptor && body->descriptor->instance &&
        !map_find(&catalogue->known, body->descriptor->guid))
      map_slot(catalogue->arena, &catalogue->by_instance, body->descriptor->instance)->number =
          body->descriptor->guid;
    if (body->descriptor)
      add_built(catalogue, body->descriptor->guid, body->descriptor->name,
                catalogue->profile->kind.probes ? body->descriptor->checksum : 0);
  }
  return true;
}

static void note_listed(Catalogue *catalogue, Str name) {
  map_slot(catalogue->arena, &catalogue->known, name_guid(name));
  uint64_t instance;
  Str hash;
  if (provenance_read_rust_instance(name, &instance, &hash) && hash.length)
    map_slot(catalogue->arena, &catalogue->instances, name_hash(hash))->number = instance;
}

static Guid origin_of(const Symbol *function) {
  Str origin = name_canonical(function->name);
  return origin.length == function->name.length ? function->guid : name_guid(origin);
}

/* A function may have been compiled and then optimised away, probes and all. */
static const Built *find_built(Catalogue *catalogue, Guid guid) {
  const ProbeDescriptor *body = map_pointer(&catalogue->compiled, guid);
  if (body)
    add_built(catalogue, guid, body->name, body->checksum);
  return map_pointer(&catalogue->built, guid);
}

/* A build may hold programs that the profile is not of, each with its own `main` or `usage`. The
 * profile then has a plain name where the build has several bodies, and means the one that fits. */
static const Built *find_body(Catalogue *catalogue, const FunctionSamples *function) {
  Guid guid = origin_of(function->function);
  const Built *built = find_built(catalogue, guid);
  if (built && built->checksum == function->checksum)
    return built;
  const ProbeDescriptor *body =
      map_pointer(&catalogue->namesakes, key_extend(guid, function->checksum));
  if (!body && !built)
    body = map_pointer(&catalogue->namesakes, key_extend(guid, 0));
  return body ? find_built(catalogue, body->guid) : built;
}

static Built *find_renamed(const Catalogue *catalogue, const FunctionSamples *function) {
  Str name = name_canonical(function->function->name);
  uint64_t instance = map_number(&catalogue->instances, name_hash(rust_name_legacy_hash(name)));
  Built *same = map_pointer(&catalogue->built, map_number(&catalogue->by_instance, instance));
  if (same)
    return same;
  uint64_t stem = name_stem_hash(name);
  const uint64_t keys[] = {key_extend(stem, function->checksum), key_extend(0, function->checksum),
                           key_extend(stem, 0)};
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    Built *built = map_pointer(&catalogue->by_key, keys[i]);
    if (built && !built->is_taken)
      return built;
  }
  return NULL;
}

static void add_row(Arena *arena, Fit *fit, FitKind kind, FunctionFit row) {
  if (!row.samples)
    return;
  vec_push(arena, &fit->functions[kind], row);
  fit->samples[kind] += row.samples;
  fit->fitting += kind == FIT_SAME || (kind == FIT_RENAMED && !row.has_changed) ? row.samples : 0;
}

static void judge(Catalogue *catalogue, const FunctionSamples *function, Fit *fit) {
  const Built *built = find_body(catalogue, function);
  FunctionFit row = {function->function, function->self, {0}, false};
  Built *renamed = built ? NULL : find_renamed(catalogue, function);
  if (renamed) {
    renamed->is_taken = true;
    row.new_name = renamed->symbol;
    row.has_changed = renamed->checksum != function->checksum;
  }
  if (!built) {
    add_row(catalogue->arena, fit, renamed ? FIT_RENAMED : FIT_MISSING, row);
    return;
  }
  FunctionFit stale = {function->function, 0, {0}, true};
  for (uint32_t i = 0; i < function->node_count; i++)
    if (function_node(function, i)->checksum != built->checksum)
      stale.samples += node_samples(function->nodes[i]);
  row.samples -= stale.samples;
  add_row(catalogue->arena, fit, FIT_SAME, row);
  add_row(catalogue->arena, fit, FIT_STALE, stale);
}

static int compare_fits(const void *a, const void *b) {
  const FunctionFit *x = a, *y = b;
  return x->samples != y->samples ? ORDER(y->samples, x->samples)
                                  : symbol_compare(x->function, y->function);
}

bool fit_measure(Arena *arena, const FunctionTotals *totals, const BinaryList *binaries, Fit *fit,
                 Error *error) {
  const Profile *profile = totals->profile;
  Catalogue catalogue = {.arena = arena, .profile = profile};
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    map_slot(arena, &catalogue.known, origin_of(profile->symbols.items[i]));
  for (uint32_t i = 0; i < profile->binary_symbols.count; i++)
    note_listed(&catalogue, profile->binary_symbols.items[i]);
  BodyNames names = {0};
  for (uint32_t i = 0; i < binaries->count; i++)
    body_names_add(&names, &binaries->items[i]);
  body_names_follow(&names, profile);
  bool listed = true;
  for (uint32_t i = 0; listed && i < binaries->count; i++)
    listed = list_binary(&catalogue, &binaries->items[i], error);

  *fit = (Fit){0};
  RankedFunctions ranked = rank_functions(arena, totals, UINT32_MAX);
  for (uint32_t i = 0; listed && i < ranked.count; i++)
    judge(&catalogue, ranked.items[i], fit);
  vec_sort(&fit->functions[FIT_STALE], compare_fits);
  arena_free(&names.arena);
  return listed;
}
