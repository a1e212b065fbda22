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

enum { PATH_BYTES = 64, FEWEST_SLOTS = 8 };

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

static Line *new_line(const Member *member) {
  Arena arena = {0};
  Line *line = NEW(&arena, Line);
  line->arena = arena;
  line->vantage = vantage_of(member);
  line->file = line->folder = -1;
  return line;
}

/* Returns NULL. */
static Line *free_line(Line *line) {
  if (line->file >= 0)
    close(line->file);
  if (line->folder >= 0)
    close(line->folder);
  vantage_close(&line->vantage);
  Arena arena = line->arena;
  arena_free(&arena);
  return NULL;
}

/* Its pages take memory only once they are used, and it vanishes with its last user. */
Line *line_open_direct(bool is_exact, Error *error) {
  Line *line = new_line(NULL);
  line->reader.slot_count = wanted_slots();
  line->file = memfd_create(DIRECT_CHANNEL_NAME, MFD_CLOEXEC);
  bool is_made = (line->file >= 0 && fchmod(line->file, S_IRUSR | S_IWUSR) == 0 &&
                  ftruncate(line->file, (off_t)channel_bytes(line->reader.slot_count)) == 0) ||
                 fail_errno(error, "shared memory", "create");
  return is_made && map_channel(line, is_exact, error) ? line : free_line(line);
}

/* It has all its pages from the start, or a full file system would end the service with SIGBUS. */
static bool make_file(Line *line, const char *folder) {
  line->folder_name = folder;
  line->folder = vantage_open_folder(&line->vantage, folder);
  if (line->folder < 0)
    return false;
  invitation_sweep(&line->vantage, line->folder);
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
  return is_made;
}

Line *line_open_for(const Member *member, const char *folder, bool is_exact, Error *error) {
  sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
            NULL);
  Line *line = new_line(member);
  bool is_made = make_file(line, folder) || fail(error, "%m");
  return is_made && map_channel(line, is_exact, error) ? line : free_line(line);
}

/* --- Invitations --- */

static bool is_ours(const Line *line, const char *name) {
  struct stat ours, found;
  return fstat(line->file, &ours) == 0 &&
         fstatat(line->folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
         ours.st_dev == found.st_dev && ours.st_ino == found.st_ino;
}

bool line_can_invite(const Line *line) {
  struct stat status;
  return line->folder >= 0 &&
         (!line->was_named || (fstat(line->file, &status) == 0 && status.st_nlink));
}

bool line_has_invited(const Line *line, const Member *member) {
  uint64_t guest = member_key(member);
  for (uint32_t i = 0; i < line->invitations.count; i++)
    if (line->invitations.items[i].guest == guest && is_ours(line, line->invitations.items[i].name))
      return true;
  return false;
}

bool line_invite(Line *line, const Invitation *invitation, Error *error) {
  char path[PATH_BYTES];
  snprintf(path, sizeof path, "/proc/self/fd/%d", line->file);
  vantage_assume(&line->vantage);
  bool is_linked = linkat(AT_FDCWD, path, line->folder, invitation->name, AT_SYMLINK_FOLLOW) == 0;
  vantage_resume(&line->vantage);
  if (!is_linked)
    return fail(error, "%m");
  line->was_named = true;
  for (uint32_t i = line->invitations.count; i-- > 0;) /* a dead guest may have had that id */
    if (strcmp(line->invitations.items[i].name, invitation->name) == 0)
      vec_remove(&line->invitations, i);
  vec_push(&line->arena, &line->invitations, *invitation);
  return true;
}

void line_keep_invitations(Line *line, const Map *guests) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < line->invitations.count; i++) {
    const Invitation *invitation = &line->invitations.items[i];
    Member *guest = map_pointer(guests, invitation->guest);
    bool is_there = is_ours(line, invitation->name);
    if (guest && is_there)
      line->invitations.items[kept++] = *invitation;
    else if (guest)
      guest->is_attended = false;
    else if (is_there)
      unlinkat(line->folder, invitation->name, 0);
  }
  line->invitations.count = kept;
}

/* --- While it is open --- */

void line_report_births(Line *line, Family *family) {
  _Atomic int32_t *births = line->reader.channel->births;
  for (size_t i = 0; i < CHANNEL_BIRTHS; i++)
    if (births[i])
      family_note_birth(family, &line->vantage.standing, atomic_exchange(&births[i], 0));
}

/* An exact recording of a command makes it wait for us, however long we take. */
void line_renew(Line *line) {
  if (line->folder >= 0 || !line->reader.is_exact)
    line->reader.channel->expiry_ns = clock_ns(CLOCK_REALTIME) + LEASE_NS;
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
  free_line(line);
}
