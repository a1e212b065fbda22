#include "tools/sampler/core/session.h"

#include "tools/sampler/core/engine.h"
#include "tools/sampler/core/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

Session session;

static _Atomic bool is_open;
static _Atomic int users;

static bool map_channel(long descriptor) {
  struct stat status = {0};
  SYSTEM_CALL(fstat, descriptor, &status);
  size_t size = (size_t)status.st_size;
  if (size < channel_bytes(1) || size > channel_bytes(MOST_SLOTS))
    return false;
  uint32_t slot_count = (uint32_t)((size - sizeof(Channel)) / sizeof(ChannelSlot));
  size = channel_bytes(slot_count);
  Channel *channel = memory_map(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
  if (channel && channel->version == CHANNEL_VERSION)
    session = (Session){channel, slot_count};
  else if (channel)
    SYSTEM_CALL(munmap, channel, size);
  return session.channel != NULL;
}

bool session_open(const char *path) {
  long descriptor = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0)
    return false;
  is_open = map_channel(descriptor);
  SYSTEM_CALL(close, descriptor);
  return is_open;
}

Channel *session_enter(void) {
  users++;
  if (is_open)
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
 * the engines go, and the channel shrinks to a page for the moment. */
long session_lock_memory(int flags) {
  bool was_open = atomic_exchange(&is_open, false);
  while (was_open && (users || !engines_destroy()))
    SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 100000}, 0);
  size_t size = channel_bytes(session.slot_count), page = system_page_bytes();
  if (was_open)
    SYSTEM_CALL(mremap, session.channel, size, page, 0);
  memory_note_locking();
  long result = SYSTEM_CALL(mlockall, flags);
  if (was_open) {
    session.channel = memory_grow_unlocked(session.channel, size);
    is_open = session.channel != NULL;
  }
  return result;
}

void session_after_fork(void) {
  users = 0;
  engines_after_fork();
}
