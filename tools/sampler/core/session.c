#include "tools/sampler/core/session.h"

#include "tools/sampler/core/engine.h"
#include "tools/sampler/core/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* One thread at a time makes it BUSY, to change the session. */
typedef enum State { ASLEEP, BUSY, OPEN, CLOSING } State;

enum { PATH_BYTES = 64 };

/* An invitation that has been out of date for this long was left by a recorder that was killed. */
static const uint64_t ABANDONED_NS = 1000000000, LONGEST_LEASE_NS = 60000000000;

Session session;

static _Atomic State state;
static _Atomic int users;
static char named_path[PATH_BYTES];

static bool change_state(State from, State to) {
  return atomic_compare_exchange_strong(&state, &from, to);
}

/* --- Waking --- */

bool session_is_over(const Channel *channel) {
  uint64_t expiry = channel->expiry_ns;
  if (channel->closed)
    return true;
  if (!expiry)
    return SYSTEM_CALL(kill, channel->recorder_pid, 0) == -ESRCH;
  uint64_t now = sampler_clock_ns(CLOCK_REALTIME);
  return now && expiry - now > LONGEST_LEASE_NS;
}

/* Where ids are not mapped, all owners look alike. But only the true one can open such a file. */
static bool is_from_own_user(const struct stat *status) {
  return S_ISREG(status->st_mode) && !(status->st_mode & (S_IRWXG | S_IRWXO)) &&
         status->st_uid == SYSTEM_CALL(geteuid, 0) && status->st_uid == SYSTEM_CALL(getuid, 0);
}

static Session map_channel(long descriptor) {
  struct stat status = {0};
  SYSTEM_CALL(fstat, descriptor, &status);
  size_t size = (size_t)status.st_size;
  if (!is_from_own_user(&status) || size < channel_bytes(1))
    return (Session){0};
  size_t slot_count = (size - sizeof(Channel)) / sizeof(ChannelSlot);
  slot_count = slot_count < MOST_SLOTS ? slot_count : MOST_SLOTS;
  Channel *channel = memory_map(0, channel_bytes((uint32_t)slot_count), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
  return (Session){channel, (uint32_t)slot_count, session.number + 1};
}

static bool is_for_this_namespace(const Channel *channel) {
  struct stat status = {0};
  return !channel->pid_namespace || SYSTEM_CALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0) != 0 ||
         status.st_ino == channel->pid_namespace;
}

static bool accepts(Channel *channel, const char *path) {
  if (channel->magic != CHANNEL_MAGIC)
    return false;
  if (channel->version != CHANNEL_VERSION) {
    channel->other_version = CHANNEL_VERSION;
    return false;
  }
  if (!session_is_over(channel))
    return is_for_this_namespace(channel);
  if (path != named_path && channel->expiry_ns + ABANDONED_NS < sampler_clock_ns(CLOCK_REALTIME))
    SYSTEM_CALL(unlinkat, AT_FDCWD, path, 0);
  return false;
}

/* To open a file takes a descriptor for a moment even if it fails, which the program could notice. */
static bool try_channel(const char *path) {
  bool is_named = path == named_path;
  struct stat status = {0};
  if (SYSTEM_CALL(newfstatat, AT_FDCWD, path, &status, is_named ? 0 : AT_SYMLINK_NOFOLLOW) != 0 ||
      !is_from_own_user(&status)) {
    named_path[0] = (char)(is_named ? '\0' : named_path[0]);
    return false;
  }
  long descriptor = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (is_named ? 0 : O_NOFOLLOW));
  if (descriptor < 0)
    return false;
  Session found = map_channel(descriptor);
  SYSTEM_CALL(close, descriptor);
  if (!found.channel)
    return false;
  if (!accepts(found.channel, path)) {
    SYSTEM_CALL(munmap, found.channel, channel_bytes(found.slot_count));
    return false;
  }
  session = found;
  sampler.is_exact = found.channel->exact;
  found.channel->process_count++;
  return true;
}

static char *append(char *end, const char *text) {
  while (*text)
    *end++ = *text++;
  return end;
}

static char *append_number(char *end, unsigned number) {
  end = number >= 10 ? append_number(end, number / 10) : end;
  *end = (char)('0' + number % 10);
  return end + 1;
}

static bool try_invitation(long pid) {
  static const char FOLDERS[][16] = {INVITATION_FOLDERS};
  for (size_t i = 0; pid > 0 && i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
    char path[PATH_BYTES];
    *append_number(append(append(path, FOLDERS[i]), "/" INVITATION_PREFIX), (unsigned)pid) = '\0';
    if (try_channel(path))
      return true;
  }
  return false;
}

/* --- Going back to sleep --- */

static bool free_everything(void) {
  if (users || !engines_destroy())
    return false;
  Channel *channel = session.channel;
  session.channel = NULL;
  if (channel)
    SYSTEM_CALL(munmap, channel, channel_bytes(session.slot_count));
  sampler.is_exact = false;
  return true;
}

void session_tend(bool is_new_process) {
  const Channel *channel = session_enter();
  if (channel) {
    bool is_over = session_is_over(channel);
    session_leave();
    if (!is_over)
      return;
    change_state(OPEN, CLOSING);
  }
  if (change_state(CLOSING, BUSY))
    state = free_everything() ? ASLEEP : CLOSING;
  if (change_state(ASLEEP, BUSY))
    state = (named_path[0] && try_channel(named_path)) || try_invitation(sampler.pid) ||
                    (is_new_process && try_invitation(SYSTEM_CALL(getppid, 0)))
                ? OPEN
                : ASLEEP;
}

void session_start(const char *path) {
  if (path && strlen(path) < PATH_BYTES)
    append(named_path, path);
  session_tend(true);
}

/* --- While it is open --- */

Channel *session_enter(void) {
  if (state != OPEN)
    return NULL;
  users++;
  if (state == OPEN)
    return session.channel;
  users--;
  return NULL;
}

void session_leave(void) {
  users--;
}

void session_report(SamplerProblem problem) {
  Channel *channel = session_enter();
  if (!channel)
    return;
  channel->problem = problem;
  session_leave();
}

/* The kernel would fill every page of ours, and hold all their size against the program's limit. So
 * the session ends first, unless a thread is stuck in it, and another starts afterward. */
long session_lock_memory(int flags) {
  enum { MOST_TRIES = 5000 };
  bool is_ours = false;
  for (int i = 0; i < MOST_TRIES && !is_ours; i++) {
    change_state(OPEN, CLOSING);
    if (change_state(CLOSING, BUSY))
      state = free_everything() ? ASLEEP : CLOSING;
    is_ours = change_state(ASLEEP, BUSY);
    if (!is_ours)
      SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 100000}, 0);
  }
  memory_note_locking();
  long result = SYSTEM_CALL(mlockall, flags);
  if (is_ours)
    state = ASLEEP;
  if (sampler_is_active())
    session_tend(false);
  return result;
}

void session_after_fork(void) {
  users = 0;
  if (change_state(BUSY, CLOSING))
    session.channel = NULL; /* it may be half made, or half gone */
  engines_after_fork();
  session_tend(true);
}
