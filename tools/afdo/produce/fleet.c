#include "tools/afdo/produce/fleet.h"

#include "support/count.h"
#include "support/file.h"
#include "tools/afdo/output/console.h"
#include "tools/afdo/produce/inputs.h"
#include "tools/afdo/produce/raw_output.h"
#include "tools/afdo/produce/releases.h"
#include "tools/profgen/binary/binary_index.h"
#include "tools/profgen/raw/raw_format.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_raw_file(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  char magic[sizeof RAW_MAGIC - 1];
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  ssize_t length = pread(descriptor, magic, sizeof magic, 0);
  close(descriptor);
  return length > 0 && memcmp(magic, RAW_MAGIC, (size_t)length) == 0;
}

bool fleet_is_asked_for(const Generation *generation, char **recordings) {
  for (int i = 0; recordings[i]; i++)
    if (is_folder(recordings[i]) || is_raw_file(console_input_path(recordings[i])))
      return true;
  return generation->raw || generation->folders.count;
}

/* A file that --binary names. */
typedef struct Named {
  BinaryPath paths;
  BuildId id;
  unsigned machine;
} Named;

typedef struct Window {
  const char *path;
  uint64_t digest;
  InputFile *kept; /* what a pipe held, as that cannot be read again */
} Window;

/* A binary that windows mention. */
typedef struct Lookup {
  Release release;
  const char *problem; /* why it cannot be used, or NULL */
  bool is_reported;
} Lookup;

typedef struct Fleet {
  const Generation *generation;
  Arena arena;
  BinaryIndex index;
  VEC(Named) named;
  Map lookups; /* by raw_file_key() */
  VEC(Window) windows;
  uint32_t file_count, used_count;
  RawSamples sum;
} Fleet;

/* --- Binaries --- */

static bool add_named(Fleet *fleet, BinaryPath paths, Error *error) {
  if (is_folder(paths.path))
    return binary_index_add_folder(&fleet->index, paths.path, error);
  Binary binary;
  bool opened = binary_open(&binary, paths.path, paths.debug_path, error);
  if (opened) {
    vec_push(&fleet->arena, &fleet->named, (Named){paths, binary.build_id, binary.machine});
    binary_index_add_file(&fleet->index, paths.path);
    if (paths.debug_path)
      binary_index_add_file(&fleet->index, paths.debug_path);
  }
  binary_close(&binary);
  return opened;
}

static bool index_binaries(Fleet *fleet, Error *error) {
  const Generation *generation = fleet->generation;
  for (uint32_t i = 0; i < generation->binaries.count; i++)
    if (!add_named(fleet, generation->binaries.items[i], error))
      return false;
  for (uint32_t i = 0; i < generation->folders.count; i++)
    if (!binary_index_add_folder(&fleet->index, generation->folders.items[i], error))
      return false;
  return true;
}

/* Without a build id, the user's word is all that there is: the same name, or the only binary. */
static bool is_meant(const Fleet *fleet, const Named *named, const RawFile *file) {
  return build_id_equal(named->id, file->build_id) &&
         (build_id_is_known(named->id) || (fleet->named.count == 1 && file->is_program) ||
          str_equal(raw_file_name(str_from(named->paths.path)), raw_file_name(file->path)));
}

static const char *describe_misfit(Fleet *fleet, const RawFile *file, const char *path,
                                   unsigned machine) {
  return arena_printf(&fleet->arena, "it ran on %s, and %s is for %s",
                      binary_machine_name(file->machine), path, binary_machine_name(machine));
}

static bool names_only_other_machines(const Fleet *fleet, const RawFile *file) {
  for (uint32_t i = 0; i < fleet->named.count; i++)
    if (fleet->named.items[i].machine == file->machine)
      return false;
  return fleet->named.count;
}

static const char *check_usable(Fleet *fleet, Release *release, const RawFile *file) {
  Binary binary;
  Error error;
  const char *path = release->paths.path;
  bool usable = binary_open(&binary, path, release->paths.debug_path, &error);
  release->has_probes = usable && binary_file_with(&binary, ".pseudo_probe");
  if (usable && binary.machine != file->machine)
    usable = fail(&error, "%s", describe_misfit(fleet, file, path, binary.machine));
  else if (usable && !binary_file_with(&binary, ".symtab"))
    usable = fail(&error, "%s has been stripped, and no debug file for it was found", path);
  else if (usable && !release->has_probes &&
           !((binary.is_program || release->is_named) && binary_file_with(&binary, ".debug_info")))
    usable = fail(&error, "%s has no probes", path);
  binary_close(&binary);
  return usable ? NULL : arena_printf(&fleet->arena, "%s", error.message);
}

static const char *find_release(Fleet *fleet, Release *release, const RawFile *file) {
  release->paths = binary_index_find(&fleet->index, file->build_id);
  bool has_id = build_id_is_known(file->build_id);
  for (uint32_t i = 0; i < fleet->named.count; i++) {
    if (!is_meant(fleet, &fleet->named.items[i], file))
      continue;
    release->is_named = true;
    if (!has_id)
      release->paths = fleet->named.items[i].paths;
  }
  if (release->paths.path && !has_id)
    console_warn("%s has no build id, so be sure that it is the binary that was recorded",
                 release->paths.path);
  if (release->paths.path)
    return check_usable(fleet, release, file);
  if (release->paths.debug_path)
    return arena_printf(&fleet->arena,
                        "only its debug file %s was found, and the code is needed too",
                        release->paths.debug_path);
  if (names_only_other_machines(fleet, file))
    return describe_misfit(fleet, file, fleet->named.items[0].paths.path,
                           fleet->named.items[0].machine);
  return has_id ? "it was not found" : "it has no build id, so name it with --binary";
}

static Lookup *look_up(Fleet *fleet, const RawFile *file) {
  MapValue *slot = map_slot(&fleet->arena, &fleet->lookups, raw_file_key(file));
  if (slot->pointer)
    return slot->pointer;
  Lookup *lookup = slot->pointer = NEW(&fleet->arena, Lookup);
  if (!fleet->generation->raw)
    lookup->problem = find_release(fleet, &lookup->release, file);
  return lookup;
}

/* --- Windows --- */

static int compare_windows(const void *a, const void *b) {
  const Window *x = a, *y = b;
  return x->digest != y->digest ? ORDER(x->digest, y->digest) : strcmp(x->path, y->path);
}

/* Folding depends on the order of the sum, so that is set by the files' contents. */
static bool list_windows(Fleet *fleet, char **recordings, Error *error) {
  Inputs inputs = {.arena = &fleet->arena, .output = fleet->generation->output};
  for (int i = 0; recordings[i]; i++)
    if (!inputs_add(&inputs, (Origin){recordings[i], 1}, error))
      return false;
  fleet->file_count = inputs.files.count;
  for (uint32_t i = 0; i < inputs.files.count; i++) {
    Window window = {.path = inputs.files.items[i].path};
    InputFile *file = NEW(&fleet->arena, InputFile);
    if (!file_open(file, window.path, error)) {
      console_warn("left out %s", error->message);
      continue;
    }
    window.digest = file_digest(file->bytes);
    if (file->mapped)
      file_close(file);
    else
      window.kept = file;
    vec_push(&fleet->arena, &fleet->windows, window);
  }
  vec_sort(&fleet->windows, compare_windows);
  return true;
}

/* Fails if no binary is of use. Warns once of each missing program with a tenth of a window. */
static bool choose_files(Fleet *fleet, const char *path, RawSamples *head, bool *wanted,
                         Error *error) {
  const RawFile *missed = NULL;
  bool has_any = false;
  for (uint32_t i = 0; i < head->files.count; i++) {
    const RawFile *file = &head->files.items[i];
    wanted[i] = !look_up(fleet, file)->problem;
    has_any |= wanted[i];
    if (!wanted[i] &&
        (!missed || file->is_program > missed->is_program ||
         (file->is_program == missed->is_program && file->executions > missed->executions)))
      missed = file;
  }
  if (!missed)
    return has_any || fail(error, "it has no samples");
  Lookup *lookup = look_up(fleet, missed);
  const char *name = build_id_describe(&head->arena, missed->path, missed->build_id);
  if (!has_any)
    return fail(error, "its samples are in %s: %s", name, lookup->problem);
  if (missed->is_program && missed->executions > head->executions / 10 && !lookup->is_reported) {
    lookup->is_reported = true;
    console_warn("left out the samples of %s, in %s and any other window: %s", name, path,
                 lookup->problem);
  }
  return true;
}

static bool add_bytes(Fleet *fleet, const char *path, Str bytes, Error *error) {
  RawReading reading = {0};
  bool added = raw_read_head(bytes, &reading, error);
  bool *wanted = NEW_ARRAY(&reading.head.arena, bool, reading.head.files.count);
  added = added && choose_files(fleet, path, &reading.head, wanted, error) &&
          raw_read_into(&reading, wanted, &fleet->sum, error);
  raw_free(&reading.head);
  return added || fail_within(error, "%s", path);
}

static bool add_windows(Fleet *fleet, Error *error) {
  for (uint32_t i = 0; i < fleet->windows.count; i++) {
    Window window = fleet->windows.items[i];
    InputFile opened, *file = window.kept ? window.kept : &opened;
    bool is_open = window.kept || file_open(file, window.path, error);
    if (is_open && add_bytes(fleet, window.path, file->bytes, error))
      fleet->used_count++;
    else
      console_warn("left out %s", error->message);
    if (is_open)
      file_close(file);
  }
  if (!fleet->used_count)
    return fail(error, "none of the recordings could be used");
  fprintf(stderr, "afdo: added up %" PRIu32 " of %" PRIu32 " files: %" PRIu64 " window%s",
          fleet->used_count, fleet->file_count, fleet->sum.windows,
          fleet->sum.windows == 1 ? "" : "s");
  if (fleet->sum.quality.cpu_ns)
    fprintf(stderr, ", with %.1f s of CPU time", (double)fleet->sum.quality.cpu_ns / 1e9);
  fputc('\n', stderr);
  return true;
}

static bool write_profile(Fleet *fleet, Error *error) {
  const Generation *generation = fleet->generation;
  Releases releases = {0};
  raw_weigh_files(&fleet->sum);
  for (uint32_t i = 0; i < fleet->sum.files.count; i++) {
    Release release = look_up(fleet, &fleet->sum.files.items[i])->release;
    release.file = &fleet->sum.files.items[i];
    vec_push(&fleet->arena, &releases, release);
  }
  Profile profile = {0};
  bool done = releases_attribute(&releases, &fleet->sum, generation->write.format == FORMAT_GCOV,
                                 &profile, error) &&
              console_save_profile(&profile, generation->output, generation->write, error);
  if (done)
    generation_announce(generation, &profile, generation->output);
  profile_free(&profile);
  return done;
}

bool fleet_convert(const Generation *generation, char **recordings, Error *error) {
  Fleet fleet = {.generation = generation};
  bool done = console_check_output(generation->output, error) && index_binaries(&fleet, error) &&
              list_windows(&fleet, recordings, error) && add_windows(&fleet, error) &&
              (generation->raw ? raw_output_save(&fleet.sum, 1, generation->output, error)
                               : write_profile(&fleet, error));
  raw_free(&fleet.sum);
  arena_free(&fleet.index.arena);
  arena_free(&fleet.arena);
  return done;
}
