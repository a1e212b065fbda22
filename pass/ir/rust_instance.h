/* Which instance of its path a Rust function is. A legacy name has that only in its hash, which
 * changes with each version of the crate. Debug information spells it out, as in sum<u32>. */
#ifndef AFDO_PASS_IR_RUST_INSTANCE_H
#define AFDO_PASS_IR_RUST_INSTANCE_H

#include "pass/ir/ir.h"

/* A hash of the path, the instance and the crate that compiles it. Profiles store it, so it must
 * not change. 0 unless the function is defined with a legacy name and debug information. */
uint64_t ir_rust_instance(LLVMValueRef function);

#endif
