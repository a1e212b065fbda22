#include "probes/units.h"

#include "support/cursor.h"

enum { VERSION = 1, BODY_BYTES = 17, INLINEE_BYTES = 24 };

void units_write(Buffer *out, ProbeUnit *unit) {
  buffer_byte(out, VERSION);
  size_t start = out->length;
  buffer_u64(out, unit->identity);
  buffer_u64(out, unit->source.name);
  buffer_u64(out, unit->source.folder_and_name);
  buffer_uleb(out, unit->bodies.count);
  for (uint32_t i = 0; i < unit->bodies.count; i++) {
    buffer_u64(out, unit->bodies.items[i].function);
    buffer_u64(out, unit->bodies.items[i].checksum);
    buffer_byte(out, (char)unit->bodies.items[i].kind);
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

static void check_version(Cursor *cursor) {
  if (cursor_fixed(cursor, 1) != VERSION)
    cursor_fail(cursor, "a later afdo wrote this, or it is damaged");
}

static bool conclude(const Cursor *cursor, const char *section, Error *error) {
  return !cursor->problem ||
         fail(error, "%s, at byte %zu: %s", section, cursor->position, cursor->problem);
}

bool units_read(Arena *arena, Str section, ProbeUnits *units, Error *error) {
  Cursor cursor = {.bytes = section};
  while (cursor_left(&cursor)) {
    check_version(&cursor);
    ProbeUnit unit = {.identity = cursor_u64(&cursor)};
    unit.source.name = cursor_u64(&cursor);
    unit.source.folder_and_name = cursor_u64(&cursor);
    uint32_t count = cursor_item_count(&cursor, BODY_BYTES);
    vec_reserve(arena, &unit.bodies, count);
    for (; count; count--) {
      UnitBody body = {.function = cursor_u64(&cursor)};
      body.checksum = cursor_u64(&cursor);
      body.kind = (BodyKind)cursor_fixed(&cursor, 1);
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
    check_version(&cursor);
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
