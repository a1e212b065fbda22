#include "support/file.h"

#include "support/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static bool read_stream(InputFile *file, int descriptor, const char *path, Error *error) {
  enum { STEP = 1 << 16 };
  Buffer buffer = {.arena = &file->copy};
  for (;;) {
    ssize_t got = read(descriptor, buffer_room(&buffer, STEP), STEP);
    if (got == 0)
      break;
    if (got > 0)
      buffer.length += (size_t)got;
    else if (errno != EINTR)
      return fail_errno(error, path, "read");
  }
  file->bytes = buffer_contents(&buffer);
  return true;
}

static bool load(InputFile *file, int descriptor, const char *path, Error *error) {
  struct stat status;
  if (fstat(descriptor, &status) != 0)
    return fail_errno(error, path, "read");
  /* Reading a terminal or /dev/zero would never end. */
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
    return fail(error, "%s: cannot read: it is a device, not a file", path);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping != MAP_FAILED) {
      file->bytes = (Str){mapping, (size_t)status.st_size};
      file->mapped = true;
      return true;
    }
  }
  return read_stream(file, descriptor, path, error);
}

bool file_open_descriptor(InputFile *file, int descriptor, const char *path, Error *error) {
  *file = (InputFile){0};
  bool loaded = load(file, descriptor, path, error);
  if (!loaded)
    file_close(file);
  return loaded;
}

bool file_open(InputFile *file, const char *path, Error *error) {
  *file = (InputFile){0};
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, path, "open");
  bool loaded = file_open_descriptor(file, descriptor, path, error);
  close(descriptor);
  return loaded;
}

void file_close(InputFile *file) {
  if (file->mapped)
    munmap((void *)file->bytes.data, file->bytes.length);
  arena_free(&file->copy);
  *file = (InputFile){0};
}

void file_release(Str part) {
  size_t into_page = (uintptr_t)part.data % (uintptr_t)sysconf(_SC_PAGESIZE);
  madvise((void *)(part.data - into_page), part.length + into_page, MADV_DONTNEED);
}

bool file_write_descriptor(int descriptor, const char *path, Str bytes, Error *error) {
  for (size_t done = 0; done < bytes.length;) {
    ssize_t wrote = write(descriptor, bytes.data + done, bytes.length - done);
    if (wrote >= 0)
      done += (size_t)wrote;
    else if (errno != EINTR)
      return fail_errno(error, path, "write");
  }
  return true;
}

typedef struct Handle {
  char path[sizeof "/proc/self/fd/-2147483648"];
} Handle;

/* Without privileges, this is the only way to give a file its first name. */
static Handle handle_of(int descriptor) {
  Handle handle;
  snprintf(handle.path, sizeof handle.path, "/proc/self/fd/%d", descriptor);
  return handle;
}

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash + 1 - path) : 0;
}

/* A file in the target's folder that vanishes with this process, however that ends. Returns -1
 * where there can be none, as on NFS. */
static int create_unnamed(const char *target) {
  char folder[PATH_MAX + 1];
  snprintf(folder, sizeof folder, "%.*s.", folder_length(target), target);
  return open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
}

/* Finds a free name beside the target, for the unnamed file or else for a new one. mkstemp would
 * ignore the umask, which a guest cannot read without changing it. */
static bool take_temporary_name(OutputFile *file) {
  enum { ATTEMPTS = 1000 };
  for (unsigned attempt = 0; attempt < ATTEMPTS; attempt++) {
    snprintf(file->temporary, sizeof file->temporary, "%.*safdo.tmp%ld-%u",
             folder_length(file->target), file->target, (long)gettid(), attempt);
    if (!file->is_unnamed)
      file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->is_unnamed ? linkat(AT_FDCWD, handle_of(file->descriptor).path, AT_FDCWD,
                                  file->temporary, AT_SYMLINK_FOLLOW) == 0
                         : file->descriptor >= 0)
      return true;
    if (errno != EEXIST)
      break;
  }
  *file->temporary = '\0';
  return false;
}

/* Naming it needs /proc and the right to make links, which a sandbox may withhold. */
static bool could_name_unnamed(const OutputFile *file) {
  OutputFile trial = *file;
  trial.is_unnamed = true;
  trial.descriptor = create_unnamed(trial.target);
  if (trial.descriptor < 0)
    return false;
  bool named = take_temporary_name(&trial);
  file_abandon(&trial);
  return named;
}

static void create_beside_target(OutputFile *file) {
  file->is_unnamed = could_name_unnamed(file);
  if (file->is_unnamed)
    file->descriptor = create_unnamed(file->target);
  else
    take_temporary_name(file);
}

/* Standard output or error, if that is open on this file; otherwise -1. */
static int stream_on(const struct stat *file) {
  struct stat stream;
  for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev &&
        stream.st_ino == file->st_ino)
      return descriptor;
  return -1;
}

/* A link itself is never replaced. It may be /dev/stdout, or lead to a file that has no name. */
bool file_create(OutputFile *file, const char *path, Error *error) {
  *file = (OutputFile){.path = path};
  struct stat old, own;
  bool exists = stat(path, &old) == 0;
  if (!exists && errno == ENAMETOOLONG)
    return fail_errno(error, path, "write");
  bool is_link = lstat(path, &own) == 0 && S_ISLNK(own.st_mode);
  bool has_name = exists && old.st_nlink && realpath(path, file->target);
  if (exists && old.st_nlink && !has_name && errno == ENOMEM)
    return fail_errno(error, path, "write");
  if (exists && !S_ISREG(old.st_mode)) {
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
  } else if (exists && is_link && stream_on(&old) >= 0) {
    file->descriptor = fcntl(stream_on(&old), F_DUPFD_CLOEXEC, 0);
  } else if (is_link && !has_name) {
    file->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  } else {
    if (!has_name)
      snprintf(file->target, sizeof file->target, "%s", path);
    create_beside_target(file);
    if (exists && file->descriptor >= 0)
      fchmod(file->descriptor, old.st_mode & 0777);
  }
  return file->descriptor >= 0 || fail_errno(error, path, "write");
}

void file_abandon(OutputFile *file) {
  close(file->descriptor);
  if (*file->temporary)
    unlink(file->temporary);
}

bool file_commit(OutputFile *file, Error *error) {
  if (file->is_unnamed && !take_temporary_name(file)) {
    fail_errno(error, file->path, "write");
    file_abandon(file);
    return false;
  }
  if (close(file->descriptor) == 0 &&
      (!*file->temporary || rename(file->temporary, file->target) == 0))
    return true;
  fail_errno(error, file->path, "write");
  if (*file->temporary)
    unlink(file->temporary);
  return false;
}

bool file_write(const char *path, Str bytes, Error *error) {
  OutputFile file;
  if (!file_create(&file, path, error))
    return false;
  if (file_write_descriptor(file.descriptor, path, bytes, error))
    return file_commit(&file, error);
  file_abandon(&file);
  return false;
}

uint64_t file_digest(Str bytes) {
  return XXH3_64bits(bytes.data, bytes.length);
}

const char *file_absolute(Arena *arena, const char *path) {
  char folder[PATH_MAX];
  if (*path == '/' || !getcwd(folder, sizeof folder))
    return path;
  return arena_printf(arena, strcmp(path, ".") == 0 ? "%s" : "%s/%s", folder, path);
}

char *file_temporary_pattern(Arena *arena) {
  const char *folder = getenv("TMPDIR");
  return arena_printf(arena, "%s/afdo-XXXXXX", folder && *folder ? folder : "/tmp");
}

bool file_make_folder(const char *path, Error *error) {
  char prefix[PATH_MAX];
  size_t length = strlen(path);
  if (length >= sizeof prefix)
    return fail(error, "%.80s...: cannot create the folder: the path is too long", path);
  for (size_t end = 1; end <= length; end++) {
    if (end < length && path[end] != '/')
      continue;
    memcpy(prefix, path, end);
    prefix[end] = '\0';
    if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
      return fail_errno(error, prefix, "create the folder");
  }
  return true;
}
