/* Reads a module's unwind table (.eh_frame), as far as finding return addresses needs.
 *
 * libgcc's unwinder takes locks and a microsecond a frame; libunwind would replace the program's.
 */
#ifndef AFDO_TOOLS_SAMPLER_CORE_CFI_H
#define AFDO_TOOLS_SAMPLER_CORE_CFI_H

#include <stdint.h>

/* The registers that compilers base a frame on. */
typedef enum FrameBase { BASE_SP, BASE_FP, BASE_BP, BASE_NONE } FrameBase;

/* In FrameRule.saved_at: the caller's value is in another register, or takes an expression. */
#define REGISTER_LOST INT32_MIN

/* The caller's stack pointer is `base` + `offset`, and the return address lies just below that. */
typedef struct FrameRule {
  FrameBase base; /* BASE_NONE at the outermost frame, or where the table is of no use */
  int32_t offset;
  int32_t saved_at[BASE_NONE]; /* from the caller's stack pointer; 0 if the register is unchanged */
} FrameRule;

/* `table` is the module's .eh_frame_hdr, or NULL. */
FrameRule cfi_find_rule(const void *table, uint64_t pc);

#endif
