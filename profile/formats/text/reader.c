/* The text is cut, between entries, into parts that threads parse side by side. Only the parts at
 * hand are in memory. What is said of the file, errors too, does not depend on the threads. */
#include "profile/formats/text/text.h"

#include "profile/formats/text/parser.h"
#include "support/file.h"
#include "support/parallel.h"
#include "support/text.h"

#include <pthread.h>
#include <string.h>

enum { PART_BYTES = 1 << 20, FEW_NAMES = 1 << 8, MANY_NAMES = 1 << 17 };

typedef struct Reader {
  Reading *reading;
  size_t cached_names;
  pthread_mutex_t lock; /* for all below */
  Arena scratch;
  Str rest;
  Inflater *more;
  Buffer inflated; /* holds `rest`, if there is an inflater */
  bool knows_layout;
  VEC(PartFacts) parts;
  uint32_t failed_part; /* the first, or UINT32_MAX */
  Error *error;
} Reader;

static bool is_line_end(char byte) {
  return byte == '\n' || byte == '\r';
}

/* The first place at or after `from` where an entry starts, or the end. */
static size_t next_entry(Str text, size_t from) {
  while (from < text.length) {
    /* A byte order mark may hide a comment, so the next entry will have to do. */
    if (is_line_end(text.data[from - 1]) && !strchr(" \t\r\n#\xef", text.data[from]))
      return from;
    Str rest = {text.data + from, text.length - from};
    text_take_line(&rest);
    from = text.length - rest.length;
  }
  return text.length;
}

/* Inflates until a whole part is at hand. Binary data ends that early: the parser will refuse it.
 */
static bool inflate_part(Reader *reader, size_t *length) {
  Buffer *inflated = &reader->inflated;
  memmove(inflated->data, reader->rest.data, reader->rest.length);
  inflated->length = reader->rest.length;
  for (size_t from = PART_BYTES, clean = 0;;) {
    reader->rest = (Str){inflated->data, inflated->length};
    *length = next_entry(reader->rest, from);
    if (*length < inflated->length || inflater_is_done(reader->more) ||
        memchr(inflated->data + clean, '\0', inflated->length - clean))
      return true;
    clean = inflated->length;
    from = from > clean ? from : clean;
    if (inflated->length > MAX_INFLATED_BYTES)
      return fail(reader->error, "an entry is longer than %zu bytes", MAX_INFLATED_BYTES);
    if (!inflater_step(reader->more, inflated, reader->error))
      return false;
  }
}

static void find_layout(Reader *reader, Str part) {
  while (part.length && !reader->knows_layout) {
    Str line = text_take_line(&part);
    str_take_prefix(&line, "\xef\xbb\xbf");
    line = str_trim(line);
    reader->reading->kind.flow_sensitive |= str_is(line, TEXT_FLOW_SENSITIVE);
    reader->knows_layout = line.length && line.data[0] != '#';
    reader->reading->kind.layout = str_starts_with(line, "[") ? LAYOUT_CONTEXT : LAYOUT_NESTED;
  }
}

/* Returns an empty part at the end, and after any failure. */
static Str take_part(Reader *reader, Buffer *copy) {
  const Selection *only = reader->reading->only;
  if (reader->failed_part != UINT32_MAX || (only && only->kind_only && reader->knows_layout))
    return (Str){0};
  size_t length = 0;
  if (!reader->more) {
    length = next_entry(reader->rest, PART_BYTES);
  } else if (!inflate_part(reader, &length)) {
    reader->failed_part = reader->parts.count;
    return (Str){0};
  }
  Str part = {reader->rest.data, length};
  reader->rest = (Str){part.data + length, reader->rest.length - length};
  find_layout(reader, part);
  if (!reader->more)
    return part;
  copy->length = 0;
  buffer_append(copy, part);
  return buffer_contents(copy);
}

static void parse_parts(void *self, size_t thread) {
  (void)thread;
  Reader *reader = self;
  const Reading *reading = reader->reading;
  Arena arena = {0};
  Buffer copy = {.arena = &arena};
  NameCache names = {NEW_ARRAY(&arena, CachedName, reader->cached_names), reader->cached_names};
  pthread_mutex_lock(&reader->lock);
  for (Str part = take_part(reader, &copy); part.length; part = take_part(reader, &copy)) {
    uint32_t number = reader->parts.count;
    Layout layout = reading->kind.layout;
    vec_push(&reader->scratch, &reader->parts, (PartFacts){0});
    pthread_mutex_unlock(&reader->lock);

    PartFacts facts;
    Error error;
    bool parsed = text_parse_part(reading->builders[layout], reading->origin, layout, &names, part,
                                  &facts, &error);
    if (reading->is_mapped)
      file_release(part);

    pthread_mutex_lock(&reader->lock);
    reader->parts.items[number] = facts;
    if (!parsed && number < reader->failed_part) {
      reader->failed_part = number;
      *reader->error = error;
    }
  }
  pthread_mutex_unlock(&reader->lock);
  arena_free(&arena);
}

static PartFacts add_up(const Reader *reader) {
  PartFacts whole = {0};
  for (uint32_t i = 0; i < reader->parts.count && i <= reader->failed_part; i++) {
    PartFacts part = reader->parts.items[i];
    if (part.first_unchecked && !whole.first_unchecked)
      whole.first_unchecked = whole.lines + part.first_unchecked;
    whole.lines += part.lines;
    whole.entries += part.entries;
    whole.checksums += part.checksums;
    whole.odd_checksums += part.odd_checksums;
    if (part.quality.has_terms)
      quality_add(&whole.quality, part.quality.total);
    whole.preinlined |= part.preinlined;
    whole.ends_in_odd_checksum = part.ends_in_odd_checksum;
  }
  return whole;
}

/* Text has no mark for its end, so these are all the signs of a cut that there are. */
static bool judge(const Reader *reader, Error *error) {
  Reading *reading = reader->reading;
  const char *path = reading->origin.path;
  PartFacts whole = add_up(reader);
  if (reader->failed_part == reader->parts.count)
    return fail_within(error, "%s", path);
  if (reader->failed_part != UINT32_MAX)
    return fail_within(error, "%s:%zu", path, whole.lines);
  if (!whole.entries)
    return fail(error, "%s: " NO_SAMPLES, path);
  if (whole.checksums && whole.first_unchecked)
    return fail(error,
                "%s:%zu: this entry has no !CFGChecksum, though others do; the file is cut short, "
                "or mixes probe-based and line-based profiles",
                path, whole.first_unchecked);
  if (whole.ends_in_odd_checksum && whole.odd_checksums == 1 && whole.checksums > 1)
    return fail(error,
                "%s:%zu: the file is cut short, inside this checksum; if it is not, end the line",
                path, whole.lines);
  reading->quality = whole.quality.total;
  reading->kind.probes = whole.checksums;
  reading->kind.preinlined = whole.preinlined;
  return true;
}

bool text_read(Reading *reading, Str text, Inflater *more, Error *error) {
  Reader reader = {.reading = reading,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .rest = text,
                   .more = more,
                   .failed_part = UINT32_MAX,
                   .error = error};
  reader.inflated.arena = &reader.scratch;
  if (more)
    buffer_room(&reader.inflated, text.length);
  bool is_large = text.length > PART_BYTES || (more && !inflater_is_done(more));
  reader.cached_names = is_large ? MANY_NAMES : FEW_NAMES;
  unsigned threads = reading->threads && is_large ? reading->threads : 1;
  parallel_for(threads, threads, parse_parts, &reader);
  bool read = judge(&reader, error);
  arena_free(&reader.scratch);
  return read;
}
