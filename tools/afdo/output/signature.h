/* The parts of a demangled name, found by its brackets. What does not balance is left alone. */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_SIGNATURE_H
#define AFDO_TOOLS_AFDO_OUTPUT_SIGNATURE_H

#include "support/buffer.h"

/* A long name with "..." for its template arguments, and if need be for its parameters. */
Str signature_shortened(Arena *arena, Str name);

typedef enum SignatureFit {
  SIGNATURE_NONE,
  SIGNATURE_UNQUALIFIED, /* only without some of its namespaces, classes or modules */
  SIGNATURE_WHOLE,
} SignatureFit;

/* Whether someone who types `wanted` may mean this name. Spaces do not matter, and the return type,
 * template arguments and parameters may be left out. `scratch` is overwritten. */
SignatureFit signature_fit(Str name, Str wanted, Buffer *scratch);

#endif
