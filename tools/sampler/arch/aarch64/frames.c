/* Stack frames: they are based on sp, x29 or x19, and a call leaves its return address in x30. */
#include "tools/sampler/arch/aarch64/switch.h"

#include <dwarf.h>

const ArchDwarf ARCH_DWARF = {
    .base_registers = {[BASE_SP] = SP_OR_ZERO, [BASE_FP] = X29, [BASE_BP] = X19},
    .return_register = X30,
    .signing_opcode = DW_CFA_AARCH64_negate_ra_state,
};

/* The bits that a signature leaves alone. Bit 55 is clear in a program's addresses. */
static uint64_t address_mask(void) {
  register uint64_t address __asm__("x30") = ~((uint64_t)1 << 55);
  __asm__("hint #7" : "+r"(address)); /* xpaclri, which an older processor skips */
  return address;
}

FrameRegisters arch_frame_registers(const CodeCache *cache) {
  const uint64_t *registers = cache->state.port;
  return (FrameRegisters){.bases = {[BASE_SP] = registers[PORT_SP],
                                    [BASE_FP] = registers[X29],
                                    [BASE_BP] = registers[X19]},
                          .link = registers[X30],
                          .address_mask = address_mask()};
}
