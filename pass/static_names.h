/* Names of their own for static functions, so that two of one name do not share a profile. */
#ifndef AFDO_PASS_STATIC_NAMES_H
#define AFDO_PASS_STATIC_NAMES_H

#include "pass/ir.h"

/* Gives each the suffix of -funique-internal-linkage-names, unless the front end has done so.
 * `profile` may be NULL. If it knows a function by another spelling, the function takes that. */
void static_names_make_unique(LLVMModuleRef module, const char *profile);

#endif
