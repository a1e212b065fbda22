/* How many bytes inlining may add to a function's stack frame.
 *
 * A callee's variables take stack only while it runs. Once it is inlined, they take it under all of
 * the caller's other calls too, and so at each level of a recursion. The budget binds our inliner,
 * and then LLVM's, which our counts would otherwise tell to inline the same calls. */
#ifndef AFDO_PASS_TRANSFORM_FRAME_BUDGET_H
#define AFDO_PASS_TRANSFORM_FRAME_BUDGET_H

#include "inliner/call_site.h"
#include "pass/ir/ir.h"

/* For a module. Start it with the limit, and free its arena. */
typedef struct FrameBudget {
  uint64_t module_limit;
  Arena arena;
  Map escaping_parameters;
  /* Of the function at hand: */
  uint64_t limit;
  bool is_users; /* from -finline-max-stacksize */
  Map growth;    /* by inlined context: the bytes of its variables and of those around it */
} FrameBudget;

/* Before a function is transformed, and after. */
void frame_budget_open(FrameBudget *budget, LLVMValueRef function, bool is_recursive);
void frame_budget_close(FrameBudget *budget, LLVMValueRef function);

/* For a direct call of a defined function that has a context. The first returns NULL if it fits,
 * and otherwise says by how much it does not. The second is for a call about to be inlined. */
const char *frame_budget_excess(FrameBudget *budget, const CallSite *site);
void frame_budget_spend(FrameBudget *budget, const CallSite *site);

#endif
