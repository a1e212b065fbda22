#include "pass/lto/imports.h"

#include "pass/ir/prof.h"

#include <inttypes.h>

static const char WANTED[] = "afdo.wanted",
                  OFFERED[] = "afdo.offered"; /* of !{guid}, which may repeat */
static const char HIDDEN[] = "afdo-hidden-targets";
static const char OLD_GUID[] = "afdo-old-guid";

/* The kinds of empty function. */
static const char REQUEST[] = "import", SUCCESSOR_REQUEST[] = "renamed", SUCCESSOR[] = "successor";

static const char *stub_name(Arena *arena, const char *kind, Guid function) {
  return arena_printf(arena, "afdo.%s.%016" PRIx64, kind, function);
}

static Guid stub_guid(Arena *arena, const char *kind, Guid function) {
  return name_guid(str_from(stub_name(arena, kind, function)));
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
  prof_list_import(arena, function, stub_guid(arena, REQUEST, guid));
  list_request(LLVMGetGlobalParent(function), OFFERED, guid);
}

void imports_offer_as(Arena *arena, LLVMValueRef function, Guid old) {
  prof_list_import(arena, function, stub_guid(arena, SUCCESSOR_REQUEST, old));
  ir_set_mark(function, OLD_GUID, arena_printf(arena, "%" PRIx64, old));
}

/* `listed` may be 0. */
static void add_stub(Arena *arena, LLVMModuleRef module, const char *kind, Guid function,
                     Guid listed) {
  const char *name = stub_name(arena, kind, function);
  if (LLVMGetNamedFunction(module, name))
    return;
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef stub = LLVMAddFunction(
      module, name, LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
  LLVMSetLinkage(stub, LLVMAvailableExternallyLinkage);
  /* Or else the module of the function that lists a request would import it. */
  ir_set_attribute(stub, ATTR_NOINLINE, kind != SUCCESSOR);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, stub, ""));
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  if (listed)
    prof_list_import(arena, stub, listed);
}

static void add_requests(Arena *arena, LLVMModuleRef module, const char *list) {
  Values entries = ir_named_metadata(arena, module, list);
  for (uint32_t i = 0; i < entries.count; i++) {
    Values fields = ir_operands(arena, entries.items[i]);
    Guid function;
    if (!fields.count || !ir_operand_number(fields.items[0], &function))
      continue;
    add_stub(arena, module, REQUEST, function, list == WANTED ? function : 0);
    if (list == WANTED)
      add_stub(arena, module, SUCCESSOR_REQUEST, function, stub_guid(arena, SUCCESSOR, function));
  }
  shim_erase_named_metadata(module, list);
}

/* The link knows a local function by its file too. */
static Guid guid_at_link(Arena *arena, LLVMValueRef function) {
  Str file = ir_source_file(LLVMGetGlobalParent(function)), name = ir_name(function);
  return name_guid(ir_is_local(function)
                       ? str_from(arena_printf(arena, "%.*s;%.*s", STR_ARG(file), STR_ARG(name)))
                       : name);
}

static void add_successor(Arena *arena, LLVMValueRef function) {
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  Guid old;
  if (!str_to_hex(ir_mark_value(function, OLD_GUID), &old))
    return;
  add_stub(arena, module, SUCCESSOR_REQUEST, old, 0);
  add_stub(arena, module, SUCCESSOR, old, guid_at_link(arena, function));
  ir_set_mark(function, OLD_GUID, NULL);
}

void imports_add_requests(LLVMModuleRef module) {
  Arena arena = {0};
  add_requests(&arena, module, WANTED);
  add_requests(&arena, module, OFFERED);
  FOR_EACH_DEFINITION (function, module)
    add_successor(&arena, function);
  arena_free(&arena);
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
