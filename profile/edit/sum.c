#include "profile/edit/sum.h"

#include "profile/analysis/copies.h"
#include "profile/formats/formats.h"
#include "profile/formats/reading.h"
#include "support/count.h"
#include "support/file.h"
#include "support/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

typedef struct Adder {
  Sum *sum;
  const Origins *inputs;
  SumOptions options;
  Builder *builders[2];
  uint64_t total_bytes;
  pthread_mutex_t lock; /* for all below */
  ProfileKind kinds[2];
  QualitySum qualities[2];
  bool has_plain_nested;
  size_t model; /* an input that has been read, or SIZE_MAX */
  ProfileKind model_kind;
  atomic_size_t failed; /* the first input to fail, or SIZE_MAX */
  Error *error;
} Adder;

/* What a file says of itself. The quality is before its weight. */
typedef struct Facts {
  ProfileKind kind;
  Quality quality;
} Facts;

static bool stream_file(const Adder *adder, Origin input, Facts *facts, Error *error) {
  InputFile file;
  if (!file_open(&file, input.path, error))
    return false;
  /* A file that is most of the work would keep one thread busy long after the others. */
  uint64_t threads = adder->options.threads;
  uint64_t share = count_scale(threads, file.bytes.length, count_max(adder->total_bytes, 1));
  Arena scratch = {0};
  Reading reading = {.origin = input,
                     .builders = {adder->builders[0], adder->builders[1]},
                     .threads = (unsigned)count_min(share + 1, threads),
                     .is_mapped = file.mapped,
                     .arena = &scratch};
  bool read = reading_run(&reading, file.bytes, error);
  *facts = (Facts){reading.kind, reading.quality};
  arena_free(&scratch);
  file_close(&file);
  return read;
}

static const char *describe(ProfileKind kind) {
  if (kind.layout == LAYOUT_CONTEXT)
    return kind.probes ? "probe-based context" : "line-based context";
  return kind.probes ? "probe-based nested or flat" : "line-based nested or flat";
}

static bool check_kinds(const Adder *adder, const char *first, ProfileKind first_kind,
                        const char *path, ProfileKind kind, Error *error) {
  if (kind.probes != first_kind.probes ||
      (kind.layout != first_kind.layout && !adder->options.mixes_layouts))
    return fail(error, "%s: a %s profile cannot be merged with the %s profile %s; %s", path,
                describe(kind), describe(first_kind), first,
                kind.probes != first_kind.probes ? "probes and lines have nothing in common"
                                                 : "choose one layout with --layout");
  if (kind.flow_sensitive != first_kind.flow_sensitive)
    return fail(error, "%s cannot be merged with %s: only one has flow-sensitive discriminators",
                path, first);
  return true;
}

static bool add_kind(Adder *adder, size_t index, ProfileKind kind, Error *error) {
  ProfileKind *sum = &adder->kinds[kind.layout];
  sum->probes = kind.probes;
  sum->flow_sensitive = kind.flow_sensitive;
  sum->preinlined |= kind.preinlined;
  sum->partial |= kind.partial;
  sum->unique_names |= kind.unique_names;
  sum->gcov_version = count_max(sum->gcov_version, kind.gcov_version);
  adder->has_plain_nested |= kind.layout == LAYOUT_NESTED && !kind.preinlined;
  adder->sum->mixes_preinlined = adder->has_plain_nested && adder->kinds[LAYOUT_NESTED].preinlined;
  if (adder->model == SIZE_MAX) {
    adder->model = index;
    adder->model_kind = kind;
  }
  const char *path = adder->inputs->items[index].path;
  const char *model = adder->inputs->items[adder->model].path;
  return index > adder->model ? check_kinds(adder, model, adder->model_kind, path, kind, error)
                              : check_kinds(adder, path, kind, model, adder->model_kind, error);
}

typedef enum Outcome { ADDED, UNREADABLE, REFUSED } Outcome;

static bool scale_by_time(Origin *input, Quality *quality, Error *error) {
  uint64_t scale = quality_time_scale(*quality);
  if (!scale)
    return fail(error, "it does not say its CPU time, which --by-time needs; %s",
                quality->is_exact ? "an exact recording keeps none"
                                  : "only a profile sampled by 'afdo record' does");
  input->weight = count_multiply(input->weight, scale);
  *quality = quality_scaled(*quality, scale);
  return true;
}

static Outcome add_whole_file(const Adder *adder, Origin input, Facts *facts, Error *error) {
  Profile profile = {0};
  Outcome outcome = UNREADABLE;
  if (profile_read(&profile, input.path, NULL, error)) {
    if (adder->options.removes_copies)
      profile_remove_copies(&profile);
    if (adder->options.versions)
      versions_settle(adder->options.versions, &profile);
    *facts = (Facts){profile.kind, profile.quality};
    bool added = (!adder->options.by_time || scale_by_time(&input, &facts->quality, error)) &&
                 builder_add_profile(adder->builders[profile.kind.layout], &profile, input, error);
    outcome = added ? ADDED : REFUSED;
    if (outcome == REFUSED)
      error_prefix(error, "%s", input.path);
  }
  profile_free(&profile);
  return outcome;
}

static void add_file(void *self, size_t index) {
  Adder *adder = self;
  if (adder->failed < index)
    return;
  Origin input = adder->inputs->items[index];
  Facts facts = {0};
  Error error;
  Outcome outcome;
  if (adder->options.versions || adder->options.skips_unreadable || adder->options.removes_copies ||
      adder->options.by_time)
    outcome = add_whole_file(adder, input, &facts, &error);
  else
    outcome = stream_file(adder, input, &facts, &error) ? ADDED : REFUSED;

  pthread_mutex_lock(&adder->lock);
  if (outcome == ADDED)
    quality_add(&adder->qualities[facts.kind.layout],
                quality_weighted(facts.quality, input.weight));
  if (outcome == UNREADABLE && adder->options.skips_unreadable) {
    adder->sum->skipped[index] = arena_printf(&adder->sum->arena, "%s", error.message);
  } else if ((outcome != ADDED || !add_kind(adder, index, facts.kind, &error)) &&
             index < adder->failed) {
    adder->failed = index;
    *adder->error = error;
  }
  pthread_mutex_unlock(&adder->lock);
}

bool sum_files(Sum *sum, const Origins *inputs, SumOptions options, Error *error) {
  Adder adder = {.sum = sum,
                 .inputs = inputs,
                 .options = options,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .model = SIZE_MAX,
                 .failed = SIZE_MAX,
                 .error = error};
  sum->skipped = NEW_ARRAY(&sum->arena, const char *, inputs->count);
  for (uint32_t i = 0; i < inputs->count; i++) {
    struct stat status;
    if (stat(inputs->items[i].path, &status) == 0)
      adder.total_bytes += (uint64_t)status.st_size;
  }
  for (Layout layout = 0; layout < COUNT_OF(adder.builders); layout++) {
    adder.builders[layout] = builder_start(&sum->by_layout[layout], options.threads);
    adder.kinds[layout].layout = layout;
  }
  parallel_for(options.threads, inputs->count, add_file, &adder);
  for (Layout layout = 0; layout < COUNT_OF(adder.builders); layout++) {
    sum->has_two_versions |= builder_met_two_versions(adder.builders[layout]);
    sum->mixes_copies |= builder_met_mixed_copies(adder.builders[layout]);
    builder_finish(adder.builders[layout], adder.kinds[layout]);
    sum->by_layout[layout].quality = adder.qualities[layout].total;
  }
  return adder.failed == SIZE_MAX;
}

void sum_free(Sum *sum) {
  for (size_t i = 0; i < COUNT_OF(sum->by_layout); i++)
    profile_free(&sum->by_layout[i]);
  arena_free(&sum->arena);
}

typedef struct Poll {
  Versions *versions;
  const Origins *inputs;
  bool by_time;
  pthread_mutex_t lock;
} Poll;

static void count_versions(void *self, size_t index) {
  Poll *poll = self;
  Origin input = poll->inputs->items[index];
  Profile profile = {0};
  Error ignored;
  if (profile_read(&profile, input.path, NULL, &ignored) &&
      (!poll->by_time || scale_by_time(&input, &profile.quality, &ignored))) {
    pthread_mutex_lock(&poll->lock);
    versions_add(poll->versions, &profile, input.weight, false);
    pthread_mutex_unlock(&poll->lock);
  }
  profile_free(&profile);
}

void sum_versions(Versions *versions, const Origins *inputs, unsigned threads, bool by_time) {
  Poll poll = {versions, inputs, by_time, PTHREAD_MUTEX_INITIALIZER};
  parallel_for(threads, inputs->count, count_versions, &poll);
}

bool profile_add(Profile *profile, const Profile *other, Error *error) {
  Profile sum = {0};
  Builder *builder = builder_start(&sum, 1);
  Origin origin = {"", 1};
  bool added = builder_add_profile(builder, profile, origin, error) &&
               builder_add_profile(builder, other, origin, error);
  ProfileKind kind = profile->kind;
  kind.preinlined |= other->kind.preinlined;
  kind.partial |= other->kind.partial;
  kind.unique_names |= other->kind.unique_names;
  builder_finish(builder, kind);
  QualitySum quality = {profile->quality, profile->roots.count > 0};
  if (other->roots.count)
    quality_add(&quality, other->quality);
  sum.quality = quality.total;
  profile_free(profile);
  *profile = sum;
  return added;
}
