/* Finds a module's static functions in a profile that has them under other names: from a checkout
 * in another folder, or from a build with other flags for naming them. */
#ifndef AFDO_PASS_INSTRUMENT_UNIQUE_NAME_MATCH_H
#define AFDO_PASS_INSTRUMENT_UNIQUE_NAME_MATCH_H

#include "pass/ir/ir.h"
#include "pass/session/session.h"

typedef struct StaticFunction {
  LLVMValueRef function;
  Str stem;          /* its name without a suffix; NUL-terminated if it has none yet */
  Str name;          /* to be given */
  bool keeps_symbol; /* for assembly */
  bool needs_alias;  /* for that of other code; it keeps the function alive, even if that is dead */
} StaticFunction;

typedef VEC(StaticFunction) StaticFunctions;

/* Changes the names to be given to one or more statics, which have `suffix` so far. `other_suffix`
 * is the one that C would have with -funique-internal-linkage-names turned the other way. */
void unique_name_match(Arena *arena, StaticFunctions *statics, Str suffix, Str other_suffix,
                       Session *session);

#endif
