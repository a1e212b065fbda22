#include "tools/wrapper/depfile.h"

#include "support/buffer.h"
#include "support/file.h"

#include <string.h>

static void add_make_path(Buffer *out, const char *path) {
  for (; *path; path++) {
    if (strchr(" #$", *path))
      buffer_byte(out, *path == '$' ? '$' : '\\');
    buffer_byte(out, *path);
  }
}

bool depfile_extend(Arena *arena, const char *path, const char *profile, const char *last_lines,
                    Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  Str text = file.bytes;
  size_t end = 0;
  while (end < text.length && text.data[end] != '\n')
    end += text.data[end] == '\\' && end + 1 < text.length ? 2 : 1;
  Buffer out = {.arena = arena};
  buffer_append(&out, (Str){text.data, end});
  if (profile) {
    buffer_byte(&out, ' ');
    add_make_path(&out, profile);
  }
  buffer_append(&out, (Str){text.data + end, text.length - end});
  if (profile) {
    add_make_path(&out, profile);
    buffer_text(&out, ":\n");
  }
  buffer_text(&out, last_lines);
  file_close(&file);
  return file_write(path, buffer_contents(&out), error);
}
