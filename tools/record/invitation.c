#include "tools/record/invitation.h"

#include "support/clock.h"
#include "support/str.h"
#include "tools/sampler/channel.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* What has a name. The fields after the second are 0 unless it is a channel that we can read. */
typedef struct Occupant {
  bool exists;
  uid_t owner;
  bool is_channel, has_lease;
  int32_t recorder_pid;
  uint64_t pid_namespace;
} Occupant;

#define READ_FIELD(file, field, into)                                                              \
  (pread((file), &(into), sizeof(into), offsetof(Channel, field)) == sizeof(into))

static Occupant occupant_of(int folder, const char *name) {
  struct stat status;
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
    return (Occupant){0};
  Occupant found = {.exists = true, .owner = status.st_uid};
  int file = vantage_reopen(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (file < 0)
    return found;
  uint64_t magic, expiry;
  found.is_channel = READ_FIELD(file, magic, magic) && magic == CHANNEL_MAGIC &&
                     READ_FIELD(file, expiry_ns, expiry) &&
                     READ_FIELD(file, recorder_pid, found.recorder_pid) &&
                     READ_FIELD(file, pid_namespace, found.pid_namespace);
  found.has_lease = found.is_channel && expiry - clock_ns(CLOCK_REALTIME) <= LEASE_NS;
  close(file);
  return found;
}

/* The long name needs the process's namespace, which cannot always be read. */
static int count_names(const Member *member) {
  return member->standing.pid_namespace ? 2 : 1;
}

static Invitation invitation_for(const Member *member, bool is_long) {
  Invitation invitation = {.guest = member_key(member)};
  if (is_long)
    snprintf(invitation.name, sizeof invitation.name, INVITATION_PREFIX "%d-%" PRIu64,
             member->own_pid, member->standing.pid_namespace);
  else
    snprintf(invitation.name, sizeof invitation.name, INVITATION_PREFIX "%d", member->own_pid);
  return invitation;
}

static bool is_for_other_namespace(Occupant occupant, const Member *member) {
  uint64_t own = member->standing.pid_namespace;
  return occupant.has_lease && own && occupant.pid_namespace && occupant.pid_namespace != own;
}

/* A sampler would not take another user's file, so that is no rival. */
static bool is_rival(Occupant occupant, const Member *member) {
  pid_t recorder = occupant.recorder_pid;
  return occupant.has_lease && occupant.owner == member->standing.user &&
         !is_for_other_namespace(occupant, member) && recorder > 0 && recorder != getpid() &&
         (kill(recorder, 0) == 0 || errno != ESRCH);
}

bool invitation_check_rivals(const Vantage *vantage, const Member *member, Error *error) {
  static const char *const FOLDERS[] = {INVITATION_FOLDERS};
  pid_t rival = 0;
  for (size_t i = 0; i < COUNT_OF(FOLDERS); i++) {
    int folder = vantage_open_folder(vantage, FOLDERS[i]);
    if (folder < 0)
      continue;
    for (int form = 0; form < count_names(member); form++) {
      Invitation invitation = invitation_for(member, form);
      Occupant occupant = occupant_of(folder, invitation.name);
      rival = is_rival(occupant, member) ? occupant.recorder_pid : rival;
    }
    close(folder);
  }
  return !rival || fail(error, "it is being recorded already, by process %d", rival);
}

static bool remove_name(int folder, const char *name) {
  return unlinkat(folder, name, 0) == 0 || unlinkat(folder, name, AT_REMOVEDIR) == 0;
}

bool invitation_choose(const Vantage *vantage, const char *folder_name, const Member *member,
                       Invitation *invitation, Error *error) {
  int folder = vantage_open_folder(vantage, folder_name);
  if (folder < 0)
    return fail(error, "%m");
  bool is_free = false;
  Occupant occupant = {0};
  for (int form = 0; !is_free && form < count_names(member); form++) {
    *invitation = invitation_for(member, form);
    occupant = occupant_of(folder, invitation->name);
    is_free = !occupant.exists || ((form || !is_for_other_namespace(occupant, member)) &&
                                   remove_name(folder, invitation->name));
  }
  close(folder);
  return is_free || fail(error, "%s of user %u is in the way", invitation->name, occupant.owner);
}

void invitation_sweep(const Vantage *vantage, int folder) {
  vantage_assume(vantage);
  int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    if (!str_starts_with(str_from(entry->d_name), INVITATION_PREFIX))
      continue;
    Occupant occupant = occupant_of(folder, entry->d_name);
    if (occupant.is_channel && !occupant.has_lease && occupant.owner == vantage->standing.user)
      unlinkat(folder, entry->d_name, 0);
  }
  if (listing)
    closedir(listing);
  vantage_resume(vantage);
}
