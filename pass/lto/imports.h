/* Asks a ThinLTO link for the functions that a profile names, without keeping any of them alive.
 *
 * The link takes all that a live function lists, as an import or as a call's target, to be live.
 * But a profile may be of another program or version, in which today's dead code ran, and that code
 * may name symbols that no longer exist. So the function that wants `f` does not list it:
 *
 *   f, in its own module       lists   f's request
 *   f's request, in this one   lists   f
 *
 * A request is an empty function that nothing calls and that is never emitted. It is live, and so
 * has `f` imported, exactly if something else keeps `f` alive.
 *
 * If `f` has become `g`, only g's module knows. It has another empty function, f's successor,
 * which is imported and brings `g` along. That has a request of its own, as `f` may still exist:
 *
 *   g, in its own module           lists   the successor's request
 *   that request, in this one      lists   the successor
 *   the successor, in g's module   lists   g */
#ifndef AFDO_PASS_LTO_IMPORTS_H
#define AFDO_PASS_LTO_IMPORTS_H

#include "inliner/call_site.h"
#include "pass/ir/ir.h"

/* These two are for the load before the link: what the module wants, and what others may want. */
void imports_want(LLVMModuleRef module, const Guids *functions);
void imports_offer(Arena *arena, LLVMValueRef function, Guid guid);

/* Likewise, for a function that the profile has under another name. */
void imports_offer_as(Arena *arena, LLVMValueRef function, Guid old);

/* For after the last pass that removes unused functions. */
void imports_add_requests(LLVMModuleRef module);

/* Before any LTO link, puts numbers that name no function in the place of the value profiles'
 * targets. The second undoes that. */
void imports_hide_targets(LLVMModuleRef module);
void imports_reveal_targets(LLVMModuleRef module);

#endif
