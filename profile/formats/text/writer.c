#include "profile/formats/text/text.h"

#include "profile/formats/write_order.h"
#include "support/count.h"
#include "support/text.h"

#include <string.h>

enum { PIECE_BYTES = 256 << 10 };

/* Where a name stands. Text has no quotes, so each place has names that it cannot hold. */
typedef enum Role { AS_ENTRY = 1, AS_FRAME = 2, AS_INLINEE = 4, AS_TARGET = 8 } Role;

typedef struct Writer {
  ProfileKind kind;
  Buffer *out;
  Arena scratch;
  CallTargets targets;
  Nodes frames;
  uint8_t *barred; /* by Symbol.number: the Roles in which its name would be misread */
  Sink sink;
  Error *error;
  bool failed;
} Writer;

static uint8_t barred_roles(Str name) {
  if (!name.length)
    return 0;
  if (str_trim(name).length != name.length || memchr(name.data, '\0', name.length) ||
      str_contains(name, "\n") || str_contains(name, "\r"))
    return AS_ENTRY | AS_FRAME | AS_INLINEE | AS_TARGET;
  uint8_t roles = str_contains(name, " @ ") ? AS_FRAME : 0;
  if (name.data[0] == '#' || name.data[0] == '[' || str_starts_with(name, "\xef\xbb\xbf"))
    roles |= AS_ENTRY;
  Str rest = name, word = str_take_word(&rest), before, count;
  if (rest.length && (str_is_digits(word) || str_is(word, "vtables")))
    roles |= AS_INLINEE;
  for (; rest.length; word = str_take_word(&rest))
    if (str_split_last(word, ':', &before, &count) && str_is_digits(count))
      roles |= AS_TARGET;
  return roles;
}

static void write_symbol(Writer *writer, const Symbol *symbol, Role role) {
  Str name = symbol->name;
  if (writer->barred[symbol->number] & role && !writer->failed) {
    error_set(writer->error, "%s: text cannot hold the name '%s'; use --format extbinary",
              writer->sink.name,
              text_printable(&writer->scratch, (Str){name.data, count_min(name.length, 200)}));
    writer->failed = true;
  }
  if (name.length)
    buffer_append(writer->out, name);
  else
    buffer_decimal(writer->out, symbol->guid);
}

static void write_number(Buffer *out, const char *before, uint64_t number) {
  buffer_text(out, before);
  buffer_decimal(out, number);
}

static void write_location(Buffer *out, Location at) {
  buffer_decimal(out, at.id);
  if (at.discriminator)
    write_number(out, ".", at.discriminator);
}

static void start_line(Buffer *out, unsigned indent) {
  buffer_byte(out, '\n');
  for (unsigned i = 0; i < indent; i++)
    buffer_byte(out, ' ');
}

static void write_targets(Writer *writer) {
  for (uint32_t i = 0; i < writer->targets.count; i++) {
    buffer_byte(writer->out, ' ');
    write_symbol(writer, writer->targets.items[i].callee, AS_TARGET);
    write_number(writer->out, ":", writer->targets.items[i].count);
  }
}

/* Takes and writes the sites that lie before `end`, or all if that is NULL. */
static void write_vtables(Writer *writer, ValueSpan *rest, const Location *end, unsigned indent) {
  while (rest->count && (!end || location_compare(rest->items->at, *end) < 0)) {
    ValueSpan site = values_take_site(rest);
    start_line(writer->out, indent);
    write_location(writer->out, site.items->at);
    buffer_text(writer->out, ": vtables");
    vtables_in_order(&writer->scratch, site, &writer->targets);
    write_targets(writer);
  }
}

/* As comments, which LLVM skips. */
static void write_value_sites(Buffer *out, const Node *node, unsigned indent) {
  for (ValueSpan rest = node_values(node), site; (site = values_take_site(&rest)).count;) {
    if (site.items->kind == VALUE_VTABLE)
      continue;
    start_line(out, indent);
    buffer_text(out, TEXT_VALUES " ");
    buffer_text(out, value_kind_name(site.items->kind).text);
    buffer_byte(out, ' ');
    write_location(out, site.items->at);
    for (uint32_t i = 0; i < site.count; i++) {
      write_number(out, " ", site.items[i].value);
      write_number(out, ":", site.items[i].count);
    }
  }
}

static void write_records(Writer *writer, const Node *node, unsigned indent) {
  ValueSpan vtables = node_values_of_kind(node, VALUE_VTABLE);
  for (uint32_t i = 0; i < node->body.count; i++) {
    const Record *record = &node->body.items[i];
    write_vtables(writer, &vtables, &record->at, indent);
    start_line(writer->out, indent);
    write_location(writer->out, record->at);
    write_number(writer->out, ": ", record->count);
    targets_in_order(&writer->scratch, record, &writer->targets);
    write_targets(writer);
  }
  write_vtables(writer, &vtables, NULL, indent);
  write_value_sites(writer->out, node, indent);
}

/* After a failure the text is only thrown away. */
static void hand_over(Writer *writer, size_t least) {
  if (writer->out->length < least)
    return;
  writer->failed =
      writer->failed ||
      !writer->sink.take(writer->sink.self, buffer_contents(writer->out), writer->error);
  writer->out->length = 0;
}

static void write_body(Writer *writer, const Node *node, unsigned indent) {
  Buffer *out = writer->out;
  write_records(writer, node, indent);
  hand_over(writer, PIECE_BYTES);
  Nodes inlinees = {0};
  if (writer->kind.layout == LAYOUT_NESTED)
    inlinees = children_in_order(&writer->scratch, node);
  for (uint32_t i = 0; i < inlinees.count; i++) {
    const Node *inlinee = inlinees.items[i];
    start_line(out, indent);
    write_location(out, inlinee->site);
    buffer_text(out, ": ");
    write_symbol(writer, inlinee->function, AS_INLINEE);
    write_number(out, ":", inlinee->total);
    write_body(writer, inlinee, indent + 1);
  }
  if (writer->kind.probes) {
    start_line(out, indent);
    write_number(out, "!CFGChecksum: ", node->checksum);
  }
  if (node->attributes) {
    start_line(out, indent);
    write_number(out, "!Attributes: ", node->attributes);
  }
}

/* A reader drops a call site from the last frame, so a name such as f:1 needs one to drop. */
static bool may_end_in_call_site(Str name) {
  Str before, after;
  return name.length && str_split_last(name, ':', &before, &after) &&
         (!str_trim(after).length || strchr("-.0123456789", str_trim(after).data[0]));
}

static void write_context(Writer *writer, Node *node) {
  context_frames(&writer->scratch, node, &writer->frames);
  buffer_byte(writer->out, '[');
  for (uint32_t i = 0; i < writer->frames.count; i++) {
    if (i) {
      buffer_byte(writer->out, ':');
      write_location(writer->out, writer->frames.items[i]->site);
      buffer_text(writer->out, " @ ");
    }
    write_symbol(writer, writer->frames.items[i]->function, AS_FRAME);
  }
  if (may_end_in_call_site(node->function->name))
    buffer_text(writer->out, ":0");
  buffer_byte(writer->out, ']');
}

static void write_quality(Buffer *out, Quality quality) {
  buffer_text(out, quality.is_exact ? TEXT_QUALITY " exact" : TEXT_QUALITY);
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++) {
    if (!*quality_number(&quality, i))
      continue;
    buffer_byte(out, ' ');
    buffer_text(out, quality_number_name(i));
    write_number(out, "=", *quality_number(&quality, i));
  }
  buffer_byte(out, '\n');
}

bool text_write(const Profile *profile, Sink sink, Error *error) {
  Writer writer = {.kind = profile->kind, .sink = sink, .error = error};
  Buffer *out = writer.out = &(Buffer){.arena = &writer.scratch};
  writer.barred = NEW_ARRAY(&writer.scratch, uint8_t, profile->symbols.count);
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    writer.barred[i] = barred_roles(profile->symbols.items[i]->name);
  if (profile->kind.flow_sensitive)
    buffer_text(out, TEXT_FLOW_SENSITIVE "\n");
  if (quality_is_known(profile->quality))
    write_quality(out, profile->quality);
  Nodes entries = entries_by_context(&writer.scratch, profile);
  Indexes order = entries_by_total(&writer.scratch, &entries);
  for (uint32_t i = 0; i < order.count && !writer.failed; i++) {
    Node *entry = entries.items[order.items[i]];
    if (i == 0 && reading_has_magic(entry->function->name))
      buffer_byte(out, '\n'); /* or the file would be taken for one of another kind */
    if (profile->kind.layout == LAYOUT_CONTEXT)
      write_context(&writer, entry);
    else
      write_symbol(&writer, entry->function, AS_ENTRY);
    write_number(out, ":", entry->total);
    write_number(out, ":", entry->head);
    write_body(&writer, entry, 1);
    buffer_byte(out, '\n');
  }
  hand_over(&writer, 1);
  arena_free(&writer.scratch);
  return !writer.failed;
}
