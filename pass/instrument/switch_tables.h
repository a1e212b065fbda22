/* Tells which switches LLVM would replace by a lookup table, arithmetic or a bit test, if their
 * cases held no probes. */
#ifndef AFDO_PASS_INSTRUMENT_SWITCH_TABLES_H
#define AFDO_PASS_INSTRUMENT_SWITCH_TABLES_H

#include "pass/ir/ir.h"

typedef struct SwitchTable {
  VEC(LLVMBasicBlockRef) arms; /* the blocks that would go; one may be listed many times */
  bool has_code;               /* the same in each but for constants, which LLVM has yet to merge */
  bool has_call;
} SwitchTable;

/* It has no arms if the block does not end in such a switch. */
SwitchTable switch_table_find(Arena *arena, LLVMBasicBlockRef block);

#endif
