#include "pass/match/module_index.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/lto/imports.h"
#include "pass/match/inline_stack.h"
#include "pass/match/sample_lookup.h"
#include "profile/stale/coroutines.h"

/* Constructors are called through aliases. LLVM resolves those too, but only after we have run. */
static void resolve_alias(LLVMValueRef call) {
  LLVMValueRef alias = LLVMIsAGlobalAlias(LLVMGetCalledValue(call));
  LLVMValueRef function = alias ? shim_certain_aliasee(alias) : NULL;
  if (function)
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, function);
}

static void list_definition(Loader *loader, LLVMValueRef function) {
  vec_push(&loader->arena, &loader->definitions, function);
  MapValue *slot = map_slot(&loader->arena, &loader->definition_by_guid,
                            module_index_function_guid(loader, function));
  if (!slot->pointer)
    slot->pointer = function;
  if (ir_has_attribute(function, "presplitcoroutine"))
    coroutine_select_parts(&loader->selection, ir_profile_name(function));
  FOR_EACH_IN_FUNCTION (instruction, function)
    if (ir_is_call(instruction))
      resolve_alias(instruction);
}

void module_index_list_functions(Loader *loader) {
  loader->selection.arena = &loader->arena;
  imports_reveal_targets(loader->run->module);
  for (LLVMValueRef function = LLVMGetFirstFunction(loader->run->module); function;
       function = LLVMGetNextFunction(function)) {
    selection_add(&loader->selection, 0, ir_profile_name(function), !LLVMIsDeclaration(function));
    if (!LLVMIsDeclaration(function))
      list_definition(loader, function);
  }
  Descriptors descriptors = descriptors_read(&loader->arena, loader->run->module);
  for (uint32_t i = 0; i < descriptors.count; i++) {
    Descriptor descriptor = descriptors.items[i];
    const MapValue *known = map_find(&loader->checksums, descriptor.function);
    /* Two static functions of one name have met in this module. No samples can be trusted to be
     * either one's, and 0 matches none. */
    uint64_t checksum = known && known->number != descriptor.checksum ? 0 : descriptor.checksum;
    map_slot(&loader->arena, &loader->checksums, descriptor.function)->number = checksum;
  }
}

typedef struct CallScan {
  Loader *loader;
  CallGraph calls;
  Map seen_frames; /* a set of inlined calls */
} CallScan;

/* Code whose checksum did not come with it cannot be matched to any samples. */
static void require_checksum(CallScan *scan, Guid function) {
  Loader *loader = scan->loader;
  if (loader->profile.kind.probes)
    contexts_set_checksum(&loader->contexts, function, map_number(&loader->checksums, function));
}

static void scan_inline_stack(CallScan *scan, LLVMMetadataRef location) {
  Loader *loader = scan->loader;
  location = ir_context_location(location);
  for (LLVMMetadataRef call; location && (call = LLVMDILocationGetInlinedAt(location));
       location = ir_context_location(call)) {
    if (map_slot(&loader->arena, &scan->seen_frames, key_of(call))->number++)
      return;
    Guid callee = module_index_location_guid(loader, location);
    require_checksum(scan, callee);
    Location at;
    if (sample_lookup_call_place(loader, NULL, call, callee, &at, &(Probe){0}))
      contexts_note_inlined(&loader->contexts,
                            module_index_location_guid(loader, ir_context_location(call)), at,
                            callee);
  }
}

static void scan_function(CallScan *scan, LLVMValueRef function) {
  Loader *loader = scan->loader;
  Guid guid = module_index_function_guid(loader, function);
  contexts_will_visit(&loader->contexts, guid);
  require_checksum(scan, guid);
  FOR_EACH_IN_FUNCTION (instruction, function) {
    if (!ir_is_guard_probe(instruction))
      scan_inline_stack(scan, LLVMInstructionGetDebugLoc(instruction));
    if (!ir_is_call(instruction))
      continue;
    LLVMValueRef callee = ir_direct_callee(instruction);
    if (callee && !LLVMIsDeclaration(callee))
      call_graph_add_call(&scan->calls, guid, module_index_function_guid(loader, callee), 0);
  }
}

CallOrder module_index_order_calls(Loader *loader) {
  CallScan scan = {.loader = loader, .calls = {.arena = &loader->arena}};
  for (uint32_t i = 0; i < loader->definitions.count; i++)
    call_graph_add_function(&scan.calls,
                            module_index_function_guid(loader, loader->definitions.items[i]));
  for (uint32_t i = 0; i < loader->definitions.count; i++)
    scan_function(&scan, loader->definitions.items[i]);
  contexts_prepare(&loader->contexts);
  call_graph_add_profile(&scan.calls, &loader->profile);
  return call_graph_top_down(&scan.calls);
}
