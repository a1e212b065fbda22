#include "tools/profgen/binary/instruction.h"

#include "support/cursor.h"
#include "tools/aarch64/decode.h"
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

static Instruction decode_aarch64(Str code, uint64_t address) {
  static const ControlFlow FLOWS[] = {
      [AARCH64_ONWARD] = FLOW_ONWARD, [AARCH64_CONDITIONAL] = FLOW_CONDITIONAL,
      [AARCH64_JUMP] = FLOW_JUMP,     [AARCH64_CALL] = FLOW_CALL,
      [AARCH64_RETURN] = FLOW_RETURN, [AARCH64_TRAP] = FLOW_TRAP};
  if (code.length < AARCH64_BYTES || address % AARCH64_BYTES)
    return (Instruction){FLOW_INVALID, 1, 0};
  uint32_t word = (uint32_t)cursor_fixed(&(Cursor){.bytes = code}, AARCH64_BYTES);
  Aarch64Branch found = aarch64_decode(word);
  return (Instruction){FLOWS[found.flow], AARCH64_BYTES,
                       found.bits ? aarch64_target(found, word, address) : 0};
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
