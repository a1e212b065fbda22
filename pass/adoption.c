/* A suffix stands for a source file. If the profile lacks the module's own, the module takes that
 * of the file that is most like it. Every later step then finds the names as they are. */
#include "pass/adoption.h"

#include "pass/ir_probe.h"
#include "profile/formats/formats.h"

#include <sys/stat.h>

typedef struct Match {
  Static *ours;
  Str theirs;
} Match;

/* The functions of the profile that have one suffix. */
typedef struct Family {
  Str suffix;
  uint32_t size;
  VEC(Match) matches;
} Family;

typedef struct Search {
  Arena *arena;
  Map by_stem;          /* Static, by hash */
  Map by_guid;          /* Static, by its stem and by its name */
  Map heard;            /* a set of hashes */
  Map family_by_suffix; /* by hash */
  VEC(Family *) families;
  VEC(Static *) plain; /* those that the profile has by their stems */
  bool has_own_name;
} Search;

static void add_to_family(Search *search, Str name, Str stem, Str suffix) {
  MapValue *slot = map_slot(search->arena, &search->family_by_suffix, name_hash(suffix));
  Family *family = slot->pointer;
  if (!family) {
    slot->pointer = family = NEW(search->arena, Family);
    family->suffix = str_copy(search->arena, suffix);
    vec_push(search->arena, &search->families, family);
  }
  family->size++;
  Static *ours = map_pointer(&search->by_stem, name_hash(stem));
  if (!ours)
    ours = map_pointer(&search->by_stem, name_hash(name_in_c(stem)));
  if (ours)
    vec_push(search->arena, &family->matches, (Match){ours, str_copy(search->arena, name)});
}

static void hear(void *self, Guid md5, Str name) {
  Search *search = self;
  Str stem, suffix;
  name = name_canonical(name);
  if (name_split_unique(name, &stem, &suffix)) {
    if (!map_slot(search->arena, &search->heard, name_hash(name))->number++)
      add_to_family(search, name, stem, suffix);
    return;
  }
  Static *ours = name.length ? map_pointer(&search->by_stem, name_hash(name))
                             : map_pointer(&search->by_guid, md5);
  if (ours && !name.length && md5 == name_guid(ours->name))
    search->has_own_name = true;
  else if (ours)
    vec_push(search->arena, &search->plain, ours);
}

/* Files can share the static functions of a header, so that alone is no likeness. */
static bool is_candidate(const Family *family) {
  return family->matches.count * 2 > family->size;
}

/* By GUID, for the candidates' functions that have samples. */
static Map read_checksums(const Search *search, const char *path) {
  Selection selection = {.arena = search->arena};
  for (uint32_t f = 0; f < search->families.count; f++) {
    const Family *family = search->families.items[f];
    for (uint32_t i = 0; is_candidate(family) && i < family->matches.count; i++)
      selection_add(&selection, 0, family->matches.items[i].theirs, true);
  }
  Map checksums = {0};
  Profile profile = {0};
  Error ignored;
  if (selection.by_guid.count && profile_read(&profile, path, &selection, &ignored)) {
    Nodes nodes = profile_nodes(&profile.arena, &profile);
    for (uint32_t i = 0; i < nodes.count; i++)
      if (nodes.items[i]->checksum)
        map_slot(search->arena, &checksums, nodes.items[i]->function->guid)->number =
            nodes.items[i]->checksum;
  }
  profile_free(&profile);
  return checksums;
}

/* The functions that have the same control flow, less those that have not. */
static int64_t likeness(const Family *family, const Map *checksums) {
  int64_t score = 0;
  for (uint32_t i = 0; i < family->matches.count; i++) {
    Match match = family->matches.items[i];
    uint64_t theirs = map_number(checksums, name_guid(match.theirs));
    if (!theirs)
      continue;
    Arena scratch = {0};
    IrCfg cfg = ir_cfg(&scratch, match.ours->function);
    score += ir_number_probes(&scratch, &cfg).checksum == theirs ? 1 : -1;
    arena_free(&scratch);
  }
  return score;
}

/* NULL on a tie, so the order of the file decides nothing. */
static const Family *most_alike(const Search *search, const char *path) {
  Map checksums = read_checksums(search, path);
  const Family *best = NULL;
  int64_t best_score = 0;
  for (uint32_t i = 0; i < search->families.count; i++) {
    const Family *family = search->families.items[i];
    int64_t score = is_candidate(family) ? likeness(family, &checksums) : 0;
    if (score >= best_score)
      best = score > best_score ? family : NULL;
    best_score = score > best_score ? score : best_score;
  }
  return best;
}

void adopt_profile_names(Arena *arena, Statics *statics, Str suffix, Str clang_suffix,
                         const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) /* a pipe can be read only once */
    return;
  Search search = {.arena = arena};
  for (Static *ours = statics->items; ours < statics->items + statics->count; ours++) {
    map_slot(arena, &search.by_stem, name_hash(ours->stem))->pointer = ours;
    map_slot(arena, &search.by_guid, name_guid(ours->stem))->pointer = ours;
    map_slot(arena, &search.by_guid, name_guid(ours->name))->pointer = ours;
  }
  Profile profile = {0};
  Error ignored;
  profile_read(&profile, path, &(Selection){.listener = {&search, hear}}, &ignored);
  bool is_uniqued = profile.kind.unique_names || search.families.count || search.has_own_name;
  profile_free(&profile);

  /* Beside unique names, a plain one is some external function's. */
  for (uint32_t i = 0; !is_uniqued && i < search.plain.count; i++)
    search.plain.items[i]->name = search.plain.items[i]->stem;
  const Family *family = map_pointer(&search.family_by_suffix, name_hash(suffix));
  if (!family)
    family = map_pointer(&search.family_by_suffix, name_hash(clang_suffix));
  if (!family)
    family = most_alike(&search, path);
  for (uint32_t i = 0; family && i < statics->count; i++)
    statics->items[i].name = name_with_suffix(arena, statics->items[i].stem, family->suffix);
  for (uint32_t i = 0; family && i < family->matches.count; i++)
    family->matches.items[i].ours->name = family->matches.items[i].theirs;
}
