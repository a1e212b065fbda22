/* A cheaper guard for a promoted virtual call. */
#ifndef AFDO_PASS_VTABLES_H
#define AFDO_PASS_VTABLES_H

#include "pass/ir.h"

/* `direct` has just been promoted from `indirect`. If that loads its target from a table, and only
 * one constant table of the module holds this target, the table's address is compared first, which
 * saves the load. The guard on the target remains behind it, for classes that the module does not
 * know. Returns whether it did so. */
bool vtable_guard(Arena *arena, LLVMValueRef indirect, LLVMValueRef direct, uint64_t misses);

#endif
