/* The renames and matches of a compile, as they travel to the link in the bitcode. The link could
 * not find them again: by then the code that they describe is optimised, and inlined. ThinLTO
 * imports a module's list with any of its functions. */
#ifndef AFDO_PASS_LTO_BITCODE_MATCHES_H
#define AFDO_PASS_LTO_BITCODE_MATCHES_H

#include "pass/ir/ir.h"
#include "profile/stale/edits.h"

void bitcode_matches_store(LLVMModuleRef module, const Edits *edits);

/* Adds them to `edits`, but for the renaming of a function that turns out to exist still.
 * `checksums` are the module's, by GUID. */
void bitcode_matches_read(LLVMModuleRef module, const Map *checksums, Selection *selection,
                          Edits *edits);

#endif
