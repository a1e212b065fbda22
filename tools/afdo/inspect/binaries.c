#include "tools/afdo/inspect/binaries.h"

#include "tools/afdo/output/console.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool binaries_is_build(const char *path) {
  ElfFile file;
  Error ignored;
  bool is_elf = elf_file_open(&file, path, &ignored);
  elf_file_close(&file);
  return is_elf || is_folder(path);
}

const char *binaries_need(const Binaries *binaries) {
  return binaries->needs_probes ? "probes" : "debug information";
}

static bool is_new(Binaries *binaries, const Binary *binary) {
  struct stat status = {0};
  fstat(binary->file.descriptor, &status);
  uint64_t key = key_extend(status.st_dev, status.st_ino);
  return !map_slot(binaries->arena, &binaries->seen, key)->number++;
}

static void take(Binaries *binaries, Binary binary) {
  vec_push(binaries->arena, &binaries->list, binary);
  vec_push(binaries->arena, &binaries->taken, binary.path);
}

static bool load(const Binaries *binaries, Binary *binary, Error *error) {
  if (!binary_load(binary, error))
    return false;
  if (binaries->needs_probes)
    return binary_has_probes(binary) ||
           fail(error,
                "%s: it has no probes, and the profile is probe-based; build it with the flags of "
                "'afdo flags' and without probes=none, or name its unstripped file",
                binary->path);
  return binary_file_with(binary, ".debug_info") ||
         fail(error,
              "%s: it has no debug information, which a line-based profile needs; build it with "
              "-gline-tables-only, or name its --debug-file",
              binary->path);
}

static bool add_named(Binaries *binaries, BinaryPath named, Error *error) {
  Binary binary;
  bool added =
      binary_open(&binary, named.path, named.debug_path, error) && load(binaries, &binary, error);
  if (added && is_new(binaries, &binary))
    take(binaries, binary);
  else
    binary_close(&binary);
  return added;
}

static bool has_needed_sections(const Binaries *binaries, const Binary *binary) {
  return binary_file_with(binary, ".symtab") &&
         binary_file_with(binary, binaries->needs_probes ? ".pseudo_probe" : ".debug_info");
}

/* A file that cannot be used is no reason to stop, but it may be the one that the profile is of. */
static bool add_found(Binaries *binaries, const char *path, Error *error) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && errno != EACCES)
    return fail_errno(error, path, "open");
  if (descriptor >= 0 && !elf_file_is_linked(descriptor)) {
    close(descriptor);
    return true;
  }
  Binary binary;
  Error fault;
  bool opened = binary_open_descriptor(&binary, descriptor, path, &fault);
  bool is_debug_file = binary.file.elf && elf_file_omits_code(&binary.file);
  if (!opened && !is_debug_file)
    console_warn("%s", fault.message);
  if (opened && is_new(binaries, &binary)) {
    if (has_needed_sections(binaries, &binary)) {
      take(binaries, binary);
      return load(binaries, &binaries->list.items[binaries->list.count - 1], error);
    }
    vec_push(binaries->arena, &binaries->passed_over, arena_printf(binaries->arena, "%s", path));
  }
  binary_close(&binary);
  return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool walk(Binaries *binaries, FTS *tree, const char *folder, Error *error) {
  for (FTSENT *found; (errno = 0, found = fts_read(tree));) {
    if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR) {
      errno = found->fts_errno;
      if (errno != EACCES || !found->fts_level)
        return fail_errno(error, found->fts_path, "read");
      console_warn("%s: cannot read: %s", found->fts_path, strerror(errno));
    }
    if (found->fts_info == FTS_F && !add_found(binaries, found->fts_path, error))
      return false;
  }
  return !errno || fail_errno(error, folder, "read");
}

static bool add_folder(Binaries *binaries, const char *folder, Error *error) {
  FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, compare_names);
  if (!tree)
    return fail_errno(error, folder, "read");
  binaries->has_folder = true;
  bool walked = walk(binaries, tree, folder, error);
  fts_close(tree);
  return walked;
}

static bool add(Binaries *binaries, BinaryPath named, Error *error) {
  if (!is_folder(named.path))
    return add_named(binaries, named, error);
  if (named.debug_path)
    return fail(error, "%s: --debug-file is for one binary, and this is a folder", named.path);
  return add_folder(binaries, named.path, error);
}

/* Each binary stays open, and a build may have more of them than the usual limit of 1,024. */
static void allow_all_descriptors(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool binaries_open(Binaries *binaries, const BinaryPaths *named, Error *error) {
  allow_all_descriptors();
  for (uint32_t i = 0; i < named->count; i++)
    if (!add(binaries, named->items[i], error))
      return false;
  if (binaries->list.count)
    return true;
  const char *folder = named->items[0].path;
  const char *others = named->count > 1 ? " or in the other folders" : "";
  if (!binaries->passed_over.count)
    return fail(error, "%s: there is no program or library here%s", folder, others);
  return fail(error,
              "%s: no program or library here%s has symbols and %s, which the profile needs; build "
              "them with %s, and do not strip them",
              folder, others, binaries_need(binaries),
              binaries->needs_probes ? "the flags of 'afdo flags'" : "-gline-tables-only");
}

void binaries_close(Binaries *binaries) {
  while (binaries->list.count)
    binary_close(&binaries->list.items[--binaries->list.count]);
}
