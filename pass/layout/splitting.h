/* What in a function would break if it were split, or moved to a section of its own. */
#ifndef AFDO_PASS_LAYOUT_SPLITTING_H
#define AFDO_PASS_LAYOUT_SPLITTING_H

#include "pass/ir/ir.h"

/* What a function's inline assembly assumes of its place. The later is the stricter. */
typedef enum Assumption { ASSUMES_NOTHING, ASSUMES_ONE_PIECE, ASSUMES_PLAIN_TEXT } Assumption;

Assumption splitting_assembly_assumes(LLVMValueRef function);

/* For other reasons than its assembly: mostly, something holds a distance between two of its
 * places. */
bool splitting_would_break(LLVMValueRef function);

#endif
