/* Says how an AArch64 instruction passes control.
 *
 * The sampler runs this between any two instructions of a program, so it calls nothing. */
#ifndef AFDO_TOOLS_AARCH64_DECODE_H
#define AFDO_TOOLS_AARCH64_DECODE_H

#include <stdint.h>

enum { AARCH64_BYTES = 4 }; /* of every instruction */

typedef enum Aarch64Flow {
  AARCH64_ONWARD,
  AARCH64_CONDITIONAL,
  AARCH64_JUMP,
  AARCH64_CALL,
  AARCH64_RETURN,
  AARCH64_TRAP, /* a system call, a breakpoint, or a return from an exception */
} Aarch64Flow;

typedef struct Aarch64Branch {
  Aarch64Flow flow;
  /* The field with a direct branch's distance, in instructions. Others have one of no bits. */
  uint8_t shift, bits;
} Aarch64Branch;

Aarch64Branch aarch64_decode(uint32_t word);

static inline uint32_t aarch64_field(uint32_t word, unsigned shift, unsigned bits) {
  return word >> shift & ((1U << bits) - 1);
}

/* In two's complement. */
static inline uint64_t aarch64_signed_field(uint32_t word, unsigned shift, unsigned bits) {
  uint64_t sign = (uint64_t)1 << bits >> 1;
  return (aarch64_field(word, shift, bits) ^ sign) - sign;
}

/* Of a direct branch at `pc`. */
static inline uint64_t aarch64_target(Aarch64Branch branch, uint32_t word, uint64_t pc) {
  return pc + AARCH64_BYTES * aarch64_signed_field(word, branch.shift, branch.bits);
}

#endif
