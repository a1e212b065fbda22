#include "profile/stale/rust_versions.h"

#include "profile/stale/provenance.h"
#include "support/rust_name.h"

/* A merged profile has a name from each release, and a program may have two versions of a crate. */
enum { MOST_OLD_NAMES = 8 };

/* The names that one key or one instance has in the module and in the profile. */
typedef struct Lineage {
  const RustFunction *heir; /* NULL if the module has several */
  VEC(Symbol) old;
  bool is_exact; /* its key leaves out nothing but versions */
} Lineage;

static void add_heir(RustSearch *search, Map *lineages, uint64_t key, const RustFunction *function,
                     bool is_exact) {
  MapValue *slot = map_slot(&search->arena, lineages, key);
  Lineage *lineage = slot->pointer;
  if (lineage) {
    lineage->heir = NULL;
    return;
  }
  slot->pointer = lineage = NEW(&search->arena, Lineage);
  *lineage = (Lineage){.heir = function, .is_exact = is_exact};
  vec_push(&search->arena, &search->lineages, lineage);
}

static bool is_new(const RustSearch *search, const RustFunction *function) {
  return selection_is_new(search->selection, function->function.guid);
}

/* Declarations are no reason to look: most modules declare something that the program has dropped.
 */
bool rust_versions_want_names(RustSearch *search, const RustFunctions *functions) {
  bool has_new = false;
  for (uint32_t i = 0; i < functions->count; i++)
    has_new |= functions->items[i].is_defined && is_new(search, &functions->items[i]);
  for (uint32_t i = 0; has_new && i < functions->count; i++) {
    const RustFunction *function = &functions->items[i];
    Str name = function->function.name;
    uint64_t key = is_new(search, function) ? rust_name_key(name) : 0;
    if (key && function->instance)
      add_heir(search, &search->by_instance, function->instance, function, true);
    if (key)
      add_heir(search, &search->by_key, key, function, !rust_name_legacy_hash(name).length);
  }
  return search->lineages.count;
}

/* A name is heard twice if it is both sampled and listed. */
static void add_old(RustSearch *search, Lineage *lineage, Str name) {
  for (uint32_t i = 0; i < lineage->old.count; i++)
    if (str_equal(lineage->old.items[i].name, name))
      return;
  if (lineage->old.count < MOST_OLD_NAMES && !selection_find_name(search->selection, name))
    vec_push(&search->arena, &lineage->old,
             (Symbol){name_guid(name), str_copy(&search->arena, name), 0});
}

void rust_versions_hear(void *self, Guid md5, Str name) {
  (void)md5;
  RustSearch *search = self;
  uint64_t instance;
  Str hash;
  bool is_mark = provenance_read_rust_instance(name, &instance, &hash);
  search->has_marks |= is_mark;
  name = name_canonical(name);
  Lineage *lineage = is_mark ? map_pointer(&search->by_instance, instance)
                             : map_pointer(&search->by_key, rust_name_key(name));
  if (!lineage || !lineage->heir)
    return;
  add_old(search, lineage,
          is_mark ? rust_name_with_legacy_hash(&search->arena, lineage->heir->function.name, hash)
                  : name);
}

/* A legacy path will do if it has one instance on each side, and no mark could say more. */
static bool is_sure(const RustSearch *search, const Lineage *lineage) {
  return lineage->heir && (lineage->is_exact || (lineage->old.count == 1 &&
                                                 !(search->has_marks && lineage->heir->instance)));
}

bool rust_versions_select(RustSearch *search) {
  bool has_any = false;
  for (uint32_t i = 0; i < search->lineages.count; i++) {
    Lineage *lineage = search->lineages.items[i];
    lineage->old.count = is_sure(search, lineage) ? lineage->old.count : 0;
    for (uint32_t n = 0; n < lineage->old.count; n++)
      selection_add(search->selection, 0, lineage->old.items[n].name, lineage->heir->is_defined);
    has_any |= lineage->old.count != 0;
  }
  return has_any;
}

static bool has_same_code(const Lineage *lineage, const Outlines *outlines, Symbol old) {
  OutlineList versions = outlines_of(outlines, old.guid);
  return versions.count && versions.items[0]->checksum == lineage->heir->checksum;
}

/* Of several old names, those with the same code are taken if there are any. */
static void rename_lineage(const RustSearch *search, const Lineage *lineage,
                           const Outlines *outlines, Edits *edits) {
  bool has_same = false;
  for (uint32_t i = 0; i < lineage->old.count; i++)
    has_same |= has_same_code(lineage, outlines, lineage->old.items[i]);
  for (uint32_t i = 0; i < lineage->old.count; i++) {
    Symbol old = lineage->old.items[i], heir = lineage->heir->function;
    const Selected *found = selection_find(search->selection, old.guid);
    selection_find(search->selection, heir.guid)->in_binary |= found->in_binary;
    if (found->mentioned && (!has_same || has_same_code(lineage, outlines, old)))
      edits_add_rename(edits, search->selection, (Rename){old, heir});
  }
}

void rust_versions_rename(const RustSearch *search, const Outlines *outlines, Edits *edits) {
  for (uint32_t i = 0; i < search->lineages.count; i++)
    rename_lineage(search, search->lineages.items[i], outlines, edits);
}
