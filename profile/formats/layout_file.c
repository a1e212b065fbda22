#include "profile/formats/layout_file.h"

#include "support/text.h"

#include <inttypes.h>

#define MAGIC "# afdo layout "
#define VERSION "1"
#define FUNCTION "# function "
#define RAN "# ran"
#define IDLE "# idle"

enum { KEY_DIGITS = 16 };

bool layout_file_is(Str text) {
  return str_starts_with(text, MAGIC);
}

bool layout_file_read(Arena *arena, const char *path, Str text, LayoutEntries *entries,
                      Error *error) {
  *entries = (LayoutEntries){0};
  Str decoded = text_as_utf8(arena, text);
  if (!layout_file_is(text) && layout_file_is(decoded))
    return fail(error, "%s:1: LLVM cannot read past its byte order mark; save it as ASCII", path);
  Str version = text_take_line(&text);
  if (!str_take_prefix(&version, MAGIC))
    return fail(error, "%s:1: this is not a layout file; 'afdo layout -o' writes one", path);
  if (!str_is(version, VERSION))
    return fail(error, "%s:1: it has version %s, and this afdo reads version " VERSION, path,
                text_printable(arena, version));
  for (uint32_t line = 2; text.length; line++) {
    LayoutEntry entry = {.names = text_take_line(&text), .blocks = text, .line = line};
    if (!entry.names.length)
      continue;
    if (!str_take_prefix(&entry.names, FUNCTION))
      return fail(error, "%s:%" PRIu32 ": expected '" FUNCTION "NAME'", path, line);
    const char *const starts[] = {RAN, IDLE};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
      line++;
      if (!str_starts_with(text_take_line(&text), starts[i]))
        return fail(error, "%s:%" PRIu32 ": expected '%s KEY...'", path, line, starts[i]);
    }
    entry.blocks.length -= text.length;
    vec_push(arena, entries, entry);
  }
  return true;
}

static bool read_keys(Arena *arena, Str line, const char *start, BlockKeys *keys) {
  if (!str_take_prefix(&line, start))
    return false;
  for (line = str_trim(line); line.length;) {
    Str word = str_take_word(&line);
    uint64_t key;
    if (word.length != KEY_DIGITS || !str_to_hex(word, &key))
      return false;
    vec_push(arena, keys, key);
  }
  return true;
}

bool layout_file_read_blocks(Arena *arena, Str blocks, FunctionLayout *layout) {
  *layout = (FunctionLayout){0};
  return read_keys(arena, text_take_line(&blocks), RAN, &layout->ran) && layout->ran.count &&
         read_keys(arena, text_take_line(&blocks), IDLE, &layout->idle);
}

bool layout_file_check(const char *path, Str text, Error *error) {
  Arena arena = {0};
  LayoutEntries entries;
  bool valid = layout_file_read(&arena, path, text, &entries, error);
  for (uint32_t i = 0; valid && i < entries.count; i++) {
    FunctionLayout layout;
    valid = layout_file_read_blocks(&arena, entries.items[i].blocks, &layout) ||
            fail(error,
                 "%s:%" PRIu32 ": this function needs a block that ran, and keys of %d hexadecimal "
                 "digits",
                 path, entries.items[i].line, KEY_DIGITS);
  }
  arena_free(&arena);
  return valid;
}

void layout_file_begin(Buffer *out) {
  buffer_text(out, MAGIC VERSION "\n");
}

static void write_keys(Buffer *out, const char *start, const BlockKeys *keys) {
  buffer_text(out, start);
  for (uint32_t i = 0; i < keys->count; i++)
    buffer_text(out, arena_printf(out->arena, " %0*" PRIx64, KEY_DIGITS, keys->items[i]));
  buffer_byte(out, '\n');
}

void layout_file_add(Buffer *out, Str names, const FunctionLayout *layout) {
  buffer_text(out, arena_printf(out->arena, FUNCTION "%.*s\n", STR_ARG(names)));
  write_keys(out, RAN, &layout->ran);
  write_keys(out, IDLE, &layout->idle);
}
