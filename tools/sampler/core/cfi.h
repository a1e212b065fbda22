/* Reads a module's unwind table (.eh_frame), as far as finding return addresses needs.
 *
 * libgcc's unwinder takes locks and a microsecond a frame; libunwind would replace the program's.
 */
#ifndef AFDO_TOOLS_SAMPLER_CORE_CFI_H
#define AFDO_TOOLS_SAMPLER_CORE_CFI_H

#include "tools/sampler/arch/arch.h"

/* In a FrameRule: the caller's value is in another register, or takes an expression. */
#define REGISTER_LOST INT32_MIN

/* The caller's stack pointer is `base` + `offset`. */
typedef struct FrameRule {
  FrameBase base; /* BASE_NONE at the outermost frame, or where the table is of no use */
  int32_t offset;
  int32_t saved_at[BASE_NONE]; /* from the caller's stack pointer; 0 if the register is unchanged */
  int32_t return_at;           /* likewise, for the return address */
} FrameRule;

/* `table` is the module's .eh_frame_hdr, or NULL. */
FrameRule cfi_find_rule(const void *table, uint64_t pc);

#endif
