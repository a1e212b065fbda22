/* Writes the pieces that runs and links are made of. None of them changes a flag.
 *
 * They are inline, as each is a few stores and translation takes up a burst's time. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_WRITER_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_WRITER_H

#include "tools/sampler/arch/x86_64/switch.h"
#include "tools/x86/decode.h"

#include <string.h>

enum {
  REX = 0x40,
  MODRM_RELATIVE = 0x05,
  MODRM_FAR_BASE = 0x80,
  JMP_REL32 = 0xe9,
  JUMP_BYTES = 5,
  STUB_BYTES = 15
};

typedef struct Writer {
  CodeCache *cache;
  uint8_t *at;
  /* For a run: */
  const CodeSource *source;
  bool has_r11;      /* the program's value is in the register */
  bool is_verbatim;  /* the last origin is, and reaches up to here */
  bool loaded_stack; /* the stack pointer, as longjmp and a switch of coroutines do */
} Writer;

static inline uint32_t offset_of(const Writer *writer) {
  return (uint32_t)(writer->at - writer->cache->code);
}

static inline void put(Writer *writer, const uint8_t *bytes, size_t length) {
  uint8_t *at = writer->at;
  for (size_t i = 0; i < length; i++)
    ((volatile uint8_t *)at)[i] = bytes[i]; /* a call of memcpy would take longer */
  writer->at = at + length;
}

#define PUT_VALUE(writer, value)                                                                   \
  (memcpy((writer)->at, &(value), sizeof(value)), (writer)->at += sizeof(value))
#define PUT(writer, ...) PUT_VALUE(writer, ((const uint8_t[]){__VA_ARGS__}))

static inline void put_word(Writer *writer, uint32_t word) {
  PUT_VALUE(writer, word);
}

/* A displacement to `target` from the instruction's end, which is `after` bytes further on. */
static inline void put_relative(Writer *writer, const void *target, int after) {
  put_word(writer, (uint32_t)((uintptr_t)target - (uintptr_t)(writer->at + 4 + after)));
}

static inline void put_jump(Writer *writer, const uint8_t *target) {
  PUT(writer, JMP_REL32);
  put_relative(writer, target, 0);
}

static inline void move_state(Writer *writer, uint8_t opcode, int number, const void *slot) {
  PUT(writer, REX | REX_W | (number >> 3) * REX_R, opcode, (number & 7) << 3 | MODRM_RELATIVE);
  put_relative(writer, slot, 0);
}

static inline void store(Writer *writer, int number, const void *slot) {
  move_state(writer, 0x89, number, slot);
}

static inline void load(Writer *writer, int number, const void *slot) {
  move_state(writer, 0x8b, number, slot);
}

static inline void load_constant(Writer *writer, int number, uint64_t value) {
  PUT(writer, REX | REX_W | number >> 3, 0xb8 | (number & 7));
  PUT_VALUE(writer, value);
}

static inline void log_from(Writer *writer, TraceEntry entry) {
  PUT(writer, 0x41, 0xc7, 0x03); /* mov dword [r11], from */
  put_word(writer, entry.from);
}

static inline void log_to(Writer *writer, TraceEntry entry) {
  PUT(writer, 0x41, 0xc7, 0x43, 4); /* mov dword [r11 + 4], to */
  put_word(writer, entry.to);
}

static inline void advance_log(Writer *writer) {
  PUT(writer, 0x4d, 0x8d, 0x5b, sizeof(TraceEntry)); /* lea r11, [r11 + 8] */
}

static inline void give_r11(Writer *writer, bool to_program) {
  SwitchState *state = &writer->cache->state;
  if (writer->has_r11 == to_program)
    return;
  const void *log = (const void *)&state->log, *programs = &state->port[R11];
  store(writer, R11, to_program ? log : programs);
  load(writer, R11, to_program ? programs : log);
  writer->has_r11 = to_program;
  writer->is_verbatim = false;
}

static inline void add_origin(Writer *writer, uint64_t pc, int borrowed, bool is_verbatim) {
  CodeCache *cache = writer->cache;
  cache->origins[cache->origin_count++] =
      (Origin){pc, offset_of(writer), is_verbatim, {(uint8_t)borrowed, writer->has_r11}};
  writer->is_verbatim = is_verbatim;
}

/* Ends a jump with the displacement to a new exit's stub. */
static inline void aim_at_exit(Writer *writer, Exit exit) {
  CodeCache *cache = writer->cache;
  Writer stub;
  stub.at = cache->code + cache->stubs_used;
  put_relative(writer, stub.at, 0);
  PUT(&stub, 0xc7, MODRM_RELATIVE); /* mov dword [exit], index */
  put_relative(&stub, &cache->state.exit, sizeof cache->exit_count);
  put_word(&stub, cache->exit_count);
  put_jump(&stub, cache->code);
  cache->stubs_used = (uint32_t)(stub.at - cache->code);
  exit.jump = offset_of(writer);
  cache->exits[cache->exit_count++] = exit;
  writer->is_verbatim = false;
}

static inline void put_exit(Writer *writer, Exit exit) {
  give_r11(writer, false);
  PUT(writer, JMP_REL32);
  aim_at_exit(writer, exit);
}

#endif
