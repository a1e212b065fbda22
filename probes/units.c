#include "probes/units.h"

#include "support/cursor.h"

/* A unit has version 2 only if it needs that, so that an older afdo still reads most binaries. */
enum { VERSION = 1, VERSION_WITH_INSTANCES = 2 };
enum { BODY_BYTES = 17, INLINEE_BYTES = 24 };

void units_write(Buffer *out, ProbeUnit *unit) {
  bool has_instances = false;
  for (uint32_t i = 0; i < unit->bodies.count; i++)
    has_instances |= unit->bodies.items[i].instance != 0;
  buffer_byte(out, has_instances ? VERSION_WITH_INSTANCES : VERSION);
  size_t start = out->length;
  buffer_u64(out, unit->identity);
  buffer_u64(out, unit->source.name);
  buffer_u64(out, unit->source.folder_and_name);
  buffer_uleb(out, unit->bodies.count);
  for (uint32_t i = 0; i < unit->bodies.count; i++) {
    buffer_u64(out, unit->bodies.items[i].function);
    buffer_u64(out, unit->bodies.items[i].checksum);
    buffer_byte(out, (char)unit->bodies.items[i].kind);
    if (has_instances)
      buffer_u64(out, unit->bodies.items[i].instance);
  }
  unit->key = name_guid((Str){out->data + start, out->length - start});
  buffer_u64(out, unit->key);
}

void units_write_note(Buffer *out, const FunctionNote *note) {
  buffer_byte(out, VERSION);
  buffer_u64(out, note->unit);
  buffer_byte(out, (char)note->is_replaceable);
  buffer_uleb(out, note->inlinees.count);
  for (uint32_t i = 0; i < note->inlinees.count; i++) {
    buffer_u64(out, note->inlinees.items[i].caller);
    buffer_u64(out, note->inlinees.items[i].callee);
    buffer_u64(out, note->inlinees.items[i].unit);
  }
}

static uint64_t read_version(Cursor *cursor, uint64_t latest) {
  uint64_t version = cursor_fixed(cursor, 1);
  if (version < VERSION || version > latest)
    cursor_fail(cursor, "a later afdo wrote this, or it is damaged");
  return version;
}

static bool conclude(const Cursor *cursor, const char *section, Error *error) {
  return !cursor->problem ||
         fail(error, "%s, at byte %zu: %s", section, cursor->position, cursor->problem);
}

bool units_read(Arena *arena, Str section, ProbeUnits *units, Error *error) {
  Cursor cursor = {.bytes = section};
  while (cursor_left(&cursor)) {
    bool has_instances = read_version(&cursor, VERSION_WITH_INSTANCES) == VERSION_WITH_INSTANCES;
    ProbeUnit unit = {.identity = cursor_u64(&cursor)};
    unit.source.name = cursor_u64(&cursor);
    unit.source.folder_and_name = cursor_u64(&cursor);
    uint32_t count = cursor_item_count(&cursor, BODY_BYTES);
    vec_reserve(arena, &unit.bodies, count);
    for (; count; count--) {
      UnitBody body = {.function = cursor_u64(&cursor)};
      body.checksum = cursor_u64(&cursor);
      body.kind = (BodyKind)cursor_fixed(&cursor, 1);
      body.instance = has_instances ? cursor_u64(&cursor) : 0;
      vec_push(arena, &unit.bodies, body);
    }
    unit.key = cursor_u64(&cursor);
    vec_push(arena, units, unit);
  }
  return conclude(&cursor, UNITS_SECTION, error);
}

bool units_read_notes(Arena *arena, Str section, FunctionNotes *notes, Error *error) {
  Cursor cursor = {.bytes = section};
  while (cursor_left(&cursor)) {
    FunctionNote note = {.address = cursor_u64(&cursor)};
    note.symbol = cursor_u64(&cursor);
    read_version(&cursor, VERSION);
    note.unit = cursor_u64(&cursor);
    note.is_replaceable = cursor_fixed(&cursor, 1);
    uint32_t count = cursor_item_count(&cursor, INLINEE_BYTES);
    if (count)
      vec_reserve(arena, &note.inlinees, count);
    for (; count; count--) {
      ForeignInlinee inlinee = {.caller = cursor_u64(&cursor)};
      inlinee.callee = cursor_u64(&cursor);
      inlinee.unit = cursor_u64(&cursor);
      vec_push(arena, &note.inlinees, inlinee);
    }
    vec_push(arena, notes, note);
  }
  return conclude(&cursor, NOTES_SECTION, error);
}
