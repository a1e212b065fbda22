#include "pass/match/module_index.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/locations.h"
#include "pass/ir/probe.h"
#include "profile/stale/coroutines.h"

Guid module_index_function_guid(ModuleIndex *index, LLVMValueRef function) {
  MapValue *slot = map_slot(&index->arena, &index->guids, key_of(function));
  if (!slot->number)
    slot->number = name_guid(ir_profile_name(function));
  return slot->number;
}

Guid module_index_location_guid(ModuleIndex *index, LLVMMetadataRef location) {
  LLVMMetadataRef subprogram = shim_location_subprogram(location);
  MapValue *slot = map_slot(&index->arena, &index->guids, key_of(subprogram));
  if (!slot->number)
    slot->number = name_guid(ir_subprogram_name(subprogram));
  return slot->number;
}

/* Constructors are called through aliases. LLVM resolves those too, but only after we have run. */
static void resolve_alias(LLVMValueRef call) {
  LLVMValueRef alias = LLVMIsAGlobalAlias(LLVMGetCalledValue(call));
  LLVMValueRef function = alias ? shim_certain_aliasee(alias) : NULL;
  if (function)
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, function);
}

static void list_definition(ModuleIndex *index, LLVMValueRef function) {
  vec_push(&index->arena, &index->definitions, function);
  MapValue *slot = map_slot(&index->arena, &index->definition_by_guid,
                            module_index_function_guid(index, function));
  if (!slot->pointer)
    slot->pointer = function;
  if (ir_has_attribute(function, ATTR_PRESPLITCOROUTINE))
    coroutine_select_parts(&index->selection, ir_profile_name(function));
  FOR_EACH_IN_FUNCTION (instruction, function)
    if (ir_is_call(instruction))
      resolve_alias(instruction);
}

void module_index_start(ModuleIndex *index, LLVMModuleRef module, bool already_annotated) {
  *index = (ModuleIndex){.module = module, .already_annotated = already_annotated};
  index->selection.arena = index->edits.arena = &index->arena;
  for (LLVMValueRef function = LLVMGetFirstFunction(index->module); function;
       function = LLVMGetNextFunction(function)) {
    selection_add(&index->selection, 0, ir_profile_name(function), !LLVMIsDeclaration(function));
    if (!LLVMIsDeclaration(function))
      list_definition(index, function);
  }
  Descriptors descriptors = descriptors_read(&index->arena, index->module);
  for (uint32_t i = 0; i < descriptors.count; i++) {
    Descriptor descriptor = descriptors.items[i];
    const MapValue *known = map_find(&index->checksums, descriptor.function);
    /* Two static functions of one name have met in this module. No samples can be trusted to be
     * either one's, and 0 matches none. */
    uint64_t checksum = known && known->number != descriptor.checksum ? 0 : descriptor.checksum;
    map_slot(&index->arena, &index->checksums, descriptor.function)->number = checksum;
  }
}

void module_index_free(ModuleIndex *index) {
  profile_free(&index->profile);
  arena_free(&index->arena);
}

typedef struct CallScan {
  ModuleIndex *index;
  CallGraph calls;
  Map seen_frames; /* a set of inlined calls */
} CallScan;

/* Code whose checksum did not come with it cannot be matched to any samples. */
static void require_checksum(CallScan *scan, Guid function) {
  ModuleIndex *index = scan->index;
  if (index->profile.kind.probes)
    contexts_set_checksum(&index->contexts, function, map_number(&index->checksums, function));
}

static void scan_inline_stack(CallScan *scan, LLVMMetadataRef location) {
  ModuleIndex *index = scan->index;
  location = ir_context_location(location);
  for (LLVMMetadataRef call; location && (call = LLVMDILocationGetInlinedAt(location));
       location = ir_context_location(call)) {
    if (map_slot(&index->arena, &scan->seen_frames, key_of(call))->number++)
      return;
    Guid callee = module_index_location_guid(index, location);
    require_checksum(scan, callee);
    Location at;
    if (sample_lookup_call_place(index->lookup, NULL, call, callee, &at, &(Probe){0}))
      contexts_note_inlined(&index->contexts,
                            module_index_location_guid(index, ir_context_location(call)), at,
                            callee);
  }
}

static void scan_function(CallScan *scan, LLVMValueRef function) {
  ModuleIndex *index = scan->index;
  Guid guid = module_index_function_guid(index, function);
  contexts_will_visit(&index->contexts, guid);
  require_checksum(scan, guid);
  FOR_EACH_IN_FUNCTION (instruction, function) {
    if (!ir_is_guard_probe(instruction))
      scan_inline_stack(scan, LLVMInstructionGetDebugLoc(instruction));
    if (!ir_is_call(instruction))
      continue;
    LLVMValueRef callee = ir_direct_callee(instruction);
    if (callee && !LLVMIsDeclaration(callee))
      call_graph_add_call(&scan->calls, guid, module_index_function_guid(index, callee), 0);
  }
}

CallOrder module_index_order_calls(ModuleIndex *index, Expectation expectation) {
  ProfileKind kind = index->profile.kind;
  index->lookup = (SampleLookup){kind.probes, !kind.probes && !kind.from_gcc &&
                                                  locations_have_discriminators(index->module)};
  index->contexts = (Contexts){.profile = &index->profile, .expectation = expectation};
  CallScan scan = {.index = index, .calls = {.arena = &index->arena}};
  for (uint32_t i = 0; i < index->definitions.count; i++)
    call_graph_add_function(&scan.calls,
                            module_index_function_guid(index, index->definitions.items[i]));
  for (uint32_t i = 0; i < index->definitions.count; i++)
    scan_function(&scan, index->definitions.items[i]);
  contexts_prepare(&index->contexts);
  call_graph_add_profile(&scan.calls, &index->profile);
  return call_graph_top_down(&scan.calls);
}
