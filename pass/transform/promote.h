/* Puts a guard and a direct call in front of an indirect call:
 *
 *   p(x)   becomes   p == f ? f(x) : p(x)
 *
 * The guard stands for "this is f's code, with f's meaning", so no other function may come to have
 * the address that it compares. */
#ifndef AFDO_PASS_TRANSFORM_PROMOTE_H
#define AFDO_PASS_TRANSFORM_PROMOTE_H

#include "pass/loader.h"

/* InlineHost.promote, for a Visit. */
bool promote_call(void *self, const CallSite *site, CallTarget target, uint64_t total,
                  CallSite *direct, uint64_t *size, Verdict *verdict);

/* How often a guard of this visit leads to the block; 0 if none does. */
uint64_t promotion_hits(const Visit *visit, LLVMBasicBlockRef block);

/* Gives the calls that this visit has made of one indirect call the share that it had. Their own
 * factors are rounded, and do not tell. */
void promotion_restore_shares(const Visit *visit, CallSites *sites);

/* For a call that has been inlined, as another instruction may get its address. */
void promotion_forget_call(Visit *visit, LLVMValueRef call);

#endif
