#include "profile/formats/extbinary/value_sites.h"

#include "profile/formats/write_order.h"
#include "profile/merge.h"
#include "profile/values.h"

enum { VERSION = 1, BLOCK_ENTRIES = 32, KIND_BYTES = 4, START_BYTES = 8 };

typedef struct Writer {
  Layout layout;
  Arena scratch;
  Map kind_numbers; /* from 1 */
  Buffer kinds, part;
  bool part_has_sites;
} Writer;

static uint64_t kind_number(Writer *writer, ValueKind kind) {
  MapValue *slot = map_slot(&writer->scratch, &writer->kind_numbers, key_extend(0, kind));
  if (!slot->number) {
    buffer_text(&writer->kinds, value_kind_name(kind).text);
    slot->number = writer->kinds.length / KIND_BYTES;
  }
  return slot->number;
}

static void write_sites(Buffer *out, ValueSpan rest) {
  uint32_t last_id = 0;
  for (ValueSpan site; (site = values_take_site(&rest)).count; last_id = site.items->at.id) {
    Location at = site.items->at;
    buffer_uleb(out, (uint64_t)site.count << 1 | (at.discriminator != 0));
    buffer_uleb(out, at.id - last_id);
    if (at.discriminator)
      buffer_uleb(out, at.discriminator);
    for (uint32_t i = 0; i < site.count; i++) {
      buffer_uleb(out, site.items[i].value - (i ? site.items[i - 1].value : 0));
      buffer_uleb(out, site.items[i].count);
    }
  }
  buffer_uleb(out, 0);
}

static void write_node(Writer *writer, const Node *node) {
  for (ValueSpan rest = node_values(node), kind; (kind = values_take_kind(&rest)).count;) {
    if (kind.items->kind == VALUE_VTABLE)
      continue;
    buffer_uleb(&writer->part, kind_number(writer, kind.items->kind));
    write_sites(&writer->part, kind);
    writer->part_has_sites = true;
  }
  buffer_uleb(&writer->part, 0);
  if (writer->layout == LAYOUT_CONTEXT)
    return;
  Nodes inlinees = children_in_order(&writer->scratch, node);
  for (uint32_t i = 0; i < inlinees.count; i++)
    write_node(writer, inlinees.items[i]);
}

void value_section_write(Buffer *out, const Nodes *entries, Layout layout) {
  Writer writer = {.layout = layout};
  Buffer starts = {.arena = &writer.scratch}, parts = starts;
  writer.kinds = writer.part = starts;
  for (uint32_t i = 0; i < entries->count; i++) {
    if (i % BLOCK_ENTRIES == 0)
      buffer_u64(&starts, parts.length);
    writer.part.length = 0;
    writer.part_has_sites = false;
    if (entries->items[i])
      write_node(&writer, entries->items[i]);
    buffer_uleb(&parts, writer.part_has_sites ? writer.part.length : 0);
    if (writer.part_has_sites)
      buffer_append(&parts, buffer_contents(&writer.part));
  }
  if (writer.kinds.length) {
    buffer_uleb(out, VERSION);
    buffer_uleb(out, writer.kinds.length / KIND_BYTES);
    buffer_append(out, buffer_contents(&writer.kinds));
    buffer_uleb(out, entries->count);
    buffer_append(out, buffer_contents(&starts));
    buffer_append(out, buffer_contents(&parts));
  }
  arena_free(&writer.scratch);
}

void value_section_open(ValueSection *section, Cursor *cursor) {
  if (cursor_uleb(cursor) != VERSION)
    return;
  section->bytes = cursor->bytes;
  section->kinds =
      cursor_bytes(cursor, (uint64_t)cursor_item_count(cursor, KIND_BYTES) * KIND_BYTES);
  section->entry_count = cursor_item_count(cursor, 1);
  uint64_t blocks = ((uint64_t)section->entry_count + BLOCK_ENTRIES - 1) / BLOCK_ENTRIES;
  section->block_starts = cursor_bytes(cursor, blocks * START_BYTES);
  section->parts = cursor->position;
}

Cursor value_section_find(const ValueSection *section, uint32_t entry) {
  Cursor cursor = {section->bytes, section->parts, NULL};
  if (entry >= section->entry_count) {
    if (section->bytes.length)
      cursor_fail(&cursor, "there are fewer entries than in the samples");
    return cursor;
  }
  Cursor starts = {section->block_starts, (size_t)(entry / BLOCK_ENTRIES) * START_BYTES, NULL};
  cursor_bytes(&cursor, cursor_u64(&starts));
  for (uint32_t before = entry % BLOCK_ENTRIES; before; before--)
    cursor_bytes(&cursor, cursor_uleb(&cursor));
  uint32_t length = cursor_item_count(&cursor, 1);
  cursor.bytes.length = cursor.position + length;
  return cursor;
}

static ValueKind read_kind(const ValueSection *section, Cursor *part) {
  uint64_t number = cursor_uleb(part);
  if (number > section->kinds.length / KIND_BYTES)
    cursor_fail(part, "a kind's number is outside its table");
  if (!number || part->problem)
    return 0;
  ValueKind kind =
      value_kind_named((Str){section->kinds.data + (number - 1) * KIND_BYTES, KIND_BYTES});
  if (!kind || kind == VALUE_VTABLE)
    cursor_fail(part, kind ? "vtables belong in the samples" : "a kind is not four letters");
  return part->problem ? 0 : kind;
}

void value_section_read_node(const ValueSection *section, Cursor *part, Arena *arena, Node *node) {
  for (ValueCount seen = {0}; (seen.kind = read_kind(section, part)); seen.at.id = 0) {
    for (uint64_t head; (head = cursor_uleb(part));) {
      seen.at.id += cursor_uleb32(part);
      seen.at.discriminator = head & 1 ? cursor_uleb32(part) : 0;
      seen.value = 0;
      for (uint64_t left = head >> 1; left && !part->problem; left--) {
        seen.value += cursor_uleb(part);
        seen.count = cursor_uleb(part);
        node_append_value(arena, node, seen);
      }
    }
  }
}
