#include "pass/lto/imports.h"

#include "pass/ir/prof.h"

#include <inttypes.h>

static const char WANTED[] = "afdo.wanted",
                  OFFERED[] = "afdo.offered"; /* of !{guid}, which may repeat */
static const char HIDDEN[] = "afdo-hidden-targets";

static const char *request_name(Arena *arena, Guid function) {
  return arena_printf(arena, "afdo.import.%016" PRIx64, function);
}

static void list_request(LLVMModuleRef module, const char *list, Guid function) {
  LLVMMetadataRef guid = ir_metadata_number(LLVMGetModuleContext(module), 64, function);
  ir_add_named_metadata(module, list, &guid, 1);
}

void imports_want(LLVMModuleRef module, const Guids *functions) {
  for (uint32_t i = 0; i < functions->count; i++)
    list_request(module, WANTED, functions->items[i]);
}

/* LLVM 19 crashes when it prints a summary that lists an unknown function, as -S does. So this
 * module has the request too, with nothing listed in it. */
void imports_offer(Arena *arena, LLVMValueRef function, Guid guid) {
  prof_list_import(arena, function, name_guid(str_from(request_name(arena, guid))));
  list_request(LLVMGetGlobalParent(function), OFFERED, guid);
}

static void add_request(Arena *arena, LLVMModuleRef module, Guid function, bool is_wanted) {
  const char *name = request_name(arena, function);
  if (LLVMGetNamedFunction(module, name))
    return;
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef request = LLVMAddFunction(
      module, name, LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
  LLVMSetLinkage(request, LLVMAvailableExternallyLinkage);
  ir_set_attribute(request, ATTR_NOINLINE,
                   true); /* or the wanted function's module would import it */
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, request, ""));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  if (is_wanted)
    prof_list_import(arena, request, function);
}

static void add_requests(LLVMModuleRef module, const char *list) {
  Arena arena = {0};
  Values entries = ir_named_metadata(&arena, module, list);
  for (uint32_t i = 0; i < entries.count; i++) {
    Values fields = ir_operands(&arena, entries.items[i]);
    Guid function;
    if (fields.count && ir_operand_number(fields.items[0], &function))
      add_request(&arena, module, function, list == WANTED);
  }
  shim_erase_named_metadata(module, list);
  arena_free(&arena);
}

void imports_add_requests(LLVMModuleRef module) {
  add_requests(module, WANTED);
  add_requests(module, OFFERED);
}

static void set_hidden(LLVMModuleRef module, bool hidden) {
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, module) {
    if (ir_has_mark(function, HIDDEN) == hidden)
      continue;
    bool has_targets = false;
    FOR_EACH_IN_FUNCTION (call, function) {
      ValueProfile profile =
          ir_is_call(call) ? prof_value_profile(&arena, call) : (ValueProfile){0};
      for (uint32_t i = 0; i < profile.targets.count; i++)
        profile.targets.items[i].callee = ~profile.targets.items[i].callee;
      if (profile.targets.count)
        prof_set_value_profile(&arena, call, &profile);
      has_targets |= profile.targets.count != 0;
    }
    ir_set_mark(function, HIDDEN, hidden && has_targets ? "" : NULL);
  }
  arena_free(&arena);
}

void imports_hide_targets(LLVMModuleRef module) {
  set_hidden(module, true);
}

void imports_reveal_targets(LLVMModuleRef module) {
  set_hidden(module, false);
}
