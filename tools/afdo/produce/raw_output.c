#include "tools/afdo/produce/raw_output.h"

#include "support/count.h"
#include "support/file.h"
#include "tools/afdo/output/console.h"
#include "tools/profgen/raw/raw_format.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool raw_output_save(RawSamples *raw, uint64_t quantum, const char *path, Error *error) {
  Arena arena = {0};
  Buffer out = {.arena = &arena};
  raw_fold(raw, RAW_FILE_STEPS);
  raw_encode(raw, quantum, &out);
  bool is_standard = strcmp(path, "-") == 0;
  Str bytes = buffer_contents(&out);
  bool saved = is_standard ? file_write_descriptor(STDOUT_FILENO, "standard output", bytes, error)
                           : file_write(path, bytes, error);
  if (saved && !is_standard)
    fprintf(stderr, "afdo: wrote %s: raw samples, %zu kB\n", path, (bytes.length + 999) / 1000);
  arena_free(&arena);
  return saved;
}

static void warn_of_missing_ids(const RawSamples *raw) {
  for (uint32_t i = 0; i < raw->files.count; i++) {
    const RawFile *file = &raw->files.items[i];
    if (file->executions && !build_id_is_known(file->build_id))
      console_warn("%s has no build id, so 'afdo convert' cannot find it or check it, and it must "
                   "be named with --binary; link it with -Wl,--build-id",
                   file->path.data);
  }
}

bool raw_output_save_window(Profgen *profgen, const char *path, Error *error) {
  /* A count that is rounded to this part of one sighting is far more precise than sampling is. */
  enum { PARTS_OF_A_SIGHTING = 8 };
  RawSamples *raw = &profgen->raw;
  if (!raw->steps.steps.count) {
    const char *seen = binaries_list_seen(&profgen->binaries);
    return seen ? fail(error, "no sample is in the program's own code. The samples are in %s", seen)
                : fail(error, "the recording has no samples");
  }
  raw->windows = 1;
  raw->quality.cpu_ns = profgen->quality.cpu_ns;
  raw->quality.lost_ns = profgen->quality.lost_ns;
  raw->quality.is_exact = profgen->quality.is_exact;
  profgen->quality.branches = profgen->unwinder.branch_count + raw->quality.branches;
  uint64_t quantum = WEIGHT_SCALE;
  if (!raw->quality.is_exact) {
    raw_fold(raw, RAW_WINDOW_STEPS);
    quantum = count_max((uint64_t)(raw_unit(raw) / PARTS_OF_A_SIGHTING), 1);
  }
  bool saved = raw_output_save(raw, quantum, path, error);
  warn_of_missing_ids(raw);
  return saved;
}

static bool is_of_the_system(Str path) {
  static const char *const FOLDERS[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib"};
  for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
    if (str_starts_with(path, FOLDERS[i]))
      return true;
  return false;
}

/* Nearly every recording meets a stripped shell or tool, which is not what it is made for. */
static bool matters(const Profgen *profgen, const RawFile *file) {
  const RawSamples *raw = &profgen->raw;
  double branches = (double)file->executions / raw_unit(raw);
  double share = branches / (double)(raw->quality.branches + profgen->unwinder.branch_count);
  return is_of_the_system(file->path) ? share > 0.5 && !profgen->quality.is_exact : share > 0.05;
}

static const char *path_beside(Arena *arena, const char *path) {
  struct stat status;
  bool is_file = strcmp(path, "-") != 0 && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
  return arena_printf(arena, "%s.raw", is_file ? path : "default.afdo");
}

static const RawFile *find_busiest(Profgen *profgen, bool has_profile) {
  RawSamples *raw = &profgen->raw;
  raw_weigh_files(raw);
  const RawFile *busiest = NULL;
  for (uint32_t i = 0; i < raw->files.count; i++) {
    const RawFile *file = &raw->files.items[i];
    if (file->executions > (busiest ? busiest->executions : 0) &&
        (!has_profile || matters(profgen, file)))
      busiest = file;
  }
  return busiest;
}

/* A stripped tool of the system is not what the user has built. */
void raw_output_blame_stripping(Profgen *profgen, Error *error) {
  const RawFile *busiest = find_busiest(profgen, false);
  if (busiest && !profgen->binaries.all.count && !is_of_the_system(busiest->path) &&
      binaries_identify(&profgen->binaries, busiest->path, busiest->build_id)->lacks_symbols)
    error_set(error,
              "%s is stripped, so no profile can be made here; record it with --raw, and run "
              "'afdo convert' where its unstripped file is",
              busiest->path.data);
}

const char *raw_output_keep_stripped(Profgen *profgen, const char *profile_path, bool has_profile) {
  const RawFile *busiest = find_busiest(profgen, has_profile);
  if (!busiest)
    return NULL;
  const char *path = path_beside(&profgen->binaries.arena, profile_path);
  Error error;
  if (!raw_output_save_window(profgen, path, &error)) {
    console_warn("the samples of %s could not be kept: %s", busiest->path.data, error.message);
    return NULL;
  }
  console_warn("%s gave no profile, so its samples are kept in %s. If it was stripped, run 'afdo "
               "convert --binary UNSTRIPPED -o PROFILE %s'",
               busiest->path.data, path, path);
  return path;
}
