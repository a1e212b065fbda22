/* Copies x86-64 code into the cache, with the logging of each taken branch.
 *
 * A copy uses the program's stack only as the original does: a call pushes the real return address,
 * so exceptions, longjmp and the red zone work. It changes no flag. */
#include "tools/sampler/arch/x86_64/writer.h"

typedef struct Instruction {
  X86Instruction decoded;
  const uint8_t *bytes;
  uint64_t pc, next_pc;
} Instruction;

/* --- What an instruction needs --- */

static bool is_old(const X86Instruction *decoded, uint8_t map) {
  return decoded->scheme <= SCHEME_REX2 && decoded->map == map;
}

/* It also takes xmm11, and a few opcodes, for r11. That only costs time. */
static bool may_name_r11(const X86Instruction *decoded) {
  enum { LOW = R11 & 7 };
  bool has_sib = x86_has_sib(decoded);
  uint8_t base = has_sib ? decoded->sib : decoded->modrm_at ? decoded->modrm : decoded->opcode;
  return decoded->extra_register == R11 || (decoded->rex & REX_B && (base & 7) == LOW) ||
         (decoded->rex & REX_R && x86_reg_field(decoded) == LOW) ||
         (decoded->rex & REX_X && has_sib && (decoded->sib >> 3 & 7) == LOW);
}

/* A function's own `mov rsp, rbp` does not count. */
static bool loads_stack_pointer(const X86Instruction *decoded) {
  unsigned reg = x86_reg_field(decoded) | (decoded->rex & REX_R ? 8 : 0);
  unsigned other = decoded->modrm < 0xc0 ? RAX : (decoded->modrm & 7) | (decoded->rex & REX_B) * 8U;
  return is_old(decoded, 0) && ((decoded->opcode == 0x8b && reg == RSP && other != RBP) ||
                                (decoded->opcode == 0x89 && other == RSP && reg != RBP));
}

/* Returns the bytes of one round if this is a string instruction that is repeated, or else 0. */
static int32_t repeated_bytes(const X86Instruction *decoded) {
  uint8_t opcode = decoded->opcode;
  if (!(decoded->prefixes & PREFIX_REPEAT) || !is_old(decoded, 0) || opcode < 0xa4 ||
      opcode > 0xaf || (opcode | 1) == 0xa9)
    return 0;
  return !(opcode & 1) ? 1 : decoded->rex & REX_W ? 8 : 4;
}

static bool is_plain_branch(const X86Instruction *decoded) {
  uint8_t opcode = decoded->opcode;
  bool is_far = opcode == 0xca || opcode == 0xcb || (opcode == 0xff && x86_reg_field(decoded) & 1);
  bool is_narrow = (decoded->prefixes & PREFIX_OPERAND_SIZE && !(decoded->rex & REX_W)) ||
                   (decoded->prefixes & PREFIX_ADDRESS_SIZE && opcode != 0xe8);
  return !is_far && !is_narrow && opcode != 0xc7 && /* xbegin */
         (decoded->flow != X86_CALL || decoded->length <= LONGEST_LOGGED_CALL);
}

/* These change what the sampler itself runs with. What is privileged faults, and needs no list. */
static bool changes_mode(const X86Instruction *decoded) {
  uint8_t opcode = decoded->opcode, modrm = decoded->modrm;
  if (is_old(decoded, 0))
    return opcode == 0x9d || opcode == 0x8e; /* popf, and a move to a segment register */
  return is_old(decoded, 1) && (opcode == 0xa1 || opcode == 0xb4 ||       /* pop fs, lfs */
                                (opcode == 0xae && modrm >> 3 == 0x1a) || /* wrfsbase */
                                (opcode == 0x01 && (modrm == 0xef || modrm == 0xd7 ||
                                                    modrm == 0xec))); /* wrpkru, enclu, uiret */
}

static uint64_t operand_address(const Instruction *instruction) {
  return instruction->next_pc +
         (uint64_t)x86_signed(instruction->bytes + instruction->decoded.modrm_at + 1, 4);
}

/* The kernel restarts such a sequence by its address, so it would not restart a copy. */
static bool opens_sequence(const Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  if (!is_old(decoded, 0))
    return false;
  if (decoded->opcode == 0x8d && x86_addresses_by_pc(decoded)) /* lea */
    return sequences_is_descriptor(writer->source, operand_address(instruction));
  return (decoded->opcode == 0xc7 || decoded->opcode >> 3 == 0xb8 >> 3) && /* mov */
         sequences_is_descriptor(writer->source,
                                 (uint64_t)x86_immediate(decoded, instruction->bytes));
}

static bool must_run_in_place(const Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  if (decoded->flow == X86_INVALID || decoded->flow == X86_TRAP ||
      (x86_addresses_by_pc(decoded) &&
       (decoded->prefixes & PREFIX_ADDRESS_SIZE || decoded->high_rex & REX_B)))
    return true;
  return decoded->flow == X86_ONWARD ? changes_mode(decoded) || opens_sequence(writer, instruction)
                                     : !is_plain_branch(decoded);
}

/* --- Instructions --- */

static bool is_near(const Writer *writer, uint64_t address) {
  const uint64_t reach = INT32_MAX - MAX_RUN_BYTES;
  return address - (uint64_t)writer->at + reach < 2 * reach;
}

/* No instruction with a memory operand uses one of these without naming it. */
static int unnamed_register(const X86Instruction *decoded) {
  int number = RBP;
  while ((int)x86_reg_field(decoded) == number || (decoded->extra_register & 7) == number)
    number++; /* to rsi, and then rdi */
  return number | (decoded->rex & REX_B ? 8 : 0);
}

/* If the operand is out of reach, a borrowed register takes the place of the original pc. */
static void put_addressing_by_pc(Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  uint64_t address = operand_address(instruction),
           *scratch = &writer->cache->state.port[PORT_SCRATCH];
  int base = is_near(writer, address) ? RAX : unnamed_register(decoded);
  add_origin(writer, instruction->pc, base, false);
  if (base != RAX) {
    store(writer, base, scratch);
    load_constant(writer, base, instruction->next_pc);
  }
  uint8_t *modrm = writer->at + decoded->modrm_at;
  put(writer, instruction->bytes, decoded->length);
  if (base == RAX) {
    uint32_t distance = (uint32_t)(address - (uint64_t)writer->at);
    memcpy(modrm + 1, &distance, sizeof distance);
  } else {
    *modrm = (uint8_t)(MODRM_FAR_BASE | x86_reg_field(decoded) << 3 | (base & 7));
    load(writer, base, scratch);
  }
}

static void put_onward(Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  int32_t round = repeated_bytes(decoded);
  if (round)
    put_exit(writer,
             (Exit){.kind = EXIT_REPEAT, .pc = instruction->pc, .distance = round, .counter = RCX});
  if (may_name_r11(decoded))
    give_r11(writer, true);
  writer->loaded_stack |= loads_stack_pointer(decoded);
  if (x86_addresses_by_pc(decoded)) {
    put_addressing_by_pc(writer, instruction);
    return;
  }
  if (!writer->is_verbatim)
    add_origin(writer, instruction->pc, RAX, true);
  put(writer, instruction->bytes, decoded->length);
}

static uint64_t direct_target(const Instruction *instruction) {
  uint64_t immediate = (uint64_t)x86_immediate(&instruction->decoded, instruction->bytes);
  return immediate + (instruction->decoded.is_relative ? instruction->next_pc : 0);
}

static bool put_conditional(Writer *writer, const Instruction *instruction) {
  uint64_t pc = instruction->pc, target = direct_target(instruction);
  if (!range_holds(writer->source->code, target)) {
    put_exit(writer, (Exit){.kind = EXIT_STOP, .pc = pc});
    return false;
  }
  give_r11(writer, false);
  uint8_t opcode = instruction->decoded.opcode;
  bool counts_down = opcode >= 0xe0 && opcode != 0xe3;
  if (opcode >= 0xe0) /* loop and jrcxz have only short forms: hop to a long jump, or over it */
    PUT(writer, opcode, 2, 0xeb, JUMP_BYTES, JMP_REL32);
  else
    PUT(writer, 0x0f, 0x80 | (opcode & 0xf));
  aim_at_exit(writer, (Exit){.kind = counts_down ? EXIT_UNLINKABLE : EXIT_CONDITIONAL,
                             .pc = pc,
                             .distance = (int32_t)(target - pc),
                             .address = source_address(writer->source, pc),
                             .length = instruction->decoded.length,
                             .is_backward = target <= pc});
  return true;
}

static void push_return_address(Writer *writer, const Instruction *instruction) {
  CodeCache *cache = writer->cache;
  if (instruction->next_pc <= INT32_MAX) {
    PUT(writer, 0x68);
    put_word(writer, (uint32_t)instruction->next_pc);
    return;
  }
  uint8_t *constant = cache->code + cache->stubs_used;
  memcpy(constant, &instruction->next_pc, sizeof instruction->next_pc);
  cache->stubs_used += sizeof instruction->next_pc;
  PUT(writer, 0xff, 0x30 | MODRM_RELATIVE);
  put_relative(writer, constant, 0);
}

/* -mlvi-cfi returns by `pop %reg; lfence; jmp *%reg`. */
static bool is_fenced_return(const Writer *writer, const Instruction *instruction) {
  const uint8_t *bytes = instruction->bytes, modrm = instruction->decoded.modrm;
  return modrm >= 0xc0 && instruction->pc - writer->source->code.start >= 4 && bytes[-1] == 0xe8 &&
         bytes[-2] == 0xae && bytes[-3] == 0x0f && bytes[-4] == (0x58 | (modrm & 7));
}

static TraceEntry entry_for(const Writer *writer, const Instruction *instruction, CodeAddress to) {
  const X86Instruction *decoded = &instruction->decoded;
  unsigned kind = ENTRY_JUMP;
  if (decoded->flow == X86_CALL)
    kind = ENTRY_CALL + decoded->length - SHORTEST_CALL;
  else if (decoded->flow == X86_RETURN || is_fenced_return(writer, instruction))
    kind = ENTRY_RETURN;
  return entry_make(kind, source_address(writer->source, instruction->pc), to);
}

static void put_direct(Writer *writer, const Instruction *instruction, uint64_t target) {
  bool is_call = instruction->decoded.flow == X86_CALL;
  TraceEntry entry = entry_for(writer, instruction, source_address(writer->source, target));
  add_origin(writer, instruction->pc, RAX, false);
  log_from(writer, entry);
  log_to(writer, entry);
  if (is_call)
    push_return_address(writer, instruction);
  advance_log(writer);
  put_exit(writer, (Exit){.kind = EXIT_ONWARD,
                          .pc = target,
                          .is_backward = !is_call && target <= instruction->pc});
}

/* Loads an indirect call's or jump's operand into rcx. */
static void put_operand(Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  bool by_pc = x86_addresses_by_pc(decoded);
  if (by_pc)
    load_constant(writer, RCX, operand_address(instruction));
  if (may_name_r11(decoded)) {
    give_r11(writer, true);
    add_origin(writer, instruction->pc, RCX, false);
  }
  if (decoded->prefixes & (PREFIX_FS | PREFIX_GS))
    PUT(writer, decoded->prefixes & PREFIX_FS ? 0x64 : 0x65);
  uint8_t rex = REX_W | (by_pc ? 0 : decoded->rex & (REX_X | REX_B));
  if (decoded->scheme == SCHEME_REX2)
    PUT(writer, 0xd5, (decoded->high_rex & (REX_X | REX_B)) << 4 | rex);
  else
    PUT(writer, REX | rex);
  PUT(writer, 0x8b, RCX << 3 | (by_pc ? RCX : decoded->modrm & 0xc7));
  if (!by_pc)
    put(writer, instruction->bytes + decoded->modrm_at + 1,
        decoded->length - decoded->modrm_at - 1U);
  if (writer->has_r11) {
    give_r11(writer, false);
    add_origin(writer, instruction->pc, RCX, false);
  }
}

static void put_indirect(Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  TraceEntry entry = entry_for(writer, instruction, 0);
  add_origin(writer, instruction->pc, RCX, false);
  store(writer, RCX, &writer->cache->state.port[PORT_SCRATCH]);
  log_from(writer, entry);
  if (decoded->flow == X86_RETURN)
    PUT(writer, 0x58 | RCX); /* pop */
  else if (decoded->modrm_at)
    put_operand(writer, instruction);
  else
    load_constant(writer, RCX, direct_target(instruction));
  if (decoded->flow == X86_RETURN && decoded->immediate_bytes) {
    PUT(writer, REX | REX_W, 0x8d, 0xa4, 0x24); /* lea rsp, [rsp + more] */
    put_word(writer, (uint16_t)x86_immediate(decoded, instruction->bytes));
  }
  const uint8_t *routine = writer->loaded_stack ? switch_other_stack : switch_look_up;
  if (decoded->flow == X86_CALL) {
    log_to(writer, entry);
    push_return_address(writer, instruction);
    routine = switch_look_up_call;
  }
  put_jump(writer, switch_in(writer->cache, routine));
}

/* Returns whether execution can go on to the next instruction. */
static bool put_instruction(Writer *writer, const Instruction *instruction) {
  const X86Instruction *decoded = &instruction->decoded;
  if (must_run_in_place(writer, instruction)) {
    bool is_system_call = decoded->flow == X86_TRAP && decoded->map == 1 &&
                          decoded->opcode == 0x05 && decoded->length == SYSTEM_CALL_BYTES;
    put_exit(writer,
             (Exit){.kind = is_system_call ? EXIT_SYSTEM_CALL : EXIT_STOP, .pc = instruction->pc});
    return false;
  }
  if (decoded->flow == X86_ONWARD) {
    put_onward(writer, instruction);
    return true;
  }
  if (decoded->flow == X86_CONDITIONAL)
    return put_conditional(writer, instruction);
  give_r11(writer, false);
  if (decoded->is_relative && range_holds(writer->source->code, direct_target(instruction)) &&
      !sizes_are_noted_at(direct_target(instruction)))
    put_direct(writer, instruction, direct_target(instruction));
  else
    put_indirect(writer, instruction);
  return false;
}

void arch_translate(CodeCache *cache, const CodeSource *source, uint64_t pc) {
  Writer writer = {.cache = cache, .at = cache->code + cache->code_used, .source = source};
  cache->newest_exits = cache->exit_count;
  bool goes_on = true;
  for (int i = 0; goes_on && i < MAX_RUN_INSTRUCTIONS; i++) {
    Instruction instruction = {x86_decode(memory_at(pc), source->code.end - pc), memory_at(pc), pc,
                               0};
    instruction.next_pc = pc += instruction.decoded.length;
    goes_on = put_instruction(&writer, &instruction);
  }
  if (goes_on)
    put_exit(&writer, (Exit){.kind = EXIT_ONWARD, .pc = pc});
  cache->code_used = offset_of(&writer);
}
