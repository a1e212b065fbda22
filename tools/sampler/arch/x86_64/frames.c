/* Stack frames: they are based on rsp, rbp or rbx, and a call pushes the return address. */
#include "tools/sampler/arch/arch.h"
#include "tools/sampler/arch/x86_64/switch.h"

#include <dwarf.h>

enum { DWARF_RBX = 3, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RETURN = 16 };

const ArchDwarf ARCH_DWARF = {
    .base_registers = {[BASE_SP] = DWARF_RSP, [BASE_FP] = DWARF_RBP, [BASE_BP] = DWARF_RBX},
    .return_register = DWARF_RETURN,
    .return_at = -(int32_t)sizeof(uint64_t),
    .signing_opcode = DW_CFA_nop,
};

FrameRegisters arch_frame_registers(const CodeCache *cache) {
  const uint64_t *registers = cache->state.port;
  return (FrameRegisters){
      .bases = {[BASE_SP] = registers[RSP], [BASE_FP] = registers[RBP], [BASE_BP] = registers[RBX]},
      .address_mask = UINT64_MAX};
}
