#include "profile/formats/text.h"

#include "profile/formats/write_order.h"

typedef struct Writer {
  ProfileKind kind;
  Buffer *out;
  Arena scratch;
  CallTargets targets;
  Nodes frames;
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

static void write_record(Writer *writer, const Record *record) {
  write_location(writer->out, record->at);
  write_number(writer->out, ": ", record->count);
  targets_in_order(&writer->scratch, record, &writer->targets);
  for (uint32_t i = 0; i < writer->targets.count; i++) {
    buffer_byte(writer->out, ' ');
    write_symbol(writer->out, writer->targets.items[i].callee);
    write_number(writer->out, ":", writer->targets.items[i].count);
  }
}

static void write_body(Writer *writer, const Node *node, unsigned indent) {
  Buffer *out = writer->out;
  for (uint32_t i = 0; i < node->body.count; i++) {
    start_line(out, indent);
    write_record(writer, &node->body.items[i]);
  }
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

void text_write(const Profile *profile, Buffer *out) {
  Writer writer = {.kind = profile->kind, .out = out};
  Nodes entries = entries_by_context(&writer.scratch, profile);
  Indexes order = entries_by_total(&writer.scratch, &entries);
  for (uint32_t i = 0; i < order.count; i++) {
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
  arena_free(&writer.scratch);
}
