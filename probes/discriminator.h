/* Call probes. A call carries its probe in the discriminator of its debug location, which inlining
 * copies into the inline stack of everything that it brings in:
 *
 *   bits 0-2    all set, which no ordinary discriminator has
 *   bits 3-18   the id; or, if bit 28 is set, 13 bits of id and 3 of the original discriminator
 *   bits 19-25  the distribution factor, in percent
 *   bits 26-27  the kind */
#ifndef AFDO_PROBES_DISCRIMINATOR_H
#define AFDO_PROBES_DISCRIMINATOR_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_CALL_PROBE_ID = 0xffff };

/* The id of a call that the front end had inlined before there were probes, as rustc does. It makes
 * a frame in the inline stack, but no context: the probes within it are the caller's. */
enum { FRONT_END_CALL_ID = MAX_CALL_PROBE_ID };

/* The ids of two block probes around a guard, both in the frame of its target. A target may be
 * inlined to no code at all, and their difference is then all that tells how often it ran. */
enum { GUARD_TRIED_ID = FRONT_END_CALL_ID - 2, GUARD_MISSED_ID };

static inline bool probe_id_is_guard(uint32_t id) {
  return id == GUARD_TRIED_ID || id == GUARD_MISSED_ID;
}

/* A call's kind is what it was in the source: promotion leaves it indirect. */
typedef enum ProbeKind { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL } ProbeKind;

typedef struct Probe {
  uint32_t id;
  ProbeKind kind;
  double factor; /* the share of the probe's count that this copy of it stands for */
} Probe;

/* `base` is the call's ordinary discriminator, which is kept if there is room. */
uint32_t discriminator_encode(Probe probe, uint32_t base);

/* Returns false if the discriminator holds no probe. */
bool discriminator_decode(uint32_t discriminator, Probe *probe);

uint32_t discriminator_with_factor(uint32_t discriminator, double factor);

/* An ordinary discriminator of LLVM's has fields too: a base, which tells apart the blocks of a
 * line, and how many iterations an unrolled or vectorised instruction stands for. */
uint32_t discriminator_base(uint32_t discriminator);
uint32_t discriminator_copies(uint32_t discriminator);

/* A block probe is an intrinsic call, whose factor operand is a fraction of 2^64 - 1. */
uint64_t block_factor_encode(double factor);
double block_factor_decode(uint64_t operand);

#endif
