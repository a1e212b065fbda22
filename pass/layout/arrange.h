/* The last word on the order of a function's machine blocks, and on which go to its cold piece.
 *
 * A function that a layout file still fits takes that file's order. Any other keeps LLVM's, less
 * the blocks that are rare by the compiler's counts.
 *
 * The work is done in the code generator, when the module's session has ended. So all that it needs
 * travels in the function's attributes. arrange_blocks(), in shim/machine_code.h, reads them. */
#ifndef AFDO_PASS_LAYOUT_ARRANGE_H
#define AFDO_PASS_LAYOUT_ARRANGE_H

#include "pass/ir/ir.h"
#include "pass/plugin.h"

/* As under a cluster file. arrange_prepare() then does nothing. */
bool arrange_is_left_to_llvm(const PassRun *run);

/* `functions` are those of the module that can be split without harm. */
void arrange_prepare(const PassRun *run, const Values *functions);

#endif
