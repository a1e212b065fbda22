#include "tools/profgen/binary/line_rows.h"

#include "support/cursor.h"

#include <dwarf.h>

typedef struct Row {
  uint64_t address;
  uint32_t line, discriminator;
} Row;

typedef struct Program {
  Cursor cursor;
  uint64_t instruction_bytes, line_range, opcode_base;
  int8_t line_base;
  uint32_t sequence;
  bool discarded; /* the linker has dropped this sequence's code */
  Str operand_counts;
  Row row, previous;
  RowVisitor *visit;
  void *self;
} Program;

static void emit_row(Program *program) {
  Row last = program->previous;
  if (last.address && !program->discarded)
    program->visit(program->self, (LineRow){last.address, program->row.address, last.line,
                                            last.discriminator, program->sequence});
  program->previous = program->row;
  program->row.discriminator = 0;
}

static void run_extended(Program *program) {
  Cursor operands = {.bytes = cursor_bytes(&program->cursor, cursor_uleb(&program->cursor))};
  uint64_t opcode = cursor_fixed(&operands, 1);
  if (opcode == DW_LNE_set_address) {
    program->row.address = cursor_u64(&operands);
    /* Linkers put it at 0, -1 or -2, from where it may reach into real code. */
    program->discarded |= program->row.address + 2 <= 2;
  } else if (opcode == DW_LNE_set_discriminator) {
    program->row.discriminator = cursor_uleb32(&operands);
  } else if (opcode == DW_LNE_end_sequence) {
    emit_row(program);
    program->row = program->previous = (Row){.line = 1};
    program->discarded = false;
    program->sequence++;
  }
}

static void run_instruction(Program *program) {
  Cursor *cursor = &program->cursor;
  uint64_t opcode = cursor_fixed(cursor, 1), *address = &program->row.address;
  if (opcode >= program->opcode_base || opcode == DW_LNS_const_add_pc) {
    uint64_t special = opcode >= program->opcode_base ? opcode : UINT8_MAX;
    *address += (special - program->opcode_base) / program->line_range * program->instruction_bytes;
    if (opcode >= program->opcode_base)
      program->row.line += (uint32_t)program->line_base +
                           (uint32_t)((opcode - program->opcode_base) % program->line_range);
  } else if (opcode == DW_LNS_advance_line) {
    program->row.line += (uint32_t)cursor_sleb(cursor);
  } else if (opcode == 0) {
    run_extended(program);
  } else if (opcode == DW_LNS_advance_pc) {
    *address += cursor_uleb(cursor) * program->instruction_bytes;
  } else if (opcode == DW_LNS_fixed_advance_pc) {
    *address += cursor_fixed(cursor, 2);
  } else {
    for (uint8_t left = (uint8_t)program->operand_counts.data[opcode - 1]; left; left--)
      cursor_sleb(cursor);
  }
  if (opcode >= program->opcode_base || opcode == DW_LNS_copy)
    emit_row(program);
}

/* Returns what follows the table's length. DWARF64 marks that, and has longer offsets. */
static Str take_table(Cursor *tables, size_t *offset_bytes) {
  uint64_t length = cursor_fixed(tables, 4);
  *offset_bytes = length == UINT32_MAX ? 8 : 4;
  return cursor_bytes(tables, length == UINT32_MAX ? cursor_u64(tables) : length);
}

Str line_rows_table_at(Str section, uint64_t offset) {
  Cursor tables = {.bytes = section};
  cursor_seek(&tables, offset);
  take_table(&tables, &(size_t){0});
  return tables.problem ? (Str){"", 0} : (Str){section.data + offset, tables.position - offset};
}

void line_rows_visit(Str section, RowVisitor *visit, void *self) {
  for (Cursor tables = {.bytes = section}; cursor_left(&tables);) {
    size_t offset_bytes;
    Program program = {.row.line = 1, .visit = visit, .self = self};
    Cursor *cursor = &program.cursor;
    cursor->bytes = take_table(&tables, &offset_bytes);
    uint64_t version = cursor_fixed(cursor, 2);
    cursor_bytes(cursor, version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
    uint64_t header_bytes = cursor_fixed(cursor, offset_bytes),
             start = cursor->position + header_bytes;
    program.instruction_bytes = cursor_fixed(cursor, 1);
    cursor_bytes(cursor, version >= 4 ? 2 : 1); /* operations an instruction, and is_stmt */
    program.line_base = (int8_t)cursor_fixed(cursor, 1);
    program.line_range = cursor_fixed(cursor, 1);
    program.opcode_base = cursor_fixed(cursor, 1);
    program.operand_counts = cursor_bytes(cursor, program.opcode_base - 1);
    cursor_seek(cursor, start);
    while (program.line_range && cursor_left(cursor))
      run_instruction(&program);
  }
}
