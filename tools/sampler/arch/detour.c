/* What is the same in every port's detours. */
#include "tools/sampler/arch/assembly.h"

DetourPart arch_detour_part(const ucontext_t *context) {
  uint64_t pc = arch_pc(context);
  if (pc < (uint64_t)detour_start || pc >= (uint64_t)detour_end)
    return DETOUR_NONE;
  return pc < (uint64_t)detour_raise ? DETOUR_CALLING : DETOUR_RAISING;
}
