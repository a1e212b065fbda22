/* A text file has no index and no summary, so all of it is parsed; with a selection, the rest is
 * then let go. A line belongs to the innermost entry whose own line is indented less. */
#include "profile/formats/text.h"

#include "profile/merge.h"
#include "support/count.h"
#include "support/text.h"

#include <string.h>

typedef struct OpenEntry {
  Node *node;
  size_t indent, depth;
} OpenEntry;

typedef struct Parser {
  Profile *profile;
  Error *error;
  size_t line_number;
  VEC(OpenEntry) open; /* the top-level entry, then the inlinees around the current line */
  size_t entry_line;   /* of the top-level entry */
  bool entry_has_checksum;
  char entry_blank;       /* what the top-level entry is indented with, once known */
  size_t first_unchecked; /* the line of the first top-level entry that has no checksum */
} Parser;

static bool parse_count(Str text, uint64_t *count, Error *error) {
  if (str_to_number(text, UINT64_MAX, count))
    return true;
  if (str_is_digits(text))
    return fail(error, "the number %.*s does not fit in 64 bits", STR_EXCERPT(text));
  return fail(error, "expected a whole number, found '%.*s'", STR_EXCERPT(text));
}

static bool add_count(Str text, uint64_t *sum, Error *error) {
  uint64_t count;
  if (!parse_count(text, &count, error))
    return false;
  *sum = count_add(*sum, count);
  return true;
}

static bool parse_location(Str text, Location *at, Error *error) {
  Str id_text = text, discriminator_text = {"0", 1};
  str_split_last(text, '.', &id_text, &discriminator_text);
  uint64_t id, discriminator;
  if (!str_to_number(id_text, UINT32_MAX, &id) ||
      !str_to_number(discriminator_text, UINT32_MAX, &discriminator))
    return fail(error, "expected a location such as 3 or 3.1, found '%.*s'", STR_EXCERPT(text));
  *at = (Location){(uint32_t)id, (uint32_t)discriminator};
  return true;
}

static bool parse_symbol(Parser *parser, Str name, const Symbol **symbol) {
  name = str_trim(name);
  if (!name.length)
    return fail(parser->error, "a function's name is missing");
  /* No function's name is a number: this is how MD5 names are written as text. */
  Guid guid;
  *symbol = str_to_number(name, UINT64_MAX, &guid) ? profile_symbol(parser->profile, guid, (Str){0})
                                                   : profile_symbol_named(parser->profile, name);
  return true;
}

static bool too_deep(Parser *parser) {
  return fail(parser->error, "the context is more than %d calls deep", MAX_CONTEXT_DEPTH);
}

/* main:3 @ parse:7.1 @ next */
static bool parse_context(Parser *parser, Str frames, OpenEntry *entry) {
  Location site = {0};
  for (bool is_leaf = false; !is_leaf;) {
    size_t length = frames.length;
    Str frame = str_take_until(&frames, " @ "), name = frame, location;
    is_leaf = frame.length == length;
    Location next_site = {0};
    if (!is_leaf && !str_split_last(frame, ':', &name, &location))
      return fail(parser->error, "the frame '%.*s' has no call site", STR_EXCERPT(frame));
    if (!is_leaf && !parse_location(str_trim(location), &next_site, parser->error))
      return false;
    const Symbol *symbol;
    if (!parse_symbol(parser, name, &symbol))
      return false;
    if (++entry->depth > MAX_CONTEXT_DEPTH)
      return too_deep(parser);
    entry->node = entry->node ? node_child(parser->profile, entry->node, site, symbol)
                              : profile_root(parser->profile, symbol);
    site = next_site;
  }
  return true;
}

static void close_entry(Parser *parser) {
  if (parser->open.count && !parser->entry_has_checksum && !parser->first_unchecked)
    parser->first_unchecked = parser->entry_line;
  parser->open.count = 0;
  parser->entry_has_checksum = false;
  parser->entry_blank = '\0';
}

static bool open_top_level(Parser *parser, Str name, OpenEntry *entry) {
  Profile *profile = parser->profile;
  Layout layout = str_take_prefix(&name, "[") ? LAYOUT_CONTEXT : LAYOUT_NESTED;
  if (profile->roots.count && layout != profile->kind.layout)
    return fail(parser->error, "entries with and without a [context] are mixed in one profile");
  profile->kind.layout = layout;
  if (layout == LAYOUT_CONTEXT) {
    if (!name.length || name.data[name.length - 1] != ']')
      return fail(parser->error, "the context has no closing ']'");
    return parse_context(parser, (Str){name.data, name.length - 1}, entry);
  }
  const Symbol *symbol;
  if (!parse_symbol(parser, name, &symbol))
    return false;
  *entry = (OpenEntry){profile_root(profile, symbol), 0, 1};
  return true;
}

/* name:total:head, or [context]:total:head */
static bool parse_header(Parser *parser, Str line) {
  Str name, total, head;
  if (!str_split_last(line, ':', &name, &head) || !str_split_last(name, ':', &name, &total))
    return fail(parser->error, "expected 'name:total:head', found '%.*s'%s", STR_EXCERPT(line),
                parser->open.count ? "" : "; is this a sample profile?");
  close_entry(parser);
  OpenEntry entry = {0};
  if (!open_top_level(parser, str_trim(name), &entry))
    return false;
  entry.node->sampled = true;
  parser->entry_line = parser->line_number;
  vec_push(&parser->profile->arena, &parser->open, entry);
  return add_count(str_trim(total), &entry.node->total, parser->error) &&
         add_count(str_trim(head), &entry.node->head, parser->error);
}

static bool parse_metadata(Parser *parser, Node *node, Str line) {
  uint64_t value;
  if (str_take_prefix(&line, "!CFGChecksum:")) {
    parser->profile->kind.probes = true;
    parser->entry_has_checksum |= parser->open.count == 1;
    return parse_count(str_trim(line), &value, parser->error) &&
           node_set_checksum(node, value, parser->error);
  }
  if (str_take_prefix(&line, "!Attributes:")) {
    if (!str_to_number(str_trim(line), UINT32_MAX, &value))
      return fail(parser->error, "expected attribute flags, found '%.*s'", STR_EXCERPT(line));
    node->attributes |= (uint32_t)value;
    parser->profile->kind.preinlined |= (value & ATTRIBUTE_SHOULD_INLINE) != 0;
    return true;
  }
  /* A hint that an entry has no inlinees, which the entry itself shows. */
  if (str_is(line, "!Flat"))
    return true;
  return fail(parser->error, "expected !CFGChecksum or !Attributes, found '%.*s'",
              STR_EXCERPT(line));
}

/* name:count name:count …  A name may hold spaces and colons, so it ends at a word that ends in a
 * colon and a number. */
static bool parse_targets(Parser *parser, Record *record, Str text) {
  while (text.length) {
    Str rest = text, before, count;
    while (!str_split_last(str_take_word(&text), ':', &before, &count) || !str_is_digits(count))
      if (!text.length)
        return fail(parser->error, "expected 'callee:count', found '%.*s'", STR_EXCERPT(rest));
    const Symbol *callee;
    if (!parse_symbol(parser, (Str){rest.data, (size_t)(count.data - 1 - rest.data)}, &callee) ||
        !add_count(count, &record_target(parser->profile, record, callee)->count, parser->error))
      return false;
  }
  return true;
}

/* name:total */
static bool open_inlinee(Parser *parser, OpenEntry caller, Location site, Str text, size_t indent) {
  Str name, total;
  const Symbol *callee;
  if (str_take_prefix(&text, "vtables "))
    return fail(parser->error, "vtable profiles are not supported");
  if (!str_split_last(text, ':', &name, &total))
    return fail(parser->error, "expected a count or 'callee:total', found '%.*s'",
                STR_EXCERPT(text));
  if (caller.depth == MAX_CONTEXT_DEPTH)
    return too_deep(parser);
  if (!parse_symbol(parser, name, &callee))
    return false;
  Node *node = node_child(parser->profile, caller.node, site, callee);
  node->sampled = node->inlined = true;
  vec_push(&parser->profile->arena, &parser->open, (OpenEntry){node, indent, caller.depth + 1});
  return add_count(str_trim(total), &node->total, parser->error);
}

static bool parse_indented(Parser *parser, Str line, size_t indent) {
  while (parser->open.items[parser->open.count - 1].indent >= indent)
    parser->open.count--;
  OpenEntry entry = parser->open.items[parser->open.count - 1];
  if (line.data[0] == '!')
    return parse_metadata(parser, entry.node, line);

  Str rest = line, location = str_take_until(&rest, ":");
  rest = str_trim(rest);
  if (!rest.length)
    return fail(parser->error, "expected 'location: count', found '%.*s'", STR_EXCERPT(line));
  Location at;
  if (!parse_location(str_trim(location), &at, parser->error))
    return false;
  Str targets = rest, count = str_take_word(&targets);
  if (!str_is_digits(count))
    return open_inlinee(parser, entry, at, rest, indent);
  Record *record = node_record(parser->profile, entry.node, at);
  return add_count(count, &record->count, parser->error) && parse_targets(parser, record, targets);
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

static bool parse_line(Parser *parser, Str line) {
  Str text = str_trim(line);
  if (!text.length || text.data[0] == '#')
    return true;
  if (memchr(text.data, '\0', text.length))
    return fail(parser->error, "the line holds binary data; this is not a sample profile, or a "
                               "damaged one");
  Str indentation = {line.data, (size_t)(text.data - line.data)};
  if (!indentation.length)
    return parse_header(parser, text);
  if (!parser->open.count)
    return fail(parser->error, "an indented line comes before any 'name:total:head' line");
  return check_indentation(parser, indentation) && parse_indented(parser, text, indentation.length);
}

static bool parse_all(Profile *profile, const char *path, Str text, Error *error) {
  Parser parser = {.profile = profile, .error = error};
  while (text.length) {
    parser.line_number++;
    if (!parse_line(&parser, text_take_line(&text)))
      return fail_within(error, "%s:%zu", path, parser.line_number);
  }
  close_entry(&parser);
  if (!profile->roots.count)
    return fail(error, "%s: the file holds no samples; record the profile again", path);
  if (profile->kind.probes && parser.first_unchecked)
    return fail(error,
                "%s:%zu: this entry has no !CFGChecksum, though others do; the file is cut short, "
                "or mixes probe-based and line-based profiles",
                path, parser.first_unchecked);
  profile_summarize(profile);
  return true;
}

/* The same context in another profile, made if need be. */
static Node *mirror(Profile *profile, const Node *node) {
  const Symbol *function = profile_symbol(profile, node->function->guid, node->function->name);
  if (!node->parent)
    return profile_root(profile, function);
  return node_child(profile, mirror(profile, node->parent), node->site, function);
}

static bool copy_selected(Profile *profile, const Node *node, const Selection *only, Error *error) {
  if (selection_find(only, node->function->guid))
    return node_merge(profile, mirror(profile, node), node, 1, error);
  for (uint32_t i = 0; i < node->children.count; i++)
    if (!copy_selected(profile, node->children.items[i], only, error))
      return false;
  return true;
}

static bool keep_selected(Profile *profile, const Profile *whole, const Selection *only,
                          Error *error) {
  profile->kind = whole->kind;
  profile->summary = whole->summary;
  profile->summary.entries = (__typeof__(whole->summary.entries)){0};
  for (uint32_t i = 0; i < whole->summary.entries.count; i++)
    vec_push(&profile->arena, &profile->summary.entries, whole->summary.entries.items[i]);
  for (uint32_t i = 0; i < whole->symbols.count; i++) {
    Selected *selected =
        selection_meet(only, whole->symbols.items[i]->guid, whole->symbols.items[i]->name);
    if (selected)
      selected->mentioned = true;
  }
  for (uint32_t i = 0; i < whole->roots.count; i++)
    if (!copy_selected(profile, whole->roots.items[i], only, error))
      return false;
  return true;
}

bool text_read(Profile *profile, const char *path, Str text, const Selection *only, Error *error) {
  if (!only)
    return parse_all(profile, path, text, error);
  Profile whole = {0};
  bool read = parse_all(&whole, path, text, error) && keep_selected(profile, &whole, only, error);
  profile_free(&whole);
  return read;
}
