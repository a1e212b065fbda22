/* A guard for a virtual call that compares the object's table, and not the function in it. */
#ifndef AFDO_PASS_TRANSFORM_VTABLE_GUARD_H
#define AFDO_PASS_TRANSFORM_VTABLE_GUARD_H

#include "pass/ir/ir.h"

/* The call goes to the target if `pointer` equals `address_point`, which lies in `table`. */
typedef struct VtableTest {
  LLVMValueRef table, pointer, address_point;
} VtableTest;

/* It is zeroed unless the call loads its target from a table, and just one constant table of the
 * module holds this target. */
VtableTest vtable_guard_find_test(LLVMValueRef indirect, LLVMValueRef target);

/* For these two, `direct` has just been promoted from `indirect`.
 *
 * The first makes the test before the guard on the target, which saves the load. That guard remains
 * for classes that the module does not know. Returns false if the load cannot move. */
bool vtable_guard_precede(Arena *arena, VtableTest test, LLVMValueRef indirect, LLVMValueRef direct,
                          uint64_t misses);
void vtable_guard_replace(VtableTest test, LLVMValueRef direct);

#endif
