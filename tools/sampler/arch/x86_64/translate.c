/* Translated code uses the program's stack only as the original does: a call pushes the real return
 * address, so exceptions, longjmp and the red zone work. It changes no flag. When it faults, the
 * instruction has had no effect but on the one register that its Origin names. */
#include "tools/sampler/arch/x86_64/translate.h"

#include "tools/sampler/arch/arch.h"
#include "tools/sampler/arch/x86_64/switch.h"

#include <Zydis/Zydis.h>
#include <string.h>

enum {
  REX_W = 0x48,
  MODRM_RELATIVE = 0x05,
  JMP_REL32 = 0xe9,
};

typedef struct Instruction {
  ZydisDecodedInstruction decoded;
  const uint8_t *bytes;
  uint64_t pc, next_pc;
} Instruction;

/* Exits for conditional branches go behind the block, so the path through it stays straight. */
typedef struct SideExit {
  uint8_t *displacement;
  uint64_t from, to;
} SideExit;

typedef struct Writer {
  CodeCache *cache;
  uint64_t to_channel;
  uint8_t *at;
  SideExit side_exits[MAX_BLOCK_INSTRUCTIONS];
  uint32_t side_exit_count;
} Writer;

static ZydisDecoder decoder;

static void put(Writer *writer, const void *bytes, size_t length) {
  memcpy(writer->at, bytes, length);
  writer->at += length;
}

#define PUT(writer, ...)                                                                           \
  put(writer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* A displacement to `target` from the instruction's end, which is `after` bytes further on. */
static void put_relative(Writer *writer, const void *target, int after) {
  int32_t displacement = (int32_t)((const uint8_t *)target - (writer->at + 4 + after));
  put(writer, &displacement, sizeof displacement);
}

static void move_state(Writer *writer, uint8_t opcode, int number, const uint64_t *slot) {
  PUT(writer, REX_W | (number >> 3) << 2, opcode, (number & 7) << 3 | MODRM_RELATIVE);
  put_relative(writer, slot, 0);
}

static void store(Writer *writer, int number, const uint64_t *slot) {
  move_state(writer, 0x89, number, slot);
}

static void load(Writer *writer, int number, const uint64_t *slot) {
  move_state(writer, 0x8b, number, slot);
}

static void put_exit(Writer *writer, ExitKind kind, bool indirect, uint64_t from, uint64_t to) {
  CodeCache *cache = writer->cache;
  uint32_t index = cache->exit_count++;
  cache->exits[index] = (Exit){from + writer->to_channel, {.pc = to}, kind, indirect};
  PUT(writer, 0xc7, MODRM_RELATIVE); /* mov dword [exit], index */
  put_relative(writer, &cache->state.exit, sizeof index);
  put(writer, &index, sizeof index);
  PUT(writer, JMP_REL32);
  put_relative(writer, cache->code, 0);
}

static bool is_relative_to_pc(const ZydisDecodedInstruction *decoded) {
  return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod == 0 &&
         decoded->raw.modrm.rm == MODRM_RELATIVE;
}

static ZydisRegister whole(ZydisRegister part) {
  return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

/* Returns the base register of the instruction's memory operand, or -1 if it has another use too.
 */
static int lone_base_register(const uint8_t *bytes, size_t length) {
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands)))
    return -1;
  ZydisRegister base = ZYDIS_REGISTER_NONE;
  for (uint8_t i = 0; i < decoded.operand_count; i++)
    if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
        operands[i].encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM)
      base = operands[i].mem.base;
  int uses = 0;
  for (uint8_t i = 0; i < decoded.operand_count; i++)
    uses +=
        (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER && whole(operands[i].reg.value) == base) ||
        (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.base == base);
  return base != ZYDIS_REGISTER_NONE && uses == 1 ? ZydisRegisterGetId(base) : -1;
}

/* The cache may be further than a displacement reaches. So a borrowed register holds the original
 * pc, and takes its place as the base: that changes one byte of the instruction. */
static bool put_rebased(Writer *writer, const Instruction *instruction) {
  static const uint8_t CANDIDATES[] = {RSI, RDI, RBX};
  const ZydisDecodedInstruction *decoded = &instruction->decoded;
  CodeCache *cache = writer->cache;
  uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
  memcpy(bytes, instruction->bytes, decoded->length);
  for (size_t i = 0; i < sizeof CANDIDATES; i++) {
    bytes[decoded->raw.modrm.offset] =
        (uint8_t)(0x80 | decoded->raw.modrm.reg << 3 | CANDIDATES[i]);
    int base = lone_base_register(bytes, decoded->length);
    if (base < 0)
      continue;
    cache->origins[cache->origin_count - 1].borrowed = base;
    store(writer, base, &cache->state.port[PORT_SCRATCH]);
    PUT(writer, REX_W | base >> 3, 0xb8 | (base & 7)); /* mov base, imm64 */
    put(writer, &instruction->next_pc, sizeof instruction->next_pc);
    put(writer, bytes, decoded->length);
    load(writer, base, &cache->state.port[PORT_SCRATCH]);
    return true;
  }
  return false;
}

/* Moves an indirect branch's operand to the state, by way of rax. */
static void put_target(Writer *writer, const Instruction *instruction) {
  const ZydisDecodedInstruction *decoded = &instruction->decoded;
  SwitchState *state = &writer->cache->state;
  store(writer, RAX, &state->port[PORT_SCRATCH]);
  if (decoded->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS))
    PUT(writer, decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS ? 0x64 : 0x65);
  if (is_relative_to_pc(decoded)) {
    uint64_t address = instruction->next_pc + (uint64_t)decoded->raw.disp.value;
    PUT(writer, REX_W, 0xa1); /* mov rax, [abs64] */
    put(writer, &address, sizeof address);
  } else {
    const uint8_t *modrm = instruction->bytes + decoded->raw.modrm.offset;
    PUT(writer, REX_W | decoded->raw.rex.X << 1 | decoded->raw.rex.B, 0x8b, *modrm & 0xc7);
    put(writer, modrm + 1, decoded->length - decoded->raw.modrm.offset - 1U);
  }
  store(writer, RAX, &state->target);
  load(writer, RAX, &state->port[PORT_SCRATCH]);
}

static uint64_t direct_target(const Instruction *instruction) {
  return instruction->next_pc + instruction->decoded.raw.imm[0].value.u;
}

static void put_call_or_jump(Writer *writer, const Instruction *instruction) {
  enum { EXIT_BYTES = 15 }; /* what put_exit() writes */
  bool indirect = !instruction->decoded.raw.imm[0].is_relative;
  bool is_call = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
  if (indirect)
    put_target(writer, instruction);
  if (is_call) /* push the constant that follows the exit */
    PUT(writer, 0xff, 0x30 | MODRM_RELATIVE, EXIT_BYTES, 0, 0, 0);
  put_exit(writer, EXIT_BRANCH, indirect, instruction->pc,
           indirect ? 0 : direct_target(instruction));
  if (is_call)
    put(writer, &instruction->next_pc, sizeof instruction->next_pc);
}

static void put_return(Writer *writer, const Instruction *instruction) {
  PUT(writer, 0x8f, MODRM_RELATIVE); /* pop [target] */
  put_relative(writer, &writer->cache->state.target, 0);
  if (instruction->decoded.raw.imm[0].size) {
    uint32_t popped = (uint16_t)instruction->decoded.raw.imm[0].value.u;
    PUT(writer, REX_W, 0x8d, 0xa4, 0x24); /* lea rsp, [rsp + popped] */
    put(writer, &popped, sizeof popped);
  }
  put_exit(writer, EXIT_SAFE_BRANCH, true, instruction->pc, 0);
}

static void put_conditional(Writer *writer, const Instruction *instruction) {
  uint8_t opcode = instruction->decoded.opcode;
  if (opcode >= 0xe0) /* loop and jrcxz have only short forms: hop to a long jump, or over it */
    PUT(writer, opcode, 2, 0xeb, 5, JMP_REL32);
  else
    PUT(writer, 0x0f, 0x80 | (opcode & 0xf));
  writer->side_exits[writer->side_exit_count++] =
      (SideExit){writer->at, instruction->pc, direct_target(instruction)};
  writer->at += sizeof(int32_t);
}

/* These trap, or depend on their own address, or change state that the sampler runs with. */
static bool must_run_in_place(const ZydisDecodedInstruction *decoded) {
  switch (decoded->mnemonic) {
  case ZYDIS_MNEMONIC_STD:
  case ZYDIS_MNEMONIC_POPF:
  case ZYDIS_MNEMONIC_POPFQ:
  case ZYDIS_MNEMONIC_WRFSBASE:
  case ZYDIS_MNEMONIC_WRPKRU:
  case ZYDIS_MNEMONIC_XBEGIN:
  case ZYDIS_MNEMONIC_XEND:
  case ZYDIS_MNEMONIC_XABORT:
  case ZYDIS_MNEMONIC_ENCLU:
    return true;
  default:
    break;
  }
  ZydisInstructionCategory category = decoded->meta.category;
  bool branches = decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
  return category == ZYDIS_CATEGORY_INTERRUPT || category == ZYDIS_CATEGORY_SYSCALL ||
         category == ZYDIS_CATEGORY_SYSRET || decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
         decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         (category == ZYDIS_CATEGORY_RET && !branches) ||
         (decoded->address_width != 64 &&
          (is_relative_to_pc(decoded) || category == ZYDIS_CATEGORY_COND_BR ||
           (branches && decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM)));
}

/* Returns whether execution can go on to the next instruction. */
static bool put_instruction(Writer *writer, uint64_t *pc, uint64_t limit) {
  CodeCache *cache = writer->cache;
  Instruction instruction;
  const ZydisDecodedInstruction *decoded = &instruction.decoded;
  instruction.bytes = memory_at(*pc);
  instruction.pc = *pc;
  bool valid = ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, instruction.bytes,
                                                          limit - *pc, &instruction.decoded));
  if (!valid || must_run_in_place(decoded)) {
    bool is_system_call =
        valid && decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL && decoded->length == 2;
    put_exit(writer, is_system_call ? EXIT_SYSTEM_CALL : EXIT_STOP, false, *pc, *pc);
    return false;
  }
  instruction.next_pc = *pc += decoded->length;
  cache->origins[cache->origin_count++] =
      (Origin){instruction.pc, (uint32_t)(writer->at - cache->code), -1};

  if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL || decoded->mnemonic == ZYDIS_MNEMONIC_JMP) {
    put_call_or_jump(writer, &instruction);
    return false;
  }
  if (decoded->mnemonic == ZYDIS_MNEMONIC_RET) {
    put_return(writer, &instruction);
    return false;
  }
  if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR) {
    put_conditional(writer, &instruction);
  } else if (!is_relative_to_pc(decoded)) {
    put(writer, instruction.bytes, decoded->length);
  } else if (!put_rebased(writer, &instruction)) {
    put_exit(writer, EXIT_STOP, false, instruction.pc, instruction.pc);
    return false;
  }
  return true;
}

uint32_t arch_write_switch(CodeCache *cache) {
  uint32_t size = (uint32_t)((uintptr_t)switch_end - (uintptr_t)switch_enter);
  memcpy(cache->code, switch_enter, size);
  return size;
}

void arch_translate(CodeCache *cache, uint64_t pc, uint64_t limit, uint64_t to_channel) {
  Writer writer = {.cache = cache, .to_channel = to_channel, .at = cache->code + cache->code_used};
  uint64_t next = pc;
  bool goes_on = true;
  for (int i = 0; goes_on && i < MAX_BLOCK_INSTRUCTIONS; i++)
    goes_on = put_instruction(&writer, &next, limit);
  if (goes_on)
    put_exit(&writer, EXIT_ONWARD, false, next, next);
  for (uint32_t i = 0; i < writer.side_exit_count; i++) {
    SideExit side = writer.side_exits[i];
    put_relative(&(Writer){.at = side.displacement}, writer.at, 0);
    put_exit(&writer, EXIT_SAFE_BRANCH, false, side.from, side.to);
  }
  cache->code_used = (uint32_t)(writer.at - cache->code);
}

void translate_start(void) {
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  /* Makes the dynamic linker bind the decoder's own calls now, and not in a burst. */
  static const uint8_t LOAD[] = {REX_W, 0x8b, 0x06};
  lone_base_register(LOAD, sizeof LOAD);
}
