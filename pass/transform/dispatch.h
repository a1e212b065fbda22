/* Gives each handler of an interpreter's loop its own copy of the dispatch:
 *
 *   add:  ...; goto next;                    add:  ...; goto *table[*pc++];
 *   sub:  ...; goto next;          becomes   sub:  ...; goto *table[*pc++];
 *   next: goto *table[*pc++];                next: goto *table[*pc++];
 *
 * That saves a jump, and lets the processor predict each handler's successor apart. The loader only
 * marks the dispatch. In IR, copies would give every handler a phi for each variable, with a value
 * for each copy, and each copy of a switch would get a table of its own. */
#ifndef AFDO_PASS_TRANSFORM_DISPATCH_H
#define AFDO_PASS_TRANSFORM_DISPATCH_H

#include "pass/shim/machine_copies.h"

/* In the code generator. Returns whether it has made copies. */
bool dispatch_duplicate(LLVMValueRef function, ShimMachineCode *code);

#endif
