#include "tools/profgen/binary/instruction.h"

#include "support/cursor.h"
#include "tools/profgen/binary/thunks.h"
#include "tools/x86/decode.h"

static Instruction decode_x86(Str code, uint64_t address) {
  static const ControlFlow FLOWS[] = {[X86_INVALID] = FLOW_INVALID,
                                      [X86_ONWARD] = FLOW_ONWARD,
                                      [X86_CONDITIONAL] = FLOW_CONDITIONAL,
                                      [X86_JUMP] = FLOW_JUMP,
                                      [X86_CALL] = FLOW_CALL,
                                      [X86_RETURN] = FLOW_RETURN,
                                      [X86_TRAP] = FLOW_TRAP};
  const uint8_t *bytes = (const uint8_t *)code.data;
  X86Instruction found = x86_decode(bytes, code.length);
  uint64_t target = address + found.length + (uint64_t)x86_immediate(&found, bytes);
  return (Instruction){FLOWS[found.flow], found.length, found.is_relative ? target : 0};
}

static const struct {
  uint32_t mask, value;
  ControlFlow flow;
  unsigned offset_shift, offset_bits; /* a signed number of instructions */
} AARCH64_BRANCHES[] = {
    {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},        /* b */
    {0xfc000000, 0x94000000, FLOW_CALL, 0, 26},        /* bl */
    {0xff000000, 0x54000000, FLOW_CONDITIONAL, 5, 19}, /* b.cond */
    {0x7e000000, 0x34000000, FLOW_CONDITIONAL, 5, 19}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, FLOW_CONDITIONAL, 5, 14}, /* tbz, tbnz */
    {0x7e000000, 0x74000000, FLOW_CONDITIONAL, 5, 9},  /* cbeq and the other comparing ones */
    {0xfee00000, 0xd6000000, FLOW_JUMP, 0, 0},         /* br, and its authenticated forms */
    {0xfee00000, 0xd6200000, FLOW_CALL, 0, 0},         /* blr, likewise */
    {0xffe00000, 0xd6400000, FLOW_RETURN, 0, 0},       /* ret, likewise */
    {0xffc0001f, 0x5500001f, FLOW_RETURN, 0, 0},       /* retaasppc, retabsppc */
    {0xffe00000, 0xd6800000, FLOW_TRAP, 0, 0},         /* eret */
    {0xff000000, 0xd4000000, FLOW_TRAP, 0, 0},         /* svc, brk and their kin */
};

static Instruction decode_aarch64(Str code, uint64_t address) {
  if (code.length < 4 || address % 4)
    return (Instruction){FLOW_INVALID, 1, 0};
  uint32_t word = (uint32_t)cursor_fixed(&(Cursor){.bytes = code}, 4);
  for (size_t i = 0; i < COUNT_OF(AARCH64_BRANCHES); i++) {
    if ((word & AARCH64_BRANCHES[i].mask) != AARCH64_BRANCHES[i].value)
      continue;
    unsigned bits = AARCH64_BRANCHES[i].offset_bits;
    uint64_t field = word >> AARCH64_BRANCHES[i].offset_shift & ((1U << bits) - 1);
    uint64_t sign = (uint64_t)1 << bits >> 1;
    return (Instruction){AARCH64_BRANCHES[i].flow, 4,
                         bits ? address + 4 * ((field ^ sign) - sign) : 0};
  }
  return (Instruction){FLOW_ONWARD, 4, 0};
}

/* -mlvi-cfi returns by `pop %reg; lfence; jmp *%reg`. This is asked at the jump. */
static bool is_fenced_return(const Binary *binary, uint64_t address, Str jump) {
  enum { POP = 0x58, MODRM_JUMP = 0xe0, REGISTER_MASK = 7 };
  bool is_high = str_take_prefix(&jump, "\x41"); /* r8 to r15 */
  if (!str_take_prefix(&jump, "\xff") || !jump.length ||
      ((uint8_t)jump.data[0] & ~REGISTER_MASK) != MODRM_JUMP)
    return false;
  const char before[] = {
      '\x41', (char)(POP | (jump.data[0] & REGISTER_MASK)), '\x0f', '\xae', '\xe8', 0};
  Str expected = str_from(before + !is_high);
  return str_starts_with(binary_code_at(binary, address - expected.length), expected.data);
}

static Instruction see_through_thunk(const Binary *binary, uint64_t address, Instruction branch) {
  const Function *target = binary_function_at(binary, branch.target);
  ThunkKind kind = thunk_kind(binary, target);
  if (kind == THUNK_NONE || binary_is_within(binary, target, address))
    return branch;
  bool returns = kind == THUNK_RETURN && branch.flow == FLOW_JUMP;
  return (Instruction){returns ? FLOW_RETURN : branch.flow, branch.length, 0};
}

Instruction instruction_at(const Binary *binary, uint64_t address) {
  Str code = binary_code_at(binary, address);
  bool is_x86 = binary->machine == EM_X86_64;
  Instruction instruction = is_x86 ? decode_x86(code, address) : decode_aarch64(code, address);
  if (instruction.target)
    return see_through_thunk(binary, address, instruction);
  if (is_x86 && instruction.flow == FLOW_JUMP && is_fenced_return(binary, address, code))
    instruction.flow = FLOW_RETURN;
  return instruction;
}
