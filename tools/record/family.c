#include "tools/record/family.h"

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
enum { FIELD_PARENT = 4, FIELD_USER_TIME = 14, FIELD_SYSTEM_TIME, FIELD_THREADS = 20, FIELD_STARTED = 22, FIELD_STACK = 28 };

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
  member->started = fields[FIELD_STARTED];
  member->cpu_ms = (fields[FIELD_USER_TIME] + fields[FIELD_SYSTEM_TIME]) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
  member->incarnation = key_extend(fields[FIELD_STACK], name_hash(str_from(member->name)));
  return has_exited && fields[FIELD_THREADS] <= 1 ? -1 : (pid_t)fields[FIELD_PARENT];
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

static void read_status(Member *member) {
  enum { LAST = 99, SAMPLERS_OTHER_SIGNAL = 60 };
  const uint64_t faults = 1U << (SIGSEGV - 1) | 1U << (SIGBUS - 1) | 1U << (SIGILL - 1) | 1U << (SIGFPE - 1);
  const uint64_t samplers = 1U << (SIGURG - 1) | 1UL << (SAMPLERS_OTHER_SIGNAL - 1);
  char text[TEXT_BYTES];
  if (!read_text(member->pid, "status", text))
    return;
  uint64_t caught = status_number(text, "\nSigCgt:", 0, 16), mounts = inode_of(member->pid, "ns/mnt");
  member->has_handlers = (caught & faults) == faults && caught & samplers;
  member->own_pid = (pid_t)status_number(text, "\nNSpid:", LAST, 10);
  member->own_pid = member->own_pid ? member->own_pid : member->pid;
  Standing *standing = &member->standing;
  *standing = (Standing){(uid_t)status_number(text, "\nUid:", 1, 10), (gid_t)status_number(text, "\nGid:", 1, 10),
                         inode_of(member->pid, "ns/pid"), mounts ? key_extend(mounts, inode_of(member->pid, "root")) : 0};
  member->has_two_users = standing->user != status_number(text, "\nUid:", 0, 10);
  const uint64_t parts[] = {standing->user, standing->root, status_number(text, "\nCapEff:", 0, 16)};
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

bool family_start_with(Family *family, pid_t pid, Error *error) {
  Member member = {.is_alive = true};
  if (read_stat(pid, &member) < 0)
    return fail(error, "there is no process %d", pid);
  char text[TEXT_BYTES];
  pid_t process = read_text(pid, "status", text) ? (pid_t)status_number(text, "\nTgid:", 0, 10) : pid;
  if (process != pid)
    return fail(error, "%d is a thread; name its process, %d", pid, process);
  read_status(&member);
  vec_push(&family->arena, &family->members, member);
  family->strangers = (Map){0};
  return true;
}

typedef struct Newcomer {
  Member member;
  pid_t parent;
} Newcomer;

typedef VEC(Newcomer) Newcomers;

/* A stranger never becomes a member, so only new ids are read. */
static Newcomers find_newcomers(Family *family, Arena *arena, const Map *alive, Map *strangers) {
  Newcomers found = {0};
  DIR *folder = opendir("/proc");
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid <= 0 || pid == family->excluded || pid == getpid() || map_find(alive, (uint64_t)pid))
      continue;
    Newcomer newcomer = {.member.is_alive = true};
    if (map_number(&family->strangers, (uint64_t)pid) == entry->d_ino)
      map_slot(arena, strangers, (uint64_t)pid)->number = entry->d_ino;
    else if ((newcomer.parent = read_stat(pid, &newcomer.member)) >= 0) {
      map_slot(arena, strangers, (uint64_t)pid)->number = entry->d_ino;
      vec_push(arena, &found, newcomer);
    }
  }
  if (folder)
    closedir(folder);
  return found;
}

void family_scan(Family *family) {
  Arena arena = {0};
  Map alive = {0}, strangers = {0};
  uint32_t kept = 0;
  for (uint32_t i = 0; i < family->members.count; i++) {
    Member *member = &family->members.items[i];
    if (member->is_alive)
      update(member);
    if (member->is_alive)
      map_slot(&arena, &alive, (uint64_t)member->pid);
    if (member->is_alive || (member->obstacle && member->cpu_ms > member->first_cpu_ms))
      family->members.items[kept++] = *member;
  }
  family->members.count = kept;
  Newcomers newcomers = find_newcomers(family, &arena, &alive, &strangers);
  for (size_t before = SIZE_MAX; before != alive.count;) {
    before = alive.count;
    for (Newcomer *new = newcomers.items; new < newcomers.items + newcomers.count; new++) {
      bool belongs = (family->parent && new->parent == family->parent) || map_find(&alive, (uint64_t)new->parent);
      if (!belongs || map_find(&alive, (uint64_t)new->member.pid))
        continue;
      map_slot(&arena, &alive, (uint64_t)new->member.pid);
      read_status(&new->member);
      vec_push(&family->arena, &family->members, new->member);
    }
  }
  family->alive_count = (uint32_t)alive.count;
  arena_free(&family->stranger_arena);
  family->stranger_arena = arena;
  family->strangers = strangers;
}

void family_renew(Family *family) {
  for (uint32_t i = 0; i < family->members.count; i++)
    family->members.items[i].obstacle = NULL;
  family_scan(family);
  for (uint32_t i = 0; i < family->members.count; i++) {
    Member *member = &family->members.items[i];
    member->is_attended = false;
    member->first_cpu_ms = member->cpu_ms;
  }
}

void family_free(Family *family) {
  arena_free(&family->arena);
  arena_free(&family->stranger_arena);
}

bool member_maps(const Member *member, const char *part, bool unknown) {
  InputFile maps;
  Error ignored;
  if (!file_open(&maps, path_of((char[PATH_BYTES]){0}, member->pid, "maps"), &ignored))
    return unknown;
  bool has_it = str_contains(maps.bytes, part);
  file_close(&maps);
  return has_it;
}

const char *member_label(Arena *arena, const Member *member) {
  return arena_printf(arena, "process %d (%s)", member->pid, member->name);
}
