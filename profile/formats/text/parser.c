/* A line belongs to the innermost entry whose own line is indented less. An entry goes to the
 * builder when it ends. */
#include "profile/formats/text/parser.h"

#include "profile/formats/text/text.h"
#include "profile/merge.h"
#include "profile/values.h"
#include "support/count.h"
#include "support/text.h"

#include <inttypes.h>
#include <string.h>

enum { USUAL_RECORDS = 32 };

typedef struct OpenEntry {
  Node node;
  size_t indent, line;
} OpenEntry;

typedef struct Parser {
  Builder *builder;
  Origin origin;
  Layout layout;
  PartFacts *facts;
  Error *error;
  Arena scratch, draft; /* for the part, and for one top-level entry */
  VEC(OpenEntry) open;  /* the top-level entry, then the inlinees around the current line */
  Frames frames;        /* of the innermost */
  bool entry_has_checksum;
  char entry_blank; /* what the top-level entry is indented with, once known */
  NameCache *names;
} Parser;

static bool parse_count(Str text, uint64_t *count, Error *error) {
  if (str_to_number(text, UINT64_MAX, count))
    return true;
  if (str_is_digits(text))
    return fail(error, "the number %.*s does not fit in 64 bits", STR_EXCERPT(text));
  return fail(error, "expected a whole number, found '%.*s'", STR_EXCERPT(text));
}

static bool parse_location(Str text, Location *at, Error *error) {
  uint64_t id, discriminator = 0;
  Str before, after;
  if (!str_to_number(text, UINT32_MAX, &id) &&
      !(str_split_last(text, '.', &before, &after) && str_to_number(before, UINT32_MAX, &id) &&
        str_to_number(after, UINT32_MAX, &discriminator)))
    return fail(error, "expected a location such as 3 or 3.1, found '%.*s'", STR_EXCERPT(text));
  *at = (Location){(uint32_t)id, (uint32_t)discriminator};
  return true;
}

static bool parse_symbol(Parser *parser, Str name, const Symbol **symbol) {
  name = str_trim(name);
  uint64_t hash = name_hash(name);
  CachedName *cached = &parser->names->slots[hash & (parser->names->count - 1)];
  if (cached->hash != hash || !cached->symbol) {
    /* No function's name is a number: this is how MD5 names are written as text. LLVM also writes
     * an empty name, which is GUID 0 here as in extbinary. */
    Guid guid = 0;
    bool is_md5 = str_to_number(name, UINT64_MAX, &guid);
    *cached = (CachedName){hash, builder_symbol(parser->builder, guid, is_md5 ? (Str){0} : name)};
  }
  *symbol = cached->symbol;
  return true;
}

static bool push_frame(Parser *parser, Location site, Str name) {
  const Symbol *function;
  if (parser->frames.count == MAX_CONTEXT_DEPTH)
    return fail(parser->error, "the context is more than %d calls deep", MAX_CONTEXT_DEPTH);
  if (!parse_symbol(parser, name, &function))
    return false;
  frames_push(&parser->scratch, &parser->frames, site, function);
  return true;
}

/* LLVM takes a missing number for 0, and a line above the function's first as a negative one. */
static bool read_call_site(Str text, Location *site) {
  bool is_negative = str_take_prefix(&text, "-");
  Str line = str_take_until(&text, ".");
  uint64_t id = 0, discriminator = 0;
  if (((line.length || is_negative) && !str_to_number(line, UINT32_MAX, &id)) ||
      (text.length && !str_to_number(text, UINT32_MAX, &discriminator)))
    return false;
  *site = (Location){(uint32_t)(is_negative ? 0 - id : id), (uint32_t)discriminator};
  return true;
}

/* main:3 @ parse:7.1 @ next. A caller may lack its call site, and the last frame may have one,
 * which means nothing. */
static bool parse_context(Parser *parser, Str frames) {
  for (Location site = {0};;) {
    size_t length = frames.length;
    Str frame = str_take_until(&frames, " @ "), name, location;
    Location next = {0};
    bool is_last = frame.length == length, has_colon = str_split_last(frame, ':', &name, &location);
    bool has_site = has_colon && read_call_site(str_trim(location), &next);
    if (has_colon && !has_site && !is_last && !str_contains(frame, "::"))
      return fail(parser->error, "expected a location such as 3 or 3.1, found '%.*s'",
                  STR_EXCERPT(location));
    if (!push_frame(parser, site, has_site ? name : frame))
      return false;
    if (is_last)
      return true;
    site = next;
  }
}

static Node *open_entry(Parser *parser, size_t indent) {
  vec_push(&parser->scratch, &parser->open,
           (OpenEntry){{.sampled = true}, indent, parser->facts->lines});
  return &parser->open.items[parser->open.count - 1].node;
}

static bool close_innermost(Parser *parser) {
  OpenEntry *entry = &parser->open.items[--parser->open.count];
  node_normalize(&parser->draft, &entry->node);
  bool added =
      builder_add(parser->builder, &parser->frames, &entry->node, parser->origin, parser->error);
  parser->frames.count--;
  if (!added)
    parser->facts->lines = entry->line;
  return added;
}

static bool close_all(Parser *parser) {
  if (parser->open.count && !parser->entry_has_checksum && !parser->facts->first_unchecked)
    parser->facts->first_unchecked = parser->open.items[0].line;
  while (parser->open.count)
    if (!close_innermost(parser))
      return false;
  parser->frames.count = 0;
  parser->entry_has_checksum = false;
  parser->entry_blank = '\0';
  arena_reset(&parser->draft);
  return true;
}

static bool parse_top_level_name(Parser *parser, Str name) {
  if (str_take_prefix(&name, "[") != (parser->layout == LAYOUT_CONTEXT))
    return fail(parser->error, "entries with and without a [context] are mixed in one profile");
  if (parser->layout == LAYOUT_NESTED)
    return push_frame(parser, (Location){0}, name);
  if (!name.length || name.data[name.length - 1] != ']')
    return fail(parser->error, "the context has no closing ']'");
  return parse_context(parser, (Str){name.data, name.length - 1});
}

/* name:total:head, or [context]:total:head */
static bool parse_header(Parser *parser, Str line) {
  Str name, total, head;
  if (!str_split_last(line, ':', &name, &head) || !str_split_last(name, ':', &name, &total))
    return fail(parser->error, "expected 'name:total:head', found '%.*s'%s", STR_EXCERPT(line),
                parser->open.count ? "" : "; is this a sample profile?");
  if (!close_all(parser) || !parse_top_level_name(parser, str_trim(name)))
    return false;
  parser->facts->entries++;
  Node *node = open_entry(parser, 0);
  vec_reserve(&parser->draft, &node->body, USUAL_RECORDS);
  return parse_count(str_trim(total), &node->total, parser->error) &&
         parse_count(str_trim(head), &node->head, parser->error);
}

/* A checksum holds the size of the CFG's edges, four bytes each, above their CRC. */
static bool is_odd(uint64_t checksum) {
  uint16_t edge_bytes = (uint16_t)(checksum >> 32);
  return edge_bytes ? edge_bytes % 4 != 0 : (uint32_t)checksum != UINT32_MAX;
}

static bool parse_checksum(Parser *parser, Node *node, Str text) {
  uint64_t checksum;
  if (!parse_count(text, &checksum, parser->error))
    return false;
  if (node->checksum && checksum && node->checksum != checksum)
    return fail(parser->error, "the entry has the checksum %" PRIu64 " already", node->checksum);
  node->checksum = checksum ? checksum : node->checksum;
  parser->entry_has_checksum |= parser->open.count == 1;
  parser->facts->checksums++;
  parser->facts->odd_checksums += is_odd(checksum);
  parser->facts->ends_in_odd_checksum = is_odd(checksum);
  return true;
}

static bool parse_metadata(Parser *parser, Node *node, Str line) {
  if (str_take_prefix(&line, "!CFGChecksum:"))
    return parse_checksum(parser, node, str_trim(line));
  if (str_take_prefix(&line, "!Attributes:")) {
    uint64_t value;
    if (!str_to_number(str_trim(line), UINT32_MAX, &value))
      return fail(parser->error, "expected attribute flags, found '%.*s'", STR_EXCERPT(line));
    node->attributes |= (uint32_t)value;
    parser->facts->preinlined |= (value & ATTRIBUTE_SHOULD_INLINE) != 0;
    return true;
  }
  /* A hint that an entry has no inlinees, which the entry itself shows. */
  if (str_is(line, "!Flat"))
    return true;
  return fail(parser->error, "expected !CFGChecksum or !Attributes, found '%.*s'",
              STR_EXCERPT(line));
}

/* Takes one of: name:count name:count …  A name may hold spaces and colons, so it ends at a word
 * that ends in a colon and a number. */
static bool take_target(Parser *parser, Str *text, CallTarget *target) {
  Str rest = *text, before, count;
  while (!str_split_last(str_take_word(text), ':', &before, &count) || !str_is_digits(count))
    if (!text->length)
      return fail(parser->error, "expected 'callee:count', found '%.*s'", STR_EXCERPT(rest));
  Str name = {rest.data, (size_t)(count.data - 1 - rest.data)};
  if (!name.length)
    return fail(parser->error, "a function's name is missing");
  return parse_symbol(parser, name, &target->callee) &&
         parse_count(count, &target->count, parser->error);
}

static bool parse_record(Parser *parser, Node *node, Location at, Str count, Str targets) {
  Record record = {.at = at};
  if (!parse_count(count, &record.count, parser->error))
    return false;
  for (CallTarget target; targets.length; vec_push(&parser->draft, &record.targets, target))
    if (!take_target(parser, &targets, &target))
      return false;
  vec_push(&parser->draft, &node->body, record);
  return true;
}

static bool parse_vtables(Parser *parser, Node *node, Location at, Str text) {
  while (text.length) {
    CallTarget seen;
    if (!take_target(parser, &text, &seen))
      return false;
    node_append_value(&parser->draft, node,
                      (ValueCount){VALUE_VTABLE, at, {.vtable = seen.callee}, seen.count});
  }
  return true;
}

/* kind location value:count value:count … */
static bool parse_value_site(Parser *parser, Node *node, Str text) {
  Str kind = str_take_word(&text);
  ValueCount seen = {.kind = value_kind_named(kind)};
  if (!seen.kind || seen.kind == VALUE_VTABLE)
    return fail(parser->error, "expected a kind of value such as 'size', found '%.*s'",
                STR_EXCERPT(kind));
  if (!parse_location(str_take_word(&text), &seen.at, parser->error))
    return false;
  do {
    Str pair = str_take_word(&text), value, count;
    if (!str_split_last(pair, ':', &value, &count))
      return fail(parser->error, "expected 'value:count', found '%.*s'", STR_EXCERPT(pair));
    if (!parse_count(value, &seen.value, parser->error) ||
        !parse_count(count, &seen.count, parser->error))
      return false;
    node_append_value(&parser->draft, node, seen);
  } while (text.length);
  return true;
}

/* name:total */
static bool open_inlinee(Parser *parser, Location site, Str text, size_t indent) {
  Str name, total;
  if (!str_split_last(text, ':', &name, &total))
    return fail(parser->error, "expected a count or 'callee:total', found '%.*s'",
                STR_EXCERPT(text));
  if (!push_frame(parser, site, name))
    return false;
  Node *node = open_entry(parser, indent);
  node->inlined = parser->layout == LAYOUT_CONTEXT; /* the builder knows the other layout's rule */
  return parse_count(str_trim(total), &node->total, parser->error);
}

static bool parse_indented(Parser *parser, Str line, size_t indent) {
  while (parser->open.items[parser->open.count - 1].indent >= indent)
    if (!close_innermost(parser))
      return false;
  Node *node = &parser->open.items[parser->open.count - 1].node;
  if (line.data[0] == '!')
    return parse_metadata(parser, node, line);
  if (str_take_prefix(&line, TEXT_VALUES))
    return parse_value_site(parser, node, str_trim(line));

  Str rest = line, location = str_take_until(&rest, ":");
  rest = str_trim(rest);
  if (!rest.length)
    return fail(parser->error, "expected 'location: count', found '%.*s'", STR_EXCERPT(line));
  Location at;
  if (!parse_location(str_trim(location), &at, parser->error))
    return false;
  Str targets = rest, word = str_take_word(&targets);
  if (str_is_digits(word))
    return parse_record(parser, node, at, word, targets);
  if (str_is(word, "vtables"))
    return parse_vtables(parser, node, at, targets);
  return open_inlinee(parser, at, rest, indent);
}

/* A tab has no known width, so it cannot be compared with spaces where the depth is in question. */
static bool check_indentation(Parser *parser, Str indentation) {
  if (parser->open.count == 1)
    parser->entry_blank = indentation.data[0];
  else
    for (size_t i = 0; i < indentation.length; i++)
      if (indentation.data[i] != parser->entry_blank)
        return fail(parser->error, "tabs and spaces are mixed, so the nesting is unclear");
  return true;
}

/* Words that a later afdo has added are skipped. */
static bool parse_quality(Parser *parser, Str words) {
  Quality quality = {0};
  while (words.length) {
    Str word = str_take_word(&words), value = word, name = str_take_until(&value, "=");
    quality.is_exact |= str_is(word, "exact");
    for (unsigned i = 0; i < QUALITY_NUMBERS; i++)
      if (str_is(name, quality_number_name(i)) &&
          !str_to_number(value, UINT64_MAX, quality_number(&quality, i)))
        return fail(parser->error,
                    "the quality comment is damaged: expected '%s=NUMBER', found '%.*s'",
                    quality_number_name(i), STR_EXCERPT(word));
  }
  quality_add(&parser->facts->quality, quality);
  return quality_is_known(quality) ||
         fail(parser->error, "the quality comment is damaged: " NO_BURSTS);
}

static bool parse_line(Parser *parser, Str line) {
  Str text = str_trim(line);
  /* Files that were joined with cat have a byte order mark where each begins. */
  if (text.length && text.data[0] == '\xef' && str_take_prefix(&line, "\xef\xbb\xbf"))
    text = str_trim(line);
  if (!text.length || (text.data[0] == '#' && !str_starts_with(text, TEXT_VALUES)))
    return !str_take_prefix(&text, TEXT_QUALITY) || parse_quality(parser, str_trim(text));
  Str indentation = {line.data, (size_t)(text.data - line.data)};
  if (!indentation.length && text.data[0] == '#')
    return fail(parser->error, "a value site must be indented like the counts of its entry");
  if (!indentation.length)
    return parse_header(parser, text);
  if (!parser->open.count)
    return fail(parser->error, "an indented line comes before any 'name:total:head' line");
  return check_indentation(parser, indentation) && parse_indented(parser, text, indentation.length);
}

static bool parse_lines(Parser *parser, Str text) {
  const char *binary = memchr(text.data, '\0', text.length);
  while (text.length) {
    parser->facts->lines++;
    parser->facts->ends_in_odd_checksum = false;
    Str line = text_take_line(&text);
    if (binary && binary < text.data)
      return fail(parser->error,
                  "the line holds binary data; this is not a sample profile, or a damaged one");
    if (!parse_line(parser, line))
      return false;
    parser->facts->ends_in_odd_checksum &= line.data + line.length == text.data;
  }
  return close_all(parser);
}

bool text_parse_part(Builder *builder, Origin origin, Layout layout, NameCache *names, Str text,
                     PartFacts *facts, Error *error) {
  *facts = (PartFacts){0};
  Parser parser = {.builder = builder,
                   .origin = origin,
                   .layout = layout,
                   .names = names,
                   .facts = facts,
                   .error = error};
  bool parsed = parse_lines(&parser, text);
  arena_free(&parser.scratch);
  arena_free(&parser.draft);
  return parsed;
}
