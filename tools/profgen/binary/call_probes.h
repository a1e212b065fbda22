/* Call probes for a binary that has none. LLVM 22 emits them only for x86; elsewhere they are left
 * in the line table's discriminators, and without them no context would go beyond one function. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_CALL_PROBES_H
#define AFDO_TOOLS_PROFGEN_BINARY_CALL_PROBES_H

#include "tools/profgen/binary/binary.h"

/* Does nothing if the binary has call probes, or no probes at all. Fails if debug information that
 * it needs is missing or cannot be read. The binary can still be used, with fewer calls or none. */
bool call_probes_recover(Binary *binary, Error *error);

#endif
