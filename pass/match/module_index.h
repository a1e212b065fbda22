/* A module's functions, and the part of the profile that is about them. */
#ifndef AFDO_PASS_MATCH_MODULE_INDEX_H
#define AFDO_PASS_MATCH_MODULE_INDEX_H

#include "inliner/order.h"
#include "pass/ir/ir.h"
#include "pass/match/sample_lookup.h"
#include "profile/contexts.h"
#include "profile/stale/edits.h"

typedef struct ModuleIndex {
  Arena arena;
  LLVMModuleRef module;
  bool already_annotated; /* an earlier stage of the build has applied the profile */
  Values definitions;
  Map definition_by_guid;
  Map checksums;       /* by GUID, of all the code that the module holds; 0 where two differ */
  Map guids;           /* by function or subprogram */
  Selection selection; /* what the module defines or declares */
  /* Once the profile has been read: */
  Profile profile;
  Edits edits;
  SampleLookup lookup;
  Contexts contexts;
  Map call_counts; /* by function: the sum of the counts that this load has given its calls */
  Map sizes;       /* by function: its instructions, if they have been counted */
} ModuleIndex;

/* Lists the module's functions, and selects them for reading. The index must then stay where it is.
 */
void module_index_start(ModuleIndex *index, LLVMModuleRef module, bool already_annotated);
void module_index_free(ModuleIndex *index);

Guid module_index_function_guid(ModuleIndex *index, LLVMValueRef function);
Guid module_index_location_guid(ModuleIndex *index, LLVMMetadataRef location);

/* Describes the module to the profile's contexts, and prepares those. The order numbers the
 * functions as `definitions` does. */
CallOrder module_index_order_calls(ModuleIndex *index, Expectation expectation);

#endif
