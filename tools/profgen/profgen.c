#include "tools/profgen/profgen.h"

#include "profile/edit/reshape.h"
#include "support/count.h"
#include "tools/profgen/attribute/branch_sites.h"
#include "tools/profgen/attribute/call_sizes.h"
#include "tools/profgen/attribute/line_profile.h"
#include "tools/profgen/attribute/symbol_list.h"
#include "tools/profgen/attribute/useful_contexts.h"
#include "tools/profgen/binary/call_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum {
  /* These two bound the memory, however long the recording. */
  MAX_STEPS = 1 << 19,
  MAX_CONTEXTS = 200000,
};

void profgen_start(Profgen *profgen) {
  *profgen = (Profgen){0};
  profgen->unwinder.binaries = profgen->probes.tail_calls.binaries = &profgen->binaries;
}

void profgen_free(Profgen *profgen) {
  probe_profile_forget_steps(&profgen->probes);
  profile_free(&profgen->probes.profile);
  arena_free(&profgen->probes.arena);
  arena_free(&profgen->probes.tail_calls.arena);
  unwinder_free(&profgen->unwinder);
  raw_free(&profgen->raw);
  binaries_free(&profgen->binaries);
  arena_free(&profgen->body_names.arena);
}

void profgen_warn(Profgen *profgen, const char *format, ...) {
  Arena *arena = &profgen->binaries.arena;
  va_list arguments;
  va_start(arguments, format);
  vec_push(arena, &profgen->warnings, arena_vprintf(arena, format, arguments));
  va_end(arguments);
}

static uint32_t take_binary(Profgen *profgen, Binary *binary) {
  Error error;
  if (!call_probes_recover(binary, &error))
    profgen_warn(profgen, "%s. Its profile lacks calls between functions", error.message);
  body_names_add(&profgen->body_names, binary);
  return binaries_add(&profgen->binaries, binary);
}

static const char *build_advice(const Profgen *profgen) {
  return profgen->for_gcc ? "'gcc -g'" : "the flags of 'afdo flags', and without probes=none";
}

static bool check_suits_compiler(const Profgen *profgen, const Binary *binary, Error *error) {
  return !profgen->for_gcc || !binary_file_with(binary, ".pseudo_probe") ||
         fail(error,
              "%s: it has probes, and GCC cannot use a probe-based profile; record a build by "
              "'gcc -g', or leave out --format gcov",
              binary->path);
}

bool profgen_check_program(const Profgen *profgen, const char *path, Error *error) {
  if (!profgen->for_gcc || !profgen->adopts_binaries)
    return true;
  Binary binary;
  Error ignored; /* it may be a script */
  bool suits =
      !binary_open(&binary, path, NULL, &ignored) || check_suits_compiler(profgen, &binary, error);
  binary_close(&binary);
  return suits;
}

/* Each binary keeps its file open, since libdw looks for split debug information beside it. Some
 * descriptors must be left for that information, for the recording and for the profile. */
static bool check_spare_descriptors(const Binary *binary, Error *error) {
  int spare[4];
  size_t count = 0;
  for (; count < COUNT_OF(spare); count++) {
    spare[count] = fcntl(binary->file.descriptor, F_DUPFD_CLOEXEC, 0);
    if (spare[count] < 0)
      break;
  }
  for (size_t i = 0; i < count; i++)
    close(spare[i]);
  return count == COUNT_OF(spare) ||
         fail(error, "%s: too many files are open to take it as well; see 'ulimit -n'",
              binary->path);
}

static bool load(Profgen *profgen, Binary *binary, Error *error) {
  return check_spare_descriptors(binary, error) && check_suits_compiler(profgen, binary, error) &&
         binary_load(binary, error);
}

bool profgen_add_binary(Profgen *profgen, const char *path, const char *debug_path, Error *error) {
  Binary binary;
  bool loaded = binary_open(&binary, path, debug_path, error) && load(profgen, &binary, error);
  if (loaded && !profgen->unwinder.for_layout && !binary_has_probes(&binary) &&
      !binary_file_with(&binary, ".debug_info"))
    loaded = fail(error, "%s: it has neither probes nor debug information; build it with %s", path,
                  build_advice(profgen));
  if (loaded)
    take_binary(profgen, &binary);
  else
    binary_close(&binary);
  return loaded;
}

static bool open_seen(const Profgen *profgen, const SeenFile *file, Binary *binary, Error *error) {
  if (!profgen->open_file)
    return binary_open(binary, file->path.data, NULL, error);
  int descriptor = profgen->open_file(profgen->self, file->path, file->build_id);
  return binary_open_descriptor(binary, descriptor, file->path.data, error);
}

/* A library is taken only if it has probes. Those of the system often have debug information, and
 * are not what anybody is rebuilding. */
static void adopt(Profgen *profgen, SeenFile *file) {
  Binary binary;
  Error error;
  errno = 0;
  bool opened = open_seen(profgen, file, &binary, &error);
  if (!opened && (errno == EMFILE || errno == ENFILE))
    profgen_warn(profgen, "%s, so it is left out; see 'ulimit -n'", error.message);
  file->lacks_symbols = opened && !binary_file_with(&binary, ".symtab");
  if (opened && (binary_file_with(&binary, ".pseudo_probe") ||
                 (binary.is_program && binary_file_with(&binary, ".debug_info")))) {
    if (build_id_is_known(file->build_id) && !build_id_equal(binary.build_id, file->build_id))
      error_set(&error, "%s has been replaced since it was started", file->path.data);
    else if (load(profgen, &binary, &error))
      file->binary = take_binary(profgen, &binary);
    if (file->binary)
      return;
    file->is_stripped = file->lacks_symbols;
    profgen_warn(profgen, "%s", error.message);
  }
  binary_close(&binary);
}

SeenFile *profgen_identify(Profgen *profgen, Str path, BuildId build_id) {
  uint32_t known = profgen->binaries.seen.count;
  SeenFile *file = binaries_identify(&profgen->binaries, path, build_id);
  if (profgen->adopts_binaries && !profgen->is_raw && !file->binary &&
      profgen->binaries.seen.count > known)
    adopt(profgen, file);
  return file;
}

static bool has_only_points(const Profgen *profgen) {
  return !profgen->unwinder.branch_count && !profgen->quality.is_exact;
}

void profgen_catch_up(Profgen *profgen) {
  profgen->probes.keeps_stacks = profgen->quality.is_exact;
  probe_profile_attribute(&profgen->probes, &profgen->unwinder.with_probes,
                          has_only_points(profgen));
}

static void empty_steps(Profgen *profgen) {
  ProbeAttribution *probes = &profgen->probes;
  profgen_catch_up(profgen);
  probe_profile_forget_steps(probes);
  steps_free(&profgen->unwinder.with_probes);
}

static void limit_contexts(ProbeAttribution *probes) {
  if (probes->contexts.context_count <= MAX_CONTEXTS && probes->visits.count <= MAX_STEPS)
    return;
  uint64_t threshold = profile_threshold_for(&probes->profile, MAX_CONTEXTS / 2);
  useful_contexts_fold_below(&probes->profile, threshold);
  probe_profile_add_zeros(probes);
  if (!threshold)
    return;
  profile_reshape(&probes->profile, (Shape){LAYOUT_CONTEXT, 0, {0}}); /* to free their memory */
  probes->contexts.context_count = MAX_CONTEXTS / 2;
}

void profgen_empty_steps(Profgen *profgen) {
  empty_steps(profgen);
  limit_contexts(&profgen->probes);
}

void profgen_add_sample(Profgen *profgen, const Sample *sample) {
  if (profgen->observer.observe)
    profgen->observer.observe(profgen->observer.self, sample);
  unwinder_add_sample(&profgen->unwinder, sample);
  const Steps *steps = &profgen->unwinder.with_probes;
  if (steps->steps.count + steps->stacks.count > MAX_STEPS)
    profgen_empty_steps(profgen);
}

void profgen_forget_samples(Profgen *profgen) {
  steps_free(&profgen->unwinder.without_probes);
  profgen->unwinder.branch_count = profgen->unwinder.bogus_count = 0;
}

static bool is_flow_sensitive(const Profgen *profgen, bool probes) {
  for (uint32_t i = 0; i < profgen->binaries.all.count; i++) {
    const Binary *binary = profgen->binaries.all.items[i];
    if (binary->is_flow_sensitive && binary_has_probes(binary) == probes)
      return true;
  }
  return false;
}

static void summarize_in_units(const Profgen *profgen, Profile *profile) {
  if (profgen->unit > 1)
    profile_divide(profile, profgen->unit);
  profile_summarize(profile);
}

static void finish_probes(Profgen *profgen, Profile *profile) {
  ProbeAttribution *probes = &profgen->probes;
  bool flow_sensitive = is_flow_sensitive(profgen, true);
  probe_profile_settle_guards(probes);
  if (!flow_sensitive) {
    profile_summarize(&probes->profile);
    useful_contexts_keep(&probes->profile, profgen->quality.is_exact);
  }
  probe_profile_add_zeros(probes);
  call_sizes_trim(&probes->profile);
  *profile = probes->profile;
  probes->profile = (Profile){0};
  profile->kind.flow_sensitive = flow_sensitive;
  if (flow_sensitive)
    profile_reshape(profile, (Shape){LAYOUT_NESTED, 0, {0}});
  summarize_in_units(profgen, profile);
  branch_sites_trim(profile);
  body_names_settle(&profgen->body_names, profile);
  double undescribed = (double)probes->undescribed / (profgen->unit > 1 ? profgen->unit : 1);
  if (probes->undescribed)
    profgen_warn(profgen,
                 "%.1f%% of the samples were left out: their functions have no probe "
                 "descriptor, or share a name with another; compile each source under a "
                 "path of its own, with unique names for static functions",
                 100 * undescribed / (undescribed + (double)profile->summary.total_count));
}

static bool finish_lines(Profgen *profgen, Profile *profile, Error *error) {
  LineAttribution lines = {0};
  bool done = true;
  for (uint32_t number = 1; done && number <= profgen->binaries.all.count; number++)
    if (!binary_has_probes(binaries_get(&profgen->binaries, number)))
      done = line_profile_attribute(&lines, &profgen->binaries, number,
                                    &profgen->unwinder.without_probes, has_only_points(profgen),
                                    error);
  *profile = lines.profile;
  profile->kind.flow_sensitive = is_flow_sensitive(profgen, false);
  summarize_in_units(profgen, profile);
  if (done && lines.unlocated && !lines.located)
    return fail(error, "%s: its debug information does not describe the functions that ran; %s",
                lines.path, lines.advice);
  if (done && lines.unlocated > lines.located / 100)
    profgen_warn(profgen,
                 "%.0f%% of the samples were left out: debug information does not "
                 "describe their functions; %s",
                 100 * (double)lines.unlocated / ((double)lines.unlocated + (double)lines.located),
                 lines.advice);
  return done;
}

void profgen_warn_of_bogus_branches(Profgen *profgen) {
  const Unwinder *unwinder = &profgen->unwinder;
  if (unwinder->bogus_count)
    profgen_warn(profgen,
                 "%" PRIu64 " of %" PRIu64
                 " branch entries do not fit the code, and were left out%s",
                 unwinder->bogus_count, unwinder->branch_count,
                 unwinder->bogus_count > unwinder->branch_count / 5
                     ? "; is this the binary that was recorded?"
                     : "");
}

void profgen_judge(Profgen *profgen, Profile *profile) {
  profgen->quality.branches = count_max(profgen->quality.branches, profgen->unwinder.branch_count);
  profile->quality = quality_to_store(profgen->quality);
  profgen_warn_of_bogus_branches(profgen);
  if (has_only_points(profgen))
    profgen_warn(profgen,
                 "the recording has no branches, only instruction pointers, so the profile "
                 "is coarser; 'afdo record' gives a finer one");
  QualityVerdict verdict = profile_judge(profile);
  if (verdict.lost_share > 0)
    profgen_warn(profgen, "the samples of %.0f%% of the CPU time were lost",
                 100 * verdict.lost_share);
  if (verdict.shortfall > 1)
    profgen_warn(profgen,
                 "there are too few samples for a reliable profile; record a run about %" PRIu64
                 " times as long, or merge that many",
                 verdict.shortfall);
}

bool profgen_fail_without_samples(Profgen *profgen, Error *error) {
  Binaries *binaries = &profgen->binaries;
  const char *seen = binaries_list_seen(binaries);
  profgen->is_empty = true;
  if (!seen)
    return fail(error, "the recording has no samples");
  if (!binaries->all.count)
    return fail(error, "no sample is in a program with %s; build it with %s. The samples are in %s",
                profgen->for_gcc ? "debug information and no probes"
                                 : "probes or debug information",
                build_advice(profgen), seen);
  const Binary *first = binaries_get(binaries, 1);
  return fail(error, "no sample is in the code of %s%s. The samples are in %s",
              build_id_describe(&binaries->arena, str_from(first->path), first->build_id),
              binaries->all.count > 1 ? " or the other binaries" : "", seen);
}

bool profgen_make_profile(Profgen *profgen, Profile *profile, Error *error) {
  empty_steps(profgen);
  if (profgen->probes.profile.roots.count)
    finish_probes(profgen, profile);
  else if (profgen->probes.undescribed)
    return fail(error,
                "%s: the functions that ran have no probe descriptors; .pseudo_probe_desc "
                "must be kept with .pseudo_probe",
                binaries_get(&profgen->binaries, 1)->path);
  else if (!finish_lines(profgen, profile, error))
    return false;
  symbol_list_add(&profgen->binaries, profile);
  return true;
}

bool profgen_finish(Profgen *profgen, Profile *profile, Error *error) {
  if (!profgen_make_profile(profgen, profile, error))
    return false;
  if (!profile->summary.total_count)
    return profgen_fail_without_samples(profgen, error);
  profgen_judge(profgen, profile);
  return true;
}
