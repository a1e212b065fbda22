#include "tools/record/line.h"

#include "support/clock.h"
#include "support/count.h"
#include "support/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_BYTES = 64, FEWEST_SLOTS = 8 };

/* Several times the longest that a recorder sleeps. */
static const uint64_t LEASE_NS = 2000000000;

static Line *open_lines;

/* The file's owner can shrink it under us. What was read of it so far still counts. */
static void on_bus_error(int number, siginfo_t *info, void *context) {
  (void)context;
  for (const Line *line = open_lines; line; line = line->older) {
    size_t size = channel_bytes(line->reader.slot_count);
    if ((uintptr_t)info->si_addr - (uintptr_t)line->reader.channel < size &&
        mmap(line->reader.channel, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  signal(number, SIG_DFL);
  raise(number);
}

static uint32_t wanted_slots(void) {
  return (uint32_t)count_min(28 + 2UL * parallel_cores(), MOST_SLOTS);
}

static bool map_channel(Line *line, bool is_exact, Error *error) {
  Channel *channel = mmap(NULL, channel_bytes(line->reader.slot_count), PROT_READ | PROT_WRITE,
                          MAP_SHARED, line->file, 0);
  if (channel == MAP_FAILED)
    return fail_errno(error, "shared memory", "map");
  line->reader.channel = channel;
  line->older = open_lines;
  open_lines = line;
  channel->magic = CHANNEL_MAGIC;
  channel->version = CHANNEL_VERSION;
  channel->recorder_pid = getpid();
  channel->pid_namespace = line->vantage.standing.pid_namespace;
  channel->exact = line->reader.is_exact = is_exact;
  line_renew(line);
  return true;
}

static bool give_up(Line *line) {
  if (line->file >= 0)
    close(line->file);
  if (line->folder >= 0)
    close(line->folder);
  vantage_close(&line->vantage);
  return false;
}

/* Its pages take memory only once they are used, and it vanishes with its last user. */
bool line_open_direct(Line *line, bool is_exact, Error *error) {
  line->vantage = vantage_of(NULL);
  line->folder = -1;
  line->reader.slot_count = wanted_slots();
  line->file = memfd_create(DIRECT_CHANNEL_NAME, MFD_CLOEXEC);
  bool is_made = (line->file >= 0 && fchmod(line->file, S_IRUSR | S_IWUSR) == 0 &&
                  ftruncate(line->file, (off_t)channel_bytes(line->reader.slot_count)) == 0) ||
                 fail_errno(error, "shared memory", "create");
  return (is_made && map_channel(line, is_exact, error)) || give_up(line);
}

/* It has all its pages from the start, or a full file system would end the service with SIGBUS. */
static bool make_file(Line *line, const char *folder) {
  line->folder_name = folder;
  line->folder = vantage_open_folder(&line->vantage, folder);
  if (line->folder < 0)
    return false;
  vantage_assume(&line->vantage);
  line->file = openat(line->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  bool is_made = false;
  for (uint32_t slots = wanted_slots(); line->file >= 0 && !is_made && slots >= FEWEST_SLOTS;
       slots /= 2) {
    line->reader.slot_count = slots;
    is_made = fchmod(line->file, S_IRUSR | S_IWUSR) == 0 &&
              fallocate(line->file, 0, 0, (off_t)channel_bytes(slots)) == 0;
  }
  vantage_resume(&line->vantage);
  if (is_made)
    return true;
  int cause = errno;
  if (line->file >= 0)
    close(line->file);
  close(line->folder);
  line->file = line->folder = -1;
  errno = cause;
  return false;
}

bool line_open_for(Line *line, const Member *member, bool is_exact, Error *error) {
  static const char *const FOLDERS[] = {INVITATION_FOLDERS};
  sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
            NULL);
  line->vantage = vantage_of(member);
  line->file = -1;
  int first_cause = 0;
  for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
    if (make_file(line, FOLDERS[i]))
      return map_channel(line, is_exact, error) || give_up(line);
    first_cause = first_cause ? first_cause : errno;
  }
  error_set(error, "no file for its samples can be made in its %s (%s) or its %s (%m)", FOLDERS[0],
            strerror(first_cause), FOLDERS[1]);
  return give_up(line);
}

/* --- Invitations --- */

static const char *name_for(char name[NAME_BYTES], pid_t pid) {
  snprintf(name, NAME_BYTES, INVITATION_PREFIX "%d", pid);
  return name;
}

static bool is_ours(const Line *line, const char *name) {
  struct stat ours, found;
  return fstat(line->file, &ours) == 0 &&
         fstatat(line->folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
         ours.st_dev == found.st_dev && ours.st_ino == found.st_ino;
}

/* Returns the recorder that keeps a file of this name up to date, or 0. */
static pid_t recorder_of(const Line *line, const char *name) {
  struct stat status;
  if (fstatat(line->folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
    return 0;
  int file = openat(line->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  uint64_t expiry = 0;
  int32_t pid = 0;
  bool is_live = file >= 0 &&
                 pread(file, &expiry, sizeof expiry, offsetof(Channel, expiry_ns)) > 0 &&
                 pread(file, &pid, sizeof pid, offsetof(Channel, recorder_pid)) > 0 &&
                 expiry - clock_ns(CLOCK_REALTIME) <= LEASE_NS && pid > 0 &&
                 (kill(pid, 0) == 0 || errno != ESRCH);
  if (file >= 0)
    close(file);
  return is_live ? pid : 0;
}

static bool link_name(const Line *line, const char *name) {
  char path[NAME_BYTES];
  snprintf(path, sizeof path, "/proc/self/fd/%d", line->file);
  return linkat(AT_FDCWD, path, line->folder, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool replace_name(const Line *line, const char *name, Error *error) {
  pid_t other = recorder_of(line, name);
  if (other && other != getpid())
    return fail(error, "it is being recorded already, by process %d", other);
  if (unlinkat(line->folder, name, 0) != 0) { /* if it is another user's, only root may remove it */
    vantage_resume(&line->vantage);
    unlinkat(line->folder, name, 0);
    vantage_assume(&line->vantage);
  }
  return link_name(line, name) ||
         fail(error, "its %s/%s is in the way, and cannot be removed", line->folder_name, name);
}

bool line_can_invite(const Line *line) {
  struct stat status;
  return line->folder >= 0 &&
         (!line->was_named || (fstat(line->file, &status) == 0 && status.st_nlink));
}

bool line_invite(Line *line, const Member *member, Error *error) {
  char name[NAME_BYTES];
  name_for(name, member->own_pid);
  if (is_ours(line, name))
    return true;
  vantage_assume(&line->vantage);
  bool is_linked =
      link_name(line, name) ||
      (errno == EEXIST ? replace_name(line, name, error)
                       : fail(error, "its %s/%s cannot be made: %m", line->folder_name, name));
  vantage_resume(&line->vantage);
  line->was_named |= is_linked;
  if (is_linked)
    vec_push(&line->arena, &line->invited, member->own_pid);
  return is_linked;
}

/* An exact recording of a command makes it wait for us, however long we take. */
bool line_renew(Line *line) {
  if (line->folder < 0 && line->reader.is_exact)
    return true;
  uint64_t now = clock_ns(CLOCK_REALTIME);
  return atomic_exchange(&line->reader.channel->expiry_ns, now + LEASE_NS) > now;
}

void line_keep_invitations(Line *line, const Map *own_pids) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < line->invited.count; i++) {
    char name[NAME_BYTES];
    pid_t pid = line->invited.items[i];
    if (map_find(own_pids, (uint64_t)pid))
      line->invited.items[kept++] = pid;
    else if (is_ours(line, name_for(name, pid)))
      unlinkat(line->folder, name, 0);
  }
  line->invited.count = kept;
}

void line_hang_up(Line *line) {
  line->reader.channel->closed = true;
  line_keep_invitations(line, &(Map){0});
}

void line_close(Line *line) {
  line_hang_up(line);
  Line **link = &open_lines;
  while (*link != line)
    link = &(*link)->older;
  *link = line->older;
  munmap(line->reader.channel, channel_bytes(line->reader.slot_count));
  arena_free(&line->arena);
  give_up(line);
}
