#include "pass/lto/bitcode_matches.h"

#include "support/buffer.h"
#include "support/cursor.h"

/* Each entry is one text of bytes, a module's whole list. */
static const char RENAMES[] = "afdo.renames", MATCHES[] = "afdo.matches";

static void put_symbol(Buffer *out, Symbol symbol) {
  buffer_u64(out, symbol.guid);
  buffer_uleb(out, symbol.name.length);
  buffer_append(out, symbol.name);
}

static Symbol take_symbol(Cursor *cursor) {
  Guid guid = cursor_u64(cursor);
  return (Symbol){guid, cursor_bytes(cursor, cursor_uleb(cursor)), 0};
}

static void put_match(Buffer *out, const Match *match) {
  buffer_u64(out, match->function);
  buffer_u64(out, match->old_checksum);
  buffer_u64(out, match->new_checksum);
  buffer_uleb(out, match->leads);
  buffer_uleb(out, match->samples);
  buffer_uleb(out, match->placed_samples);
  buffer_uleb(out, match->runs.count);
  for (uint32_t i = 0; i < match->runs.count; i++) {
    buffer_uleb(out, match->runs.items[i].old_id);
    buffer_uleb(out, match->runs.items[i].new_id);
    buffer_uleb(out, match->runs.items[i].length);
  }
}

static Match take_match(Arena *arena, Cursor *cursor) {
  Match match = {.function = cursor_u64(cursor)};
  match.old_checksum = cursor_u64(cursor);
  match.new_checksum = cursor_u64(cursor);
  match.leads = cursor_uleb(cursor);
  match.samples = cursor_uleb(cursor);
  match.placed_samples = cursor_uleb(cursor);
  for (uint32_t left = cursor_item_count(cursor, 3); left; left--) {
    Run run = {.old_id = cursor_uleb32(cursor)};
    run.new_id = cursor_uleb32(cursor);
    run.length = cursor_uleb32(cursor);
    vec_push(arena, &match.runs, run);
  }
  return match;
}

static void store(LLVMModuleRef module, const char *list, const Buffer *bytes) {
  if (!bytes->length)
    return;
  LLVMMetadataRef text = ir_metadata_text(LLVMGetModuleContext(module), buffer_contents(bytes));
  ir_add_named_metadata(module, list, &text, 1);
}

void bitcode_matches_store(LLVMModuleRef module, const Edits *edits) {
  Buffer renames = {.arena = edits->arena}, matches = {.arena = edits->arena};
  for (uint32_t i = 0; i < edits->renames.count; i++) {
    put_symbol(&renames, edits->renames.items[i]->from);
    put_symbol(&renames, edits->renames.items[i]->to);
  }
  for (uint32_t i = 0; i < edits->matches.count; i++)
    put_match(&matches, edits->matches.items[i]);
  store(module, RENAMES, &renames);
  store(module, MATCHES, &matches);
}

static Cursor entry_bytes(Arena *arena, LLVMValueRef entry) {
  Values fields = ir_operands(arena, entry);
  return (Cursor){.bytes = ir_operand_text(fields.count ? fields.items[0] : NULL)};
}

/* What a caller guessed of a declaration yields to what the function's own file has found. */
static void read_renames(LLVMModuleRef module, const Map *checksums, Selection *selection,
                         Edits *edits, bool of_matched) {
  Values entries = ir_named_metadata(edits->arena, module, RENAMES);
  for (uint32_t i = 0; i < entries.count; i++) {
    for (Cursor cursor = entry_bytes(edits->arena, entries.items[i]); cursor_left(&cursor);) {
      Rename rename = {.from = take_symbol(&cursor)};
      rename.to = take_symbol(&cursor);
      bool exists =
          map_find(checksums, rename.from.guid) || selection_find(selection, rename.from.guid);
      if (!cursor.problem && !exists && (map_find(checksums, rename.to.guid) != NULL) == of_matched)
        edits_add_rename(edits, selection, rename);
    }
  }
}

void bitcode_matches_read(LLVMModuleRef module, const Map *checksums, Selection *selection,
                          Edits *edits) {
  read_renames(module, checksums, selection, edits, true);
  read_renames(module, checksums, selection, edits, false);
  Values entries = ir_named_metadata(edits->arena, module, MATCHES);
  for (uint32_t i = 0; i < entries.count; i++) {
    for (Cursor cursor = entry_bytes(edits->arena, entries.items[i]); cursor_left(&cursor);) {
      Match match = take_match(edits->arena, &cursor);
      if (!cursor.problem && map_number(checksums, match.function) == match.new_checksum)
        edits_add_match(edits, match);
    }
  }
}
