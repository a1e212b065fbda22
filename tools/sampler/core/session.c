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

enum {
  PATH_BYTES = 64,
  /* Shells and launchers that stand between a service and a new process, and that the recorder has
   * not seen yet. Each costs a process that starts five system calls. */
  MOST_UNSEEN_ANCESTORS = 3,
  LOOKS_FOR_EACH_LONG_NAME = 8,
};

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
  Channel *channel = memory_map(0, channel_bytes((uint32_t)slot_count), PROT_READ | PROT_WRITE,
                                MAP_SHARED, descriptor);
  return (Session){channel, (uint32_t)slot_count, session.number + 1, status.st_uid};
}

/* 0 if it is not known. */
static uint64_t own_pid_namespace(void) {
  struct stat status = {0};
  SYSTEM_CALL(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0);
  return status.st_ino;
}

static bool is_for_this_namespace(const Channel *channel) {
  uint64_t own = channel->pid_namespace ? own_pid_namespace() : 0;
  return !own || own == channel->pid_namespace;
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

static bool open_channel(const char *path) {
  bool is_named = path == named_path;
  long descriptor =
      SYSTEM_CALL(openat, AT_FDCWD, path,
                  O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (is_named ? 0 : O_NOFOLLOW));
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
  found.user = is_named && found.channel->outlasts_user ? -1 : found.user;
  session = found;
  sampler.is_exact = found.channel->exact;
  found.channel->process_count++;
  return true;
}

/* To open a file takes a descriptor for a moment even if it fails, which the program could notice.
 */
static bool try_named_channel(void) {
  if (!named_path[0])
    return false;
  struct stat status = {0};
  long result = SYSTEM_CALL(newfstatat, AT_FDCWD, named_path, &status, 0);
  if (result == 0 && is_from_own_user(&status))
    return open_channel(named_path);
  if (result != -EACCES) /* the process may get its user back */
    named_path[0] = '\0';
  return false;
}

static bool try_name(const char *path, bool *exists) {
  struct stat status = {0};
  *exists = SYSTEM_CALL(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
  return *exists && is_from_own_user(&status) && open_channel(path);
}

static char *append(char *end, const char *text) {
  while (*text)
    *end++ = *text++;
  return end;
}

static char *append_number(char *end, uint64_t number) {
  end = number >= 10 ? append_number(end, number / 10) : end;
  *end = (char)('0' + number % 10);
  return end + 1;
}

/* A long name is used only where the short one was taken. That may have become free since. */
static bool try_invitation(long pid, bool tries_long_names) {
  static const char FOLDERS[][16] = {INVITATION_FOLDERS};
  for (size_t i = 0; pid > 0 && i < sizeof FOLDERS / sizeof *FOLDERS; i++) {
    char path[PATH_BYTES];
    char *end =
        append_number(append(append(path, FOLDERS[i]), "/" INVITATION_PREFIX), (uint64_t)pid);
    *end = '\0';
    bool exists;
    if (try_name(path, &exists))
      return true;
    if (!exists && !tries_long_names)
      continue;
    *append_number(append(end, "-"), own_pid_namespace()) = '\0';
    if (try_name(path, &exists))
      return true;
  }
  return false;
}

/* Of this process, if `pid` is 0. Returns 0 if it is not known. */
static long parent_in_proc(long pid) {
  char path[PATH_BYTES], text[PATH_BYTES] = "";
  char *end = append(path, "/proc/");
  *append(pid ? append_number(end, (uint64_t)pid) : append(end, "self"), "/stat") = '\0';
  long descriptor = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return 0;
  long at = SYSTEM_CALL(read, descriptor, text, sizeof text - 1), parent = 0;
  SYSTEM_CALL(close, descriptor);
  while (at > 0 && text[at] != ')') /* the name before it may hold anything */
    at--;
  for (at += sizeof ") S"; at > (long)sizeof ") S" && at < PATH_BYTES && text[at] >= '0'; at++)
    parent = parent * 10 + text[at] - '0';
  return parent;
}

/* /proc may be that of another namespace, in which ids mean other processes. */
static bool try_ancestors_beyond(long pid) {
  if (pid <= 1 || parent_in_proc(0) != pid)
    return false;
  for (int i = 0; i < MOST_UNSEEN_ANCESTORS && pid > 1; i++) {
    pid = parent_in_proc(pid);
    if (try_invitation(pid, false))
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

/* A process that gives up its privileges must not keep a way into the memory of those that have
 * them. */
static bool has_changed_user(void) {
  long user = session.user < 0 ? -1 : SYSTEM_CALL(geteuid, 0);
  return user >= 0 && user != session.user;
}

void session_tend(void) {
  static unsigned looks;
  const Channel *channel = session_enter();
  if (channel) {
    bool is_over = session_is_over(channel) || has_changed_user();
    session_leave();
    if (!is_over)
      return;
    change_state(OPEN, CLOSING);
  }
  if (change_state(CLOSING, BUSY))
    state = free_everything() ? ASLEEP : CLOSING;
  if (change_state(ASLEEP, BUSY))
    state =
        try_named_channel() || try_invitation(sampler.pid, ++looks % LOOKS_FOR_EACH_LONG_NAME == 0)
            ? OPEN
            : ASLEEP;
}

/* After a fork, the parent has looked further up already. */
static void begin_process(long parent, bool is_forked) {
  session_tend();
  if (change_state(ASLEEP, BUSY))
    state = try_invitation(parent, false) || (!is_forked && try_ancestors_beyond(parent)) ? OPEN
                                                                                          : ASLEEP;
  Channel *channel = session_enter();
  if (!channel)
    return;
  channel->births[(unsigned)sampler.pid % CHANNEL_BIRTHS] = sampler.pid;
  session_leave();
}

void session_start(const char *path) {
  if (path && strlen(path) < PATH_BYTES)
    append(named_path, path);
  begin_process(SYSTEM_CALL(getppid, 0), false);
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
    session_tend();
  return result;
}

void session_after_fork(int parent) {
  users = 0;
  if (change_state(BUSY, CLOSING))
    session.channel = NULL; /* it may be half made, or half gone */
  engines_after_fork();
  begin_process(parent, true);
}
