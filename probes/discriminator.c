#include "probes/discriminator.h"

#include "support/count.h"

enum {
  MARK = 0x7,
  ID_SHIFT = 3,
  SHORT_ID_MASK = 0x1fff,
  BASE_SHIFT = 16,
  BASE_MASK = 0x7,
  FACTOR_SHIFT = 19,
  FACTOR_MASK = 0x7f,
  FULL_FACTOR = 100,
  KIND_SHIFT = 26,
  KIND_MASK = 0x3,
  HAS_BASE = 1 << 28,
};

uint32_t discriminator_encode(Probe probe, uint32_t base) {
  uint32_t discriminator = MARK | probe.id << ID_SHIFT | (uint32_t)probe.kind << KIND_SHIFT;
  if (probe.id <= SHORT_ID_MASK && base <= BASE_MASK)
    discriminator |= HAS_BASE | base << BASE_SHIFT;
  return discriminator_with_factor(discriminator, probe.factor);
}

bool discriminator_decode(uint32_t discriminator, Probe *probe) {
  uint32_t kind = discriminator >> KIND_SHIFT & KIND_MASK;
  if ((discriminator & MARK) != MARK || (kind != PROBE_INDIRECT_CALL && kind != PROBE_DIRECT_CALL))
    return false;
  uint32_t id_mask = discriminator & HAS_BASE ? SHORT_ID_MASK : MAX_CALL_PROBE_ID;
  uint64_t percent = count_min(discriminator >> FACTOR_SHIFT & FACTOR_MASK, FULL_FACTOR);
  *probe =
      (Probe){discriminator >> ID_SHIFT & id_mask, (ProbeKind)kind, (double)percent / FULL_FACTOR};
  return true;
}

uint32_t discriminator_with_factor(uint32_t discriminator, double factor) {
  uint32_t percent = (uint32_t)count_share(FULL_FACTOR, factor);
  return (discriminator & ~((uint32_t)FACTOR_MASK << FACTOR_SHIFT)) | percent << FACTOR_SHIFT;
}

/* A field is one set bit for 0, seven bits for up to 31, or fourteen. */
static uint32_t take_field(uint32_t *fields) {
  uint32_t bits = *fields;
  bool is_long = bits & 0x40;
  if (bits & 1) {
    *fields >>= 1;
    return 0;
  }
  *fields >>= is_long ? 14 : 7;
  return (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

uint32_t discriminator_base(uint32_t discriminator) {
  return take_field(&discriminator);
}

uint32_t discriminator_copies(uint32_t discriminator) {
  take_field(&discriminator);
  return (uint32_t)count_max(take_field(&discriminator), 1);
}

uint64_t block_factor_encode(double factor) {
  return count_share(UINT64_MAX, factor);
}

double block_factor_decode(uint64_t operand) {
  return (double)operand / (double)UINT64_MAX;
}
