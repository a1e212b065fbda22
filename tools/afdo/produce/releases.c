#include "tools/afdo/produce/releases.h"

#include "profile/edit/reshape.h"
#include "profile/edit/sum.h"
#include "support/text.h"
#include "tools/afdo/output/console.h"
#include "tools/profgen/readers/raw_reader.h"

#include <stdio.h>
#include <time.h>

static const double NOTABLE_LOSS = 0.05;

typedef struct Combiner {
  const RawSamples *raw;
  bool for_gcc, explains;
  Profile *sum;
  const Release *reference;
  Arena arena;
  Map decided; /* by GUID: the version of each function in the sum */
  Map own;     /* the same for the binary at hand */
  double executions;
} Combiner;

/* When a build was first seen tells its age even while old and new hosts record side by side. */
static int compare_releases(const void *a, const void *b) {
  const Release *x = a, *y = b;
  if (x->has_probes != y->has_probes)
    return ORDER(y->has_probes, x->has_probes);
  if (x->is_named != y->is_named)
    return ORDER(y->is_named, x->is_named);
  if (x->file->first_seen_ns != y->file->first_seen_ns)
    return ORDER(y->file->first_seen_ns, x->file->first_seen_ns);
  return ORDER(raw_file_key(x->file), raw_file_key(y->file));
}

static void print_warnings(const Profgen *profgen) {
  for (uint32_t i = 0; i < profgen->warnings.count; i++)
    console_warn("%s", profgen->warnings.items[i]);
}

static bool attribute(const Combiner *combiner, const Release *release, Profile *profile,
                      Error *error) {
  Profgen profgen;
  profgen_start(&profgen);
  profgen.for_gcc = combiner->for_gcc;
  bool done = profgen_add_binary(&profgen, release->paths.path, release->paths.debug_path, error);
  if (done) {
    const RawSamples *raw = combiner->raw;
    raw_reader_take(&profgen, raw, (uint32_t)(release->file - raw->files.items) + 1);
    done = profgen_make_profile(&profgen, profile, error) &&
           (profile->summary.total_count ||
            fail(error, "%s: no sample is in a function that it describes", release->paths.path));
  }
  print_warnings(&profgen);
  profgen_free(&profgen);
  return done;
}

/* --- Versions --- */

static bool note_own_version(void *self, const Node *node) {
  Combiner *combiner = self;
  if (node->checksum)
    map_slot(&combiner->arena, &combiner->own, node->function->guid)->number = node->checksum;
  return true;
}

static bool decide_version(void *self, const Node *node) {
  Combiner *combiner = self;
  if (node->checksum || (!combiner->sum->kind.probes && !node->parent))
    map_slot(&combiner->arena, &combiner->decided, node->function->guid)->number = node->checksum;
  return true;
}

/* A frame without samples states no checksum, and is of its binary's version. */
static bool is_superseded(const void *self, const Node *node) {
  const Combiner *combiner = self;
  const MapValue *decided = map_find(&combiner->decided, node->function->guid);
  if (!combiner->sum->kind.probes)
    return decided && !node->parent;
  uint64_t checksum =
      node->checksum ? node->checksum : map_number(&combiner->own, node->function->guid);
  return decided && checksum != decided->number;
}

static void drop_superseded(Combiner *combiner, Profile *profile) {
  if (profile->kind.probes) {
    combiner->own = (Map){0};
    profile_visit(profile, note_own_version, combiner);
    profile_reshape(profile, (Shape){profile->kind.layout, 0, {combiner, is_superseded}});
  } else { /* what was inlined into them is of that version too */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->roots.count; i++)
      if (!is_superseded(combiner, profile->roots.items[i]))
        profile->roots.items[kept++] = profile->roots.items[i];
    profile->roots.count = kept;
  }
  profile_summarize(profile);
}

/* --- The sum --- */

static void explain(Combiner *combiner, const Release *release, const char *verdict) {
  const RawFile *file = release->file;
  char date[32] = "";
  struct tm parts;
  if (gmtime_r(&(time_t){(time_t)(file->first_seen_ns / 1000000000)}, &parts))
    strftime(date, sizeof date, "%F %T UTC", &parts);
  const char *name =
      build_id_describe(&combiner->arena, str_from(release->paths.path), file->build_id);
  if (combiner->explains)
    fprintf(stderr, "afdo: %s, first seen %s, has %.1f%% of the samples: %s\n",
            text_printable(&combiner->arena, str_from(name)), date,
            100 * (double)file->executions / combiner->executions, verdict);
}

static bool combine(Combiner *combiner, const Release *release, Profile *profile, Error *error) {
  Profile *sum = combiner->sum;
  if (!sum->roots.count) {
    combiner->reference = release;
    *sum = *profile;
    *profile = (Profile){0};
    explain(combiner, release,
            release->is_named ? "the reference, as --binary names it"
                              : "the reference, as the newest");
    return true;
  }
  if (profile->kind.probes != sum->kind.probes ||
      profile->kind.flow_sensitive != sum->kind.flow_sensitive)
    return fail(error, "%s: it differs from the reference in having %s", release->paths.path,
                profile->kind.probes != sum->kind.probes ? "no probes"
                                                         : "flow-sensitive discriminators or not");
  profile_visit(sum, decide_version, combiner);
  double before = (double)profile->summary.total_count;
  drop_superseded(combiner, profile);
  double lost = 1 - (double)profile->summary.total_count / before;
  explain(combiner, release,
          arena_printf(&combiner->arena,
                       "%.1f%% of those are left out, in functions of which a binary above has %s",
                       100 * lost, sum->kind.probes ? "another version" : "samples"));
  double executions = (double)release->file->executions;
  if (!combiner->reference->is_named &&
      executions > 2 * (double)combiner->reference->file->executions &&
      lost * executions > NOTABLE_LOSS * combiner->executions)
    console_warn("%s has far more samples than the reference, so the functions that changed look "
                 "too cold; record more of the reference, leave out old windows, or name another "
                 "reference with --binary",
                 release->paths.path);
  return profile_add(sum, profile, error);
}

static void finish(const RawSamples *raw, Profile *profile) {
  Profgen judge;
  profgen_start(&judge);
  judge.quality = raw_quality(raw);
  judge.unwinder.branch_count = raw->quality.branches;
  if (!raw->quality.is_exact)
    profile_divide(profile, raw_unit(raw));
  profile_summarize(profile);
  profgen_judge(&judge, profile);
  print_warnings(&judge);
  profgen_free(&judge);
}

bool releases_attribute(Releases *releases, const RawSamples *raw, bool for_gcc, Profile *profile,
                        Error *error) {
  Combiner combiner = {
      .raw = raw, .for_gcc = for_gcc, .explains = releases->count > 1, .sum = profile};
  vec_sort(releases, compare_releases);
  for (uint32_t i = 0; i < releases->count; i++)
    combiner.executions += (double)releases->items[i].file->executions;
  for (uint32_t i = 0; i < releases->count; i++) {
    Profile own = {0};
    bool added = attribute(&combiner, &releases->items[i], &own, error) &&
                 combine(&combiner, &releases->items[i], &own, error);
    if (!added && releases->count > 1)
      console_warn("left out %s", error->message);
    profile_free(&own);
  }
  arena_free(&combiner.arena);
  if (!profile->roots.count)
    return releases->count == 1 ? false : fail(error, "none of the binaries could be used");
  finish(raw, profile);
  return true;
}
