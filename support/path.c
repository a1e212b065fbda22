#include "support/path.h"

#include <string.h>

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *path_parent(Arena *arena, const char *path) {
  size_t length = (size_t)(path_name(path) - path);
  if (length <= 1)
    return length && path[1] ? "/" : NULL;
  return arena_string(arena, path, length - 1);
}

const char *path_from(Arena *arena, const char *folder, const char *path) {
  return *path == '/'
             ? path
             : arena_printf(arena, "%s/%s", folder[1] || *folder != '/' ? folder : "", path);
}

bool path_is_within(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 &&
         (length == 1 || !path[length] || path[length] == '/');
}

const char *path_common(Arena *arena, const char *a, const char *b) {
  while (a && !path_is_within(b, a))
    a = path_parent(arena, a);
  return a ? a : "/";
}

const char *path_tail(Arena *arena, const char *path, const char *other) {
  const char *tail = path + strlen(path_common(arena, path, other));
  tail += strspn(tail, "/");
  return *tail ? tail : ".";
}
