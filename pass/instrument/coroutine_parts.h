/* Keeps a coroutine's probes under its own name, once LLVM has split it into f, f.resume and so on.
 *
 * The code generator takes the owner of a call's probe, and each caller in an inline stack, from
 * debug information. LLVM 21 has the part's name there, which no descriptor has, so all that a
 * coroutine calls after its first suspension would lose its context. */
#ifndef AFDO_PASS_INSTRUMENT_COROUTINE_PARTS_H
#define AFDO_PASS_INSTRUMENT_COROUTINE_PARTS_H

#include "pass/ir/ir.h"

/* Before code generation. It does nothing in a version that needs no help. */
void coroutine_parts_rename(LLVMModuleRef module);

#endif
