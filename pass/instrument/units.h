/* The plugin's half of probes/units.h: it says which unit each body came from, and finds a body
 * that a profile has under a name of its own. */
#ifndef AFDO_PASS_INSTRUMENT_UNITS_H
#define AFDO_PASS_INSTRUMENT_UNITS_H

#include "pass/ir/ir.h"
#include "pass/session/session.h"
#include "probes/units.h"

typedef struct ProbedFunction {
  LLVMValueRef function;
  uint64_t checksum;
} ProbedFunction;

typedef VEC(ProbedFunction) ProbedFunctions;

/* For just before probes are inserted. If a profile has a function's body
 * under a name of its own, that becomes its name in debug information, and so in its probes. */
void units_start(Session *session, const ProbedFunctions *functions);

/* Before an LTO link, which mixes the code of units. */
void units_mark_code(LLVMModuleRef module);

/* For just before code is generated. */
void units_emit(LLVMModuleRef module, Phase phase);

/* For a module that no link has touched. */
UnitSource units_source(LLVMModuleRef module);

#endif
