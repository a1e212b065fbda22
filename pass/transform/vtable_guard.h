/* A guard for a virtual call that compares the object's table, and not the function in it:
 *
 *   p->table->f == g ? g() : ...   becomes   p->table == &t || p->table->f == g ? g() : ...
 */
#ifndef AFDO_PASS_TRANSFORM_VTABLE_GUARD_H
#define AFDO_PASS_TRANSFORM_VTABLE_GUARD_H

#include "pass/transform/transform.h"

/* The call goes to the target if `pointer` equals `address_point`, which lies in `table`. */
typedef struct VtableTest {
  LLVMValueRef table, pointer, address_point;
} VtableTest;

/* It is zeroed unless the call loads its target from a table, and just one constant table of the
 * module holds this target. */
VtableTest vtable_guard_find_test(LLVMValueRef indirect, LLVMValueRef target);

/* A guard on a target that has just been made. */
typedef struct Guard {
  LLVMValueRef indirect, direct;
  uint64_t hits, misses;
} Guard;

/* Whether the test is worth making for such a guard, which need not have its calls yet. */
bool vtable_guard_pays(const Transform *transform, Guard guard);

/* The first makes the test before the guard on the target, which saves the load. That guard remains
 * for classes that the module does not know. Returns false if the load cannot move. The second
 * makes the test in its place. */
bool vtable_guard_precede(Transform *transform, VtableTest test, Guard guard);
void vtable_guard_replace(Transform *transform, VtableTest test, Guard guard);

#endif
