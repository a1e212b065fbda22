#include "profile/formats/text.h"

#include "profile/formats/write_order.h"

enum { PIECE_BYTES = 256 << 10 };

typedef struct Writer {
  ProfileKind kind;
  Buffer *out;
  Arena scratch;
  CallTargets targets;
  Nodes frames;
  Sink sink;
  Error *error;
  bool failed;
} Writer;

static void write_symbol(Buffer *out, const Symbol *symbol) {
  if (symbol->name.length)
    buffer_append(out, symbol->name);
  else
    buffer_decimal(out, symbol->guid);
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
    write_symbol(writer->out, writer->targets.items[i].callee);
    write_number(writer->out, ":", writer->targets.items[i].count);
  }
}

/* Writes the vtables from `*next` on that lie before `end`, or all if that is NULL. */
static void write_vtables(Writer *writer, const Node *node, uint32_t *next, const Location *end,
                          unsigned indent) {
  for (; node->vtables && *next < node->vtables->count; *next += writer->targets.count) {
    Location at = node->vtables->items[*next].at;
    if (end && location_compare(at, *end) >= 0)
      return;
    start_line(writer->out, indent);
    write_location(writer->out, at);
    buffer_text(writer->out, ": vtables");
    vtables_in_order(&writer->scratch, node, *next, &writer->targets);
    write_targets(writer);
  }
}

static void write_records(Writer *writer, const Node *node, unsigned indent) {
  uint32_t next_vtable = 0;
  for (uint32_t i = 0; i < node->body.count; i++) {
    const Record *record = &node->body.items[i];
    write_vtables(writer, node, &next_vtable, &record->at, indent);
    start_line(writer->out, indent);
    write_location(writer->out, record->at);
    write_number(writer->out, ": ", record->count);
    targets_in_order(&writer->scratch, record, &writer->targets);
    write_targets(writer);
  }
  write_vtables(writer, node, &next_vtable, NULL, indent);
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
    write_symbol(out, inlinee->function);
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

static void write_context(Writer *writer, Node *node) {
  context_frames(&writer->scratch, node, &writer->frames);
  buffer_byte(writer->out, '[');
  for (uint32_t i = 0; i < writer->frames.count; i++) {
    if (i) {
      buffer_byte(writer->out, ':');
      write_location(writer->out, writer->frames.items[i]->site);
      buffer_text(writer->out, " @ ");
    }
    write_symbol(writer->out, writer->frames.items[i]->function);
  }
  buffer_byte(writer->out, ']');
}

bool text_write(const Profile *profile, Sink sink, Error *error) {
  Writer writer = {.kind = profile->kind, .sink = sink, .error = error};
  Buffer *out = writer.out = &(Buffer){.arena = &writer.scratch};
  if (profile->kind.flow_sensitive)
    buffer_text(out, TEXT_FLOW_SENSITIVE "\n");
  Nodes entries = entries_by_context(&writer.scratch, profile);
  Indexes order = entries_by_total(&writer.scratch, &entries);
  for (uint32_t i = 0; i < order.count && !writer.failed; i++) {
    Node *entry = entries.items[order.items[i]];
    if (profile->kind.layout == LAYOUT_CONTEXT)
      write_context(&writer, entry);
    else
      write_symbol(out, entry->function);
    write_number(out, ":", entry->total);
    write_number(out, ":", entry->head);
    write_body(&writer, entry, 1);
    buffer_byte(out, '\n');
  }
  hand_over(&writer, 1);
  arena_free(&writer.scratch);
  return !writer.failed;
}
