#include "pass/imports.h"

#include "pass/metadata.h"

#include <inttypes.h>

static const char WANTED[] = "afdo.imports"; /* of !{guid}, which may repeat */
static const char HIDDEN[] = "afdo-hidden-targets";

static const char *request_name(Arena *arena, Guid function) {
  return arena_printf(arena, "afdo.import.%016" PRIx64, function);
}

void imports_want(LLVMModuleRef module, const Guids *functions) {
  for (uint32_t i = 0; i < functions->count; i++) {
    LLVMMetadataRef guid =
        ir_metadata_number(LLVMGetModuleContext(module), 64, functions->items[i]);
    ir_add_named_metadata(module, WANTED, &guid, 1);
  }
}

void imports_offer(Arena *arena, LLVMValueRef function, Guid guid) {
  function_list_import(arena, function, name_guid(str_from(request_name(arena, guid))));
}

static void add_request(Arena *arena, LLVMModuleRef module, Guid function) {
  const char *name = request_name(arena, function);
  if (LLVMGetNamedFunction(module, name))
    return;
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef request = LLVMAddFunction(
      module, name, LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
  LLVMSetLinkage(request, LLVMAvailableExternallyLinkage);
  ir_set_attribute(request, "noinline", true); /* or the wanted function's module would import it */
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, request, ""));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  function_list_import(arena, request, function);
}

void imports_add_requests(LLVMModuleRef module) {
  Arena arena = {0};
  Values wanted = ir_named_metadata(&arena, module, WANTED);
  for (uint32_t i = 0; i < wanted.count; i++) {
    Values fields = ir_operands(&arena, wanted.items[i]);
    Guid function;
    if (fields.count && ir_operand_number(fields.items[0], &function))
      add_request(&arena, module, function);
  }
  shim_erase_named_metadata(module, WANTED);
  arena_free(&arena);
}

static void set_hidden(LLVMModuleRef module, bool hidden) {
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, module) {
    if (ir_has_attribute(function, HIDDEN) == hidden)
      continue;
    bool has_targets = false;
    FOR_EACH_IN_FUNCTION (call, function) {
      ValueProfile profile =
          ir_is_call(call) ? call_value_profile(&arena, call) : (ValueProfile){0};
      for (uint32_t i = 0; i < profile.targets.count; i++)
        profile.targets.items[i].callee = ~profile.targets.items[i].callee;
      if (profile.targets.count)
        call_set_value_profile(&arena, call, &profile);
      has_targets |= profile.targets.count != 0;
    }
    ir_set_attribute(function, HIDDEN, hidden && has_targets);
  }
  arena_free(&arena);
}

void imports_hide_targets(LLVMModuleRef module) {
  set_hidden(module, true);
}

void imports_reveal_targets(LLVMModuleRef module) {
  set_hidden(module, false);
}
