#include "tools/record/vantage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PATH_BYTES = 64 };

/* Ours, while we have those of a process. */
static gid_t own_groups[NGROUPS_MAX];
static int own_group_count;

Vantage vantage_of(const Member *member) {
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "/proc/%d/root", member ? member->thread : getpid());
  int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  return (Vantage){member ? member->standing : (Standing){.user = geteuid(), .group = getegid()},
                   root >= 0 ? root : open("/", O_PATH | O_DIRECTORY | O_CLOEXEC)};
}

void vantage_close(const Vantage *vantage) {
  close(vantage->root);
}

void vantage_assume(const Vantage *vantage) {
  if (vantage->standing.user == geteuid())
    return;
  own_group_count = getgroups(NGROUPS_MAX, own_groups);
  /* The C library's function would change all threads, which the two below do not. */
  syscall(SYS_setgroups, vantage->standing.group_count, vantage->standing.groups);
  setfsgid(vantage->standing.group);
  setfsuid(vantage->standing.user);
}

/* The change has closed our folder in /proc, through which a command's processes reach us. */
void vantage_resume(const Vantage *vantage) {
  if (vantage->standing.user == geteuid())
    return;
  int cause = errno;
  setfsuid(geteuid());
  setfsgid(getegid());
  syscall(SYS_setgroups, own_group_count, own_groups);
  prctl(PR_SET_DUMPABLE, 1);
  errno = cause;
}

static bool is_our_root(int root) {
  struct stat theirs, ours;
  return fstat(root, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
         theirs.st_ino == ours.st_ino;
}

/* Linux has had openat2 since 5.6, and some containers refuse it. */
static int locate(const Vantage *vantage, const char *path, int flags) {
  struct open_how how = {.flags = (unsigned)(flags | O_PATH | O_CLOEXEC),
                         .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  int found = (int)syscall(SYS_openat2, vantage->root, path, &how, sizeof how);
  if (found < 0 && (errno == ENOSYS || errno == EPERM) && is_our_root(vantage->root))
    found = open(path, (int)how.flags);
  return found;
}

int vantage_open_folder(const Vantage *vantage, const char *path) {
  vantage_assume(vantage);
  int folder = locate(vantage, path, O_DIRECTORY);
  vantage_resume(vantage);
  return folder;
}

/* Merely to open a device or a pipe can do something. */
int vantage_reopen(int place) {
  if (place < 0)
    return -1;
  int file = -1;
  struct stat status;
  errno = EINVAL;
  if (fstat(place, &status) == 0 && S_ISREG(status.st_mode)) {
    char again[PATH_BYTES];
    snprintf(again, sizeof again, "/proc/self/fd/%d", place);
    file = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  }
  close(place);
  return file;
}

int vantage_open_file(const Vantage *vantage, const char *path) {
  vantage_assume(vantage);
  int file = vantage_reopen(locate(vantage, path, 0));
  vantage_resume(vantage);
  return file;
}
