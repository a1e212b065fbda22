/* What the port's C code and its assembly agree on.
 *
 * In a copy, x28 points to the log's next entry, and the program's x28 is in the state. Compilers
 * come to that register late, and the ABI gives it no meaning.
 *
 * Every store needs a register for its address, and a copy has no other. So it puts the registers
 * that it borrows in the log's free entries. Only code that logs a branch uses the furthest of
 * these places, and first of all. So only that code can meet the log's guard page.
 *
 * A jump through a register leaves that register wrong. So the switch jumps through x0, and each
 * run begins by loading x0 from SPILL_ENTERING. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_AARCH64_SWITCH_H
#define AFDO_TOOLS_SAMPLER_ARCH_AARCH64_SWITCH_H

#include "tools/sampler/arch/assembly.h"

/* Offsets from x28. Once a branch is logged, the third has become the second. */
#define SPILL_LEAVING 8 /* x0 and x1, on the way to the dispatcher */
#define SPILL_ENTERING 16
#define SPILL_LOGGING 24

/* Indices in SwitchState.port. The program's registers come first, as in a signal's frame. */
#define PORT_SP 31
#define PORT_PC 32
#define PORT_PSTATE 33
#define PORT_SCRATCH 34 /* x2 and x3, during a look-up */
#define PORT_HAS_SVE 36
#define PORT_SVE 37 /* its registers, as in a signal's frame */

/* Detour.port is a signal's frame. These are offsets in the Detour. */
#define FRAME_MASK (DETOUR_PORT + 168)
#define FRAME_REGISTERS (DETOUR_PORT + 312)
#define FRAME_FPSIMD (DETOUR_PORT + 592)
#define FRAME_OVERLAYS (FRAME_FPSIMD + 528) /* that record, or else the end of the list */

#ifdef __ASSEMBLER__

/* clang-format off */
/* Says that the file is fit for BTI and for signed return addresses. */
        .pushsection .note.gnu.property, "a"
        .balign 8
        .long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
        .asciz "GNU"
        .long 0xc0000000, 4, 3, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND */
        .popsection

/* Loads or stores q0 to q31, with ldp or stp. */
        .macro move_vectors how, base
        .irp pair, "q0, q1", "q2, q3", "q4, q5", "q6, q7", "q8, q9", "q10, q11", "q12, q13", "q14, q15", "q16, q17", "q18, q19", "q20, q21", "q22, q23", "q24, q25", "q26, q27", "q28, q29", "q30, q31"
        \how \pair, [\base], #32
        .endr
        .endm
/* clang-format on */

#else

#include "tools/aarch64/decode.h"

enum { X0, X1, X2, X8 = 8, X19 = 19, X28 = 28, X29, X30, SP_OR_ZERO, REGISTER_COUNT = 31 };

/* Of an SVE register, in the widest that a signal's frame holds without an extension. */
enum { LONGEST_VECTOR_BYTES = 64 };

/* Indices in Origin.port. */
enum { ORIGIN_BORROWING, ORIGIN_REGISTER };

typedef enum Borrowing {
  BORROWS_NOTHING,
  /* x28 has the program's value, and the log's pointer is in the state. The origin's register is at
   * SPILL_ENTERING. */
  BORROWS_BASE,
  BORROWS_FOR_BRANCH, /* x0 is at SPILL_LOGGING, and x1 at SPILL_ENTERING */
} Borrowing;

/* The switch's ways in for indirect branches, which borrow as BORROWS_FOR_BRANCH says. x0 has the
 * target, and the log's next entry lacks only that. */
extern const uint8_t switch_look_up[], switch_other_stack[];

/* Memory tagging (MTE), and protection keys (POE). */
extern bool processor_has_tags, processor_has_overlays;

/* Makes code that has just been written fit to run. */
void processor_sync_code(const void *start, const void *end);

/* Whether calls push to a guarded control stack, which those in a copy would not. */
bool processor_has_shadow_stack(void);

#endif

#endif
