#include "tools/sampler/core/cfi.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_REMEMBERED = 8 };

typedef const uint8_t *Bytes;

static const FrameRule NO_RULE = {.base = BASE_NONE};

static uint64_t read_fixed(Bytes *at, size_t size) {
  uint64_t value = 0;
  memcpy(&value, *at, size);
  *at += size;
  return value;
}

static int64_t read_leb(Bytes *at, bool is_signed) {
  uint64_t value = 0;
  unsigned shift = 0;
  uint8_t byte;
  do {
    byte = *(*at)++;
    value |= (uint64_t)(byte & 0x7f) << shift % 64;
    shift += 7;
  } while (byte & 0x80);
  if (is_signed && byte & 0x40 && shift < 64)
    value |= UINT64_MAX << shift;
  return (int64_t)value;
}

/* Without applying the encoding's base. */
static uint64_t read_encoded(Bytes *at, uint8_t encoding) {
  switch (encoding & 0xf) {
  case DW_EH_PE_uleb128:
  case DW_EH_PE_sleb128:
    return (uint64_t)read_leb(at, encoding & DW_EH_PE_signed);
  case DW_EH_PE_udata2:
  case DW_EH_PE_sdata2:
    return read_fixed(at, 2);
  case DW_EH_PE_udata4:
  case DW_EH_PE_sdata4:
    return read_fixed(at, 4);
  default:
    return read_fixed(at, 8);
  }
}

/* Returns the FDE that may cover `pc`, and sets where its function starts. */
static Bytes search_table(Bytes table, uint64_t pc, uint64_t *start) {
  if (!table || table[0] != 1 || table[2] == DW_EH_PE_omit ||
      table[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
    return NULL;
  Bytes at = table + 4;
  read_encoded(&at, table[1]);
  uint64_t low = 0, high = read_encoded(&at, table[2]);
  const struct {
    int32_t start, fde;
  } *entries = (const void *)at;
  while (low < high) {
    uint64_t middle = low + (high - low) / 2;
    if ((uint64_t)table + (uint64_t)entries[middle].start <= pc)
      low = middle + 1;
    else
      high = middle;
  }
  if (!low)
    return NULL;
  *start = (uint64_t)table + (uint64_t)entries[low - 1].start;
  return table + entries[low - 1].fde;
}

typedef struct Machine {
  int64_t code_factor, data_factor;
  uint8_t pointer_encoding;
  bool has_augmentation;
  uint64_t location;
  FrameRule row, initial, remembered[MAX_REMEMBERED];
  unsigned remembered_count;
} Machine;

static FrameBase base_of(int64_t number) {
  FrameBase base = BASE_SP;
  while (base < BASE_NONE && ARCH_DWARF.base_registers[base] != number)
    base++;
  return base;
}

/* NULL for a register that does not matter here. */
static int32_t *place_in(FrameRule *row, int64_t number) {
  if (number == ARCH_DWARF.return_register)
    return &row->return_at;
  return base_of(number) == BASE_NONE ? NULL : &row->saved_at[base_of(number)];
}

static void save(Machine *machine, int64_t number, int64_t at) {
  int32_t *place = place_in(&machine->row, number);
  if (place)
    *place = (int32_t)at;
}

static void restore(Machine *machine, int64_t number) {
  const int32_t *initial = place_in(&machine->initial, number);
  if (initial)
    save(machine, number, *initial);
}

static void skip_block(Bytes *at) {
  int64_t length = read_leb(at, false);
  *at += length;
}

/* The instructions that say where the frame is. Returns false for any other. */
static bool define_frame(Machine *machine, uint8_t opcode, Bytes *at) {
  bool factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
  bool both = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;
  bool sets_base = both || opcode == DW_CFA_def_cfa_register;
  bool sets_offset = both || factored || opcode == DW_CFA_def_cfa_offset;
  if (sets_base)
    machine->row.base = base_of(read_leb(at, false));
  if (sets_offset)
    machine->row.offset = (int32_t)(read_leb(at, factored) * (factored ? machine->data_factor : 1));
  if (opcode != DW_CFA_def_cfa_expression)
    return sets_base || sets_offset;
  machine->row.base = BASE_NONE;
  skip_block(at);
  return true;
}

/* The instructions that say where a register is. Returns false for any other. */
static bool define_register(Machine *machine, uint8_t opcode, Bytes *at) {
  int64_t number = read_leb(at, false);
  switch (opcode) {
  case DW_CFA_offset_extended:
  case DW_CFA_offset_extended_sf:
    save(machine, number, read_leb(at, opcode == DW_CFA_offset_extended_sf) * machine->data_factor);
    return true;
  case DW_CFA_restore_extended:
    restore(machine, number);
    return true;
  case DW_CFA_same_value:
    save(machine, number, 0);
    return true;
  case DW_CFA_register:
  case DW_CFA_val_offset:
  case DW_CFA_val_offset_sf:
    read_leb(at, false);
    break;
  case DW_CFA_expression:
  case DW_CFA_val_expression:
    skip_block(at);
    break;
  case DW_CFA_undefined:
    break;
  default:
    return false;
  }
  save(machine, number, REGISTER_LOST);
  return true;
}

static bool step(Machine *machine, Bytes *at) {
  uint8_t opcode = *(*at)++, operand = opcode & 0x3f;
  switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
  case DW_CFA_nop:
    return true;
  case DW_CFA_advance_loc:
    machine->location += operand * (uint64_t)machine->code_factor;
    return true;
  case DW_CFA_advance_loc1:
  case DW_CFA_advance_loc2:
  case DW_CFA_advance_loc4:
    machine->location +=
        read_fixed(at, 1U << (opcode - DW_CFA_advance_loc1)) * (uint64_t)machine->code_factor;
    return true;
  case DW_CFA_offset:
    save(machine, operand, read_leb(at, false) * machine->data_factor);
    return true;
  case DW_CFA_restore:
    restore(machine, operand);
    return true;
  case DW_CFA_remember_state:
    if (machine->remembered_count == MAX_REMEMBERED)
      return false;
    machine->remembered[machine->remembered_count++] = machine->row;
    return true;
  case DW_CFA_restore_state:
    if (!machine->remembered_count)
      return false;
    machine->row = machine->remembered[--machine->remembered_count];
    return true;
  case DW_CFA_GNU_args_size:
    read_leb(at, false);
    return true;
  default:
    return opcode == ARCH_DWARF.signing_opcode || define_frame(machine, opcode, at) ||
           define_register(machine, opcode, at);
  }
}

static bool run(Machine *machine, Bytes at, Bytes end, uint64_t pc) {
  while (at < end && machine->location <= pc)
    if (!step(machine, &at))
      return false;
  return true;
}

static bool run_cie(Machine *machine, Bytes at) {
  uint64_t length = read_fixed(&at, 4);
  Bytes end = at + length;
  at += 4 + 1; /* its id and version */
  const char *augmentation = (const char *)at;
  at += strlen(augmentation) + 1;
  machine->code_factor = read_leb(&at, false);
  machine->data_factor = read_leb(&at, true);
  read_leb(&at, false); /* the return address's column */
  machine->has_augmentation = augmentation[0] == 'z';
  if (machine->has_augmentation) {
    int64_t data_length = read_leb(&at, false);
    Bytes data = at;
    at += data_length;
    for (const char *letter = augmentation + 1; *letter; letter++) {
      if (*letter == 'S') /* a signal's frame: the interrupted code did not call its handler */
        return false;
      uint8_t encoding = *data++;
      if (*letter == 'R')
        machine->pointer_encoding = encoding;
      else if (*letter == 'P')
        read_encoded(&data, encoding);
    }
  }
  return run(machine, at, end, UINT64_MAX);
}

/* Where calls push the return address, code that keeps it elsewhere is not in an ordinary frame. */
static bool has_usual_return(const FrameRule *rule) {
  return ARCH_DWARF.return_at ? rule->return_at == ARCH_DWARF.return_at
                              : rule->return_at != REGISTER_LOST;
}

FrameRule cfi_find_rule(const void *table, uint64_t pc) {
  uint64_t start;
  Bytes at = search_table(table, pc, &start);
  if (!at)
    return NO_RULE;
  uint64_t length = read_fixed(&at, 4);
  Bytes end = at + length, here = at;
  Machine machine = {.row = NO_RULE};
  if (length == UINT32_MAX || !run_cie(&machine, here - read_fixed(&at, 4)))
    return NO_RULE;
  read_encoded(&at, machine.pointer_encoding);
  if (pc - start >= read_encoded(&at, machine.pointer_encoding))
    return NO_RULE;
  if (machine.has_augmentation)
    skip_block(&at);
  machine.location = start;
  machine.initial = machine.row;
  return run(&machine, at, end, pc) && has_usual_return(&machine.row) ? machine.row : NO_RULE;
}
