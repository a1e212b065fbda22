/* Makes a build tool compile again, though no source has changed and nothing is deleted.
 *
 * Make, Ninja and dub compare the times of files. So to them, what a compiler or a linker made
 * before this build seems older than any source. Cargo compares sources with its own list of them,
 * which therefore seems to be missing. Every other program sees the truth. */
#include "tools/wrapper/intercept/intercept.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef enum Viewer { SEES_TRUTH, SEES_OLD_PRODUCTS, SEES_NO_LISTS } Viewer;

static Viewer viewer;
static time_t since;

static bool is_one_of(const char *word, const char *const *words) {
  while (*words && strcmp(word, *words) != 0)
    words++;
  return *words;
}

__attribute__((constructor)) static void find_viewer(void) {
  static const char *const BY_TIMES[] = {"make", "gmake", "ninja", "ninja-build",
                                         "samu", "dub",   NULL};
  bool is_cargo = strcmp(program_invocation_short_name, "cargo") == 0;
  if (!is_cargo && !is_one_of(program_invocation_short_name, BY_TIMES))
    return;
  const char *seconds = getenv(SINCE_VARIABLE);
  since = seconds ? strtoll(seconds, NULL, 10) : 0;
  viewer = is_cargo ? SEES_NO_LISTS : SEES_OLD_PRODUCTS;
}

static bool is_elf(const char *path) {
  char magic[4];
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool is_it = read(file, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", 4) == 0;
  close(file);
  return is_it;
}

static bool is_product(const char *path, mode_t mode) {
  static const char *const ENDINGS[] = {".o", ".lo", ".obj", ".a", ".gch", ".pch", ".pcm", NULL};
  const char *ending = strrchr(path, '.');
  return S_ISREG(mode) &&
         ((ending && is_one_of(ending, ENDINGS)) || ((mode & S_IXUSR) && is_elf(path)));
}

static bool is_hidden(const char *path, time_t modified) {
  bool hides = viewer == SEES_NO_LISTS && modified < since && strstr(path, "fingerprint/") &&
               strncmp(tool_name(path), "dep-", strlen("dep-")) == 0;
  if (hides)
    errno = ENOENT;
  return hides;
}

/* On the 64-bit systems that afdo runs on, stat and stat64 are one structure. */
static int look_at(const char *path, struct stat *status) {
  if (fstatat(AT_FDCWD, path, status, 0) != 0 || is_hidden(path, status->st_mtime))
    return -1;
  if (viewer == SEES_OLD_PRODUCTS && status->st_mtime < since && is_product(path, status->st_mode))
    status->st_mtim = (struct timespec){.tv_sec = 1}; /* 0 would mean a missing file */
  return 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,*-reserved-identifier,cert-dcl*)

EXPORTED int stat(const char *path, struct stat *status) {
  return look_at(path, status);
}

EXPORTED int stat64(const char *path, struct stat64 *status) {
  return look_at(path, (struct stat *)status);
}

/* Programs that were built before glibc 2.33 call these two. */
// NOLINTBEGIN(misc-use-internal-linkage)
int __xstat(int version, const char *path, struct stat *status);
int __xstat64(int version, const char *path, struct stat *status);
// NOLINTEND(misc-use-internal-linkage)

EXPORTED int __xstat(int version, const char *path, struct stat *status) {
  (void)version;
  return look_at(path, status);
}

EXPORTED int __xstat64(int version, const char *path, struct stat *status) {
  (void)version;
  return look_at(path, status);
}

/* Rust's library calls this one. */
EXPORTED int statx(int folder, const char *path, int flags, unsigned mask, struct statx *status) {
  if (syscall(SYS_statx, folder, path, flags, mask, status) != 0)
    return -1;
  return viewer == SEES_NO_LISTS && *path && is_hidden(path, status->stx_mtime.tv_sec) ? -1 : 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,*-reserved-identifier,cert-dcl*)
