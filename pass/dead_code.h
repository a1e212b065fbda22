/* Whether a guard may be made before an LTO link.
 *
 * A guard keeps alive what it compares. The profile may name a function that is dead code in this
 * program, and dead code may refer to symbols that exist nowhere. Only the link knows what is dead,
 * and it has removed that by the time that it runs the plugin. */
#ifndef AFDO_PASS_DEAD_CODE_H
#define AFDO_PASS_DEAD_CODE_H

#include "pass/ir/ir.h"

/* Whether the link could fail if the code of this indirect call named a function or a table. */
bool dead_code_could_fail_link(LLVMValueRef call, LLVMValueRef global);

#endif
