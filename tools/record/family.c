#include "tools/record/family.h"

#include "support/clock.h"
#include "support/file.h"
#include "support/name.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATH_BYTES = 64, TEXT_BYTES = 8192 };

/* Of /proc/PID/stat, counted as proc(5) does. */
enum {
  FIELD_PARENT = 4,
  FIELD_SESSION = 6,
  FIELD_USER_TIME = 14,
  FIELD_SYSTEM_TIME,
  FIELD_THREADS = 20,
  FIELD_STARTED = 22,
  FIELD_MEMORY,
  FIELD_STACK = 28
};

static const char *path_of(char path[PATH_BYTES], pid_t pid, const char *name) {
  snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, name);
  return path;
}

static bool read_text(pid_t pid, const char *name, char text[TEXT_BYTES]) {
  int descriptor = open(path_of((char[PATH_BYTES]){0}, pid, name), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  ssize_t length = read(descriptor, text, TEXT_BYTES - 1);
  close(descriptor);
  text[length > 0 ? length : 0] = '\0';
  return length > 0;
}

/* Returns its parent, or -1 if it has ended. The name may hold anything. */
static pid_t read_stat(pid_t pid, Member *member) {
  char text[TEXT_BYTES];
  char *name = read_text(pid, "stat", text) ? strchr(text, '(') : NULL;
  char *at = name ? strrchr(name, ')') : NULL;
  if (!at || strlen(at) < sizeof ") S")
    return -1;
  bool has_exited = at[2] == 'Z' || at[2] == 'X';
  snprintf(member->name, sizeof member->name, "%.*s", (int)(at - name - 1), name + 1);
  for (char *letter = member->name; *letter; letter++)
    *letter = iscntrl((unsigned char)*letter) ? '?' : *letter;
  uint64_t fields[FIELD_STACK + 1];
  at += strlen(") S");
  for (int i = FIELD_PARENT; i <= FIELD_STACK; i++)
    fields[i] = strtoull(at, &at, 10);
  member->pid = pid;
  member->thread = fields[FIELD_MEMORY] ? pid : 0;
  member->session = (pid_t)fields[FIELD_SESSION];
  member->started = fields[FIELD_STARTED];
  member->cpu_ms =
      (fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME]) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
  member->incarnation = key_extend(fields[FIELD_STACK], name_hash(str_from(member->name)));
  return has_exited && fields[FIELD_THREADS] <= 1 ? -1 : (pid_t)fields[FIELD_PARENT];
}

static bool has_memory(pid_t thread) {
  Member found;
  return read_stat(thread, &found) >= 0 && found.thread;
}

/* For a process whose first thread has ended. */
static pid_t find_living_thread(pid_t pid) {
  pid_t thread = 0;
  DIR *folder = opendir(path_of((char[PATH_BYTES]){0}, pid, "task"));
  for (const struct dirent *entry; !thread && folder && (entry = readdir(folder));) {
    pid_t other = (pid_t)strtol(entry->d_name, NULL, 10);
    thread = has_memory(other) ? other : 0;
  }
  if (folder)
    closedir(folder);
  return thread ? thread : pid;
}

/* The number at that place on a line of /proc/PID/status, or else the line's last. */
static uint64_t status_number(const char *text, const char *key, int index, int base) {
  char *at = strstr(text, key);
  uint64_t number = 0;
  if (at)
    at += strlen(key);
  for (int i = 0; at && i <= index && *at == '\t'; i++)
    number = strtoull(at, &at, base);
  return number;
}

static uint64_t inode_of(pid_t pid, const char *name) {
  struct stat status;
  return stat(path_of((char[PATH_BYTES]){0}, pid, name), &status) == 0 ? status.st_ino : 0;
}

static void read_groups(const char *text, Standing *standing) {
  char *at = strstr(text, "\nGroups:\t");
  at = at ? at + strlen("\nGroups:\t") : NULL;
  while (at && isdigit((unsigned char)*at) && standing->group_count < MOST_GROUPS) {
    standing->groups[standing->group_count++] = (gid_t)strtoul(at, &at, 10);
    at += *at == ' ';
  }
}

static void read_status(Member *member) {
  enum { LAST = 99, SAMPLERS_OTHER_SIGNAL = 60 };
  const uint64_t faults =
      1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) | 1U << (SIGILL - 1) | 1U << (SIGFPE - 1);
  const uint64_t samplers = 1U << (SIGURG - 1) | 1UL << (SAMPLERS_OTHER_SIGNAL - 1);
  char text[TEXT_BYTES];
  member->thread = member->thread ? member->thread : find_living_thread(member->pid);
  if (!read_text(member->thread, "status", text))
    return;
  uint64_t caught = status_number(text, "\nSigCgt:", 0, 16),
           mounts = inode_of(member->thread, "ns/mnt");
  member->has_handlers = (caught & faults) == faults && caught & samplers;
  member->own_pid = (pid_t)status_number(text, "\nNStgid:", LAST, 10);
  member->own_pid = member->own_pid ? member->own_pid : member->pid;
  Standing *standing = &member->standing;
  *standing = (Standing){.user = (uid_t)status_number(text, "\nUid:", 1, 10),
                         .group = (gid_t)status_number(text, "\nGid:", 1, 10),
                         .pid_namespace = inode_of(member->thread, "ns/pid"),
                         .root = mounts ? key_extend(mounts, inode_of(member->thread, "root")) : 0};
  read_groups(text, standing);
  member->has_two_users = standing->user != status_number(text, "\nUid:", 0, 10);
  member->capabilities = status_number(text, "\nCapEff:", 0, 16);
  const uint64_t parts[] = {standing->user, standing->root, member->capabilities};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    member->incarnation = key_extend(member->incarnation, parts[i]);
}

static void update(Member *member) {
  Member now = *member;
  member->is_alive = read_stat(member->pid, &now) >= 0 && now.started == member->started;
  if (!member->is_alive)
    return;
  read_status(&now);
  now.is_attended &= now.incarnation == member->incarnation;
  *member = now;
}

static uint64_t control_group_of(pid_t pid) {
  char text[TEXT_BYTES];
  return read_text(pid, "cgroup", text) ? name_hash(str_from(text)) : 0;
}

static uint64_t ticks_since_boot(void) {
  return clock_ns(CLOCK_BOOTTIME) / (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

static void note_surroundings(Family *family, pid_t pid) {
  family->control_group = control_group_of(pid);
  family->first_scan = ticks_since_boot();
  Member ancestor = {0};
  while ((pid = read_stat(pid, &ancestor)) > 0 && !map_find(&family->ancestors, (uint64_t)pid))
    map_slot(&family->arena, &family->ancestors, (uint64_t)pid);
}

bool family_start_with(Family *family, pid_t pid, Error *error) {
  Member member = {.is_alive = true};
  if (read_stat(pid, &member) < 0)
    return fail(error, "there is no process %d", pid);
  char text[TEXT_BYTES];
  pid_t process =
      read_text(pid, "status", text) ? (pid_t)status_number(text, "\nTgid:", 0, 10) : pid;
  if (process != pid)
    return fail(error, "%d is a thread; name its process, %d", pid, process);
  read_status(&member);
  vec_push(&family->arena, &family->members, member);
  family->strangers = (Map){0};
  note_surroundings(family, pid);
  return true;
}

static uint64_t birth_key(uint64_t pid_namespace, pid_t own_pid, uid_t witness) {
  return key_extend(key_extend(pid_namespace, (uint64_t)own_pid), witness);
}

void family_note_birth(Family *family, const Standing *witness, pid_t own_pid) {
  map_slot(&family->stranger_arena, &family->births,
           birth_key(witness->pid_namespace, own_pid, witness->user));
}

typedef struct Newcomer {
  Member member;
  pid_t parent;
} Newcomer;

typedef VEC(Newcomer) Newcomers;

/* Its sampler may still have to tell of its birth. */
static bool is_young(const Member *member, uint64_t now) {
  return member->started + (uint64_t)sysconf(_SC_CLK_TCK) >= now;
}

/* A stranger never becomes a member, so only new ids are read. A young process is not yet taken for
 * one. */
static Newcomers find_newcomers(Family *family, Arena *arena, const Map *alive, Map *strangers) {
  Newcomers found = {0};
  uint64_t now = ticks_since_boot();
  DIR *folder = opendir("/proc");
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid <= 0 || pid == family->excluded || pid == getpid() || map_find(alive, (uint64_t)pid))
      continue;
    Newcomer newcomer = {.member.is_alive = true};
    bool is_known = map_number(&family->strangers, (uint64_t)pid) == entry->d_ino;
    newcomer.parent = is_known ? -1 : read_stat(pid, &newcomer.member);
    if (newcomer.parent >= 0)
      vec_push(arena, &found, newcomer);
    if (is_known || (newcomer.parent >= 0 && !is_young(&newcomer.member, now)))
      map_slot(arena, strangers, (uint64_t)pid)->number = entry->d_ino;
  }
  if (folder)
    closedir(folder);
  return found;
}

static bool is_new(const Family *family, const Member *member) {
  return member->started >= family->first_scan;
}

static bool may_be_orphan(const Family *family, const Newcomer *new) {
  return is_new(family, &new->member) && map_find(&family->ancestors, (uint64_t)new->parent);
}

static bool has_witness(const Family *family, const Member *member) {
  const uint64_t keys[] = {
      birth_key(member->standing.pid_namespace, member->own_pid, member->standing.user),
      birth_key(member->standing.pid_namespace, member->own_pid, 0)};
  return map_find(&family->births, keys[0]) || map_find(&family->births, keys[1]);
}

static bool belongs(const Family *family, const Map *alive, const Newcomer *new) {
  return (family->parent && new->parent == family->parent) ||
         map_find(alive, (uint64_t)new->parent) || map_find(alive, (uint64_t)new->member.session) ||
         (is_new(family, &new->member) && has_witness(family, &new->member));
}

static void update_members(Family *family, Arena *arena, Map *alive) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < family->members.count; i++) {
    Member *member = &family->members.items[i];
    if (member->is_alive)
      update(member);
    if (member->is_alive)
      map_slot(arena, alive, (uint64_t)member->pid);
    if (member->is_alive || (member->obstacle && member->cpu_ms > member->first_cpu_ms))
      family->members.items[kept++] = *member;
  }
  family->members.count = kept;
}

static void admit(Family *family, Arena *arena, Map *alive, Newcomers newcomers) {
  for (size_t before = SIZE_MAX; before != alive->count;) {
    before = alive->count;
    for (uint32_t i = 0; i < newcomers.count; i++) {
      Member *member = &newcomers.items[i].member;
      if (map_find(alive, (uint64_t)member->pid) || !belongs(family, alive, &newcomers.items[i]))
        continue;
      map_slot(arena, alive, (uint64_t)member->pid);
      read_status(member);
      vec_push(&family->arena, &family->members, *member);
    }
  }
}

static void update_strays(Family *family, Arena *arena, const Map *alive, Newcomers newcomers) {
  enum { MOST_STRAYS = 64 };
  Map known = {0};
  uint32_t kept = 0;
  for (uint32_t i = 0; i < family->strays.count; i++) {
    Member *stray = &family->strays.items[i];
    if (stray->is_alive)
      update(stray);
    map_slot(arena, &known, member_key(stray));
    if (stray->is_alive ? !map_find(alive, (uint64_t)stray->pid)
                        : stray->cpu_ms > stray->first_cpu_ms)
      family->strays.items[kept++] = *stray;
  }
  family->strays.count = kept;
  for (uint32_t i = 0; i < newcomers.count && family->strays.count < MOST_STRAYS; i++) {
    const Member *member = &newcomers.items[i].member;
    if (may_be_orphan(family, &newcomers.items[i]) && member->has_handlers &&
        !map_find(alive, (uint64_t)member->pid) && !map_find(&known, member_key(member)) &&
        control_group_of(member->pid) == family->control_group)
      vec_push(&family->arena, &family->strays, *member);
  }
}

void family_scan(Family *family) {
  Arena arena = {0};
  Map alive = {0}, strangers = {0};
  update_members(family, &arena, &alive);
  Newcomers newcomers = find_newcomers(family, &arena, &alive, &strangers);
  for (uint32_t i = 0; i < newcomers.count; i++)
    if (family->births.count || may_be_orphan(family, &newcomers.items[i]))
      read_status(&newcomers.items[i].member);
  admit(family, &arena, &alive, newcomers);
  update_strays(family, &arena, &alive, newcomers);
  family->alive_count = (uint32_t)alive.count;
  arena_free(&family->stranger_arena);
  family->stranger_arena = arena;
  family->strangers = strangers;
  family->births = (Map){0};
}

bool family_may_grow(const Family *family) {
  for (uint32_t i = 0; i < family->strays.count; i++)
    if (family->strays.items[i].is_alive && is_young(&family->strays.items[i], ticks_since_boot()))
      return true;
  return false;
}

static void start_afresh(Members members) {
  for (uint32_t i = 0; i < members.count; i++) {
    Member *member = &members.items[i];
    member->is_attended = false;
    member->obstacle = NULL;
    member->first_cpu_ms = member->cpu_ms;
  }
}

/* The first step lets the scan forget the dead. */
void family_renew(Family *family) {
  start_afresh(family->members);
  start_afresh(family->strays);
  family_scan(family);
  start_afresh(family->members);
  start_afresh(family->strays);
}

void family_free(Family *family) {
  arena_free(&family->arena);
  arena_free(&family->stranger_arena);
}

bool member_maps(const Member *member, const char *part, bool unknown) {
  InputFile maps;
  Error ignored;
  if (!file_open(&maps, path_of((char[PATH_BYTES]){0}, member->thread, "maps"), &ignored))
    return unknown;
  bool has_it = str_contains(maps.bytes, part);
  file_close(&maps);
  return has_it;
}

ProgramLink member_program(const Member *member) {
  ProgramLink link;
  snprintf(link.path, sizeof link.path, "/proc/%d/exe", member->thread);
  return link;
}

bool member_is_readable(const Member *member) {
  return has_memory(member->thread);
}

bool member_has_our_rights(const Member *member) {
  Member we = {.pid = getpid(), .thread = getpid()};
  read_status(&we);
  return member->standing.user == we.standing.user && !(we.capabilities & ~member->capabilities);
}

uint64_t member_key(const Member *member) {
  return key_extend(member->started, (uint64_t)member->pid);
}

Str member_variable(Arena *arena, const Member *member, const char *name) {
  InputFile file;
  Error ignored;
  Str value = str_from("");
  if (!file_open(&file, path_of((char[PATH_BYTES]){0}, member->thread, "environ"), &ignored))
    return value;
  for (size_t at = 0; at < file.bytes.length;) {
    Str entry = {file.bytes.data + at, strnlen(file.bytes.data + at, file.bytes.length - at)};
    at += entry.length + 1;
    if (str_take_prefix(&entry, name) && str_take_prefix(&entry, "="))
      value = str_copy(arena, entry);
  }
  file_close(&file);
  return value;
}

const char *member_label(Arena *arena, const Member *member) {
  return arena_printf(arena, "process %d (%s)", member->pid, member->name);
}
