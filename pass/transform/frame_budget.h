/* How many bytes inlining may add to a function's stack frame.
 *
 * A callee's variables take stack only while it runs. Once it is inlined, they take it under all of
 * the caller's other calls too, and so at each level of a recursion. The budget binds our inliner,
 * and then LLVM's, which our counts would otherwise tell to inline the same calls. */
#ifndef AFDO_PASS_TRANSFORM_FRAME_BUDGET_H
#define AFDO_PASS_TRANSFORM_FRAME_BUDGET_H

#include "pass/loader.h"

/* At the start of a visit, and at its end. */
void frame_budget_open(Visit *visit, bool is_recursive);
void frame_budget_close(Visit *visit);

/* For a direct call of a defined function that has a context. The first returns NULL if it fits,
 * and otherwise says by how much it does not. The second is for a call about to be inlined. */
const char *frame_budget_excess(Visit *visit, const CallSite *site);
void frame_budget_spend(Visit *visit, const CallSite *site);

#endif
