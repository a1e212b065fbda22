/* An entry is a letter for its kind, its text and a NUL. It takes one write, so entries never mix.
 */
#include "tools/wrapper/journal.h"

#include "support/file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool journal_add(const char *path, Entry kind, const char *text, Error *error) {
  int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0)
    return fail_errno(error, path, "open");
  Arena arena = {0};
  const char *entry = arena_printf(&arena, "%c%s", 'A' + kind, text);
  bool is_written = file_write_descriptor(file, path, (Str){entry, strlen(entry) + 1}, error);
  close(file);
  arena_free(&arena);
  return is_written;
}

bool journal_read(Arena *arena, const char *path, Journal *journal, Error *error) {
  *journal = (Journal){0};
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  Str all = str_copy(arena, file.bytes);
  file_close(&file);
  VEC(Str) entries = {0};
  for (const char *at = all.data; at < all.data + all.length; at += strlen(at) + 1)
    vec_push(arena, &entries, str_from(at));
  vec_sort(&entries, compare_strs);
  for (uint32_t i = 0; i < entries.count; i++) {
    Str entry = entries.items[i];
    unsigned kind = (unsigned)(entry.data[0] - 'A');
    if (kind >= ENTRY_KINDS)
      return fail(error, "%s: something other than afdo has written here", path);
    if (!i || !str_equal(entry, entries.items[i - 1]))
      vec_push(arena, &journal->entries[kind], entry.data + 1);
  }
  return true;
}
