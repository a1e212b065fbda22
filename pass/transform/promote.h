/* Puts a guard and a direct call in front of an indirect call:
 *
 *   p(x)   becomes   p == f ? f(x) : p(x)
 *
 * The guard stands for "this is f's code, with f's meaning", so no other function may come to have
 * the address that it compares. */
#ifndef AFDO_PASS_TRANSFORM_PROMOTE_H
#define AFDO_PASS_TRANSFORM_PROMOTE_H

#include "inliner/inliner.h"
#include "pass/transform/transform.h"

/* InlineHost.promote, for a Transform. */
bool promote_call(void *self, const CallSite *site, CallTarget target, uint64_t total,
                  CallSite *direct, uint64_t *size, Verdict *verdict);

#endif
