/* Takes an x86-64 instruction apart: its length, where its fields lie, and how it passes control.
 *
 * That much follows from the encoding scheme, so an extension that is newer than this code decodes
 * too. Whether the instruction exists is not known: the processor will say. A full decoder such as
 * Zydis, which is the oracle in our tests, takes ten times as long and knows only what it lists.
 *
 * The sampler runs this between any two instructions of a program, so it calls nothing. */
#ifndef AFDO_TOOLS_X86_DECODE_H
#define AFDO_TOOLS_X86_DECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { X86_LONGEST = 15 };

typedef enum X86Flow {
  X86_INVALID,
  X86_ONWARD,
  X86_CONDITIONAL, /* with loop, jrcxz and xbegin */
  X86_JUMP,
  X86_CALL,
  X86_RETURN,
  X86_TRAP, /* a system call, an interrupt or a return from one */
} X86Flow;

/* The bits of a REX prefix, which the other schemes have too. */
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

enum {
  PREFIX_OPERAND_SIZE = 1,
  PREFIX_ADDRESS_SIZE = 2,
  PREFIX_REPEAT = 4,
  PREFIX_FS = 8,
  PREFIX_GS = 16,
};

typedef enum X86Scheme {
  SCHEME_LEGACY,
  SCHEME_REX2,
  SCHEME_VEX,
  SCHEME_EVEX,
  SCHEME_XOP
} X86Scheme;

typedef struct X86Instruction {
  X86Flow flow;
  X86Scheme scheme;
  uint8_t length, map, opcode, prefixes;
  uint8_t rex, high_rex;  /* the second has APX's fifth bit of each register's number */
  uint8_t extra_register; /* the low four bits of `vvvv`; 0 if the scheme has none */
  uint8_t modrm_at;       /* 0 if there is no such byte */
  uint8_t modrm, sib;
  uint8_t immediate_bytes; /* at the end */
  bool is_relative;        /* the immediate is the distance from the end to a branch's target */
} X86Instruction;

/* Reads no more than `available` bytes. An invalid instruction has a length of 1. */
X86Instruction x86_decode(const uint8_t *bytes, size_t available);

/* The little-endian number in `count` bytes, of which there may be none, with its sign. */
int64_t x86_signed(const uint8_t *bytes, unsigned count);

static inline int64_t x86_immediate(const X86Instruction *instruction, const uint8_t *bytes) {
  return x86_signed(bytes + instruction->length - instruction->immediate_bytes,
                    instruction->immediate_bytes);
}

/* The middle field of the ModRM byte: a register, or more of the opcode. */
static inline unsigned x86_reg_field(const X86Instruction *instruction) {
  return instruction->modrm >> 3 & 7;
}

static inline bool x86_has_sib(const X86Instruction *instruction) {
  return instruction->modrm_at && instruction->modrm < 0xc0 && (instruction->modrm & 7) == 4;
}

/* Whether its memory operand is at a distance from its end. Four bytes after ModRM hold that. */
static inline bool x86_addresses_by_pc(const X86Instruction *instruction) {
  return instruction->modrm_at && (instruction->modrm & 0xc7) == 5;
}

#endif
