#include "pass/ir/rust_instance.h"

#include "support/buffer.h"
#include "support/rust_name.h"

/* Of the node of a function, a namespace or a type. The C API has no getters for them. */
enum { SCOPE_OPERAND = 1, NAME_OPERAND = 2 };

/* Each crate that uses a generic function has its own instance. A unit's name is CRATE.HASH-cgu.N,
 * but only a hash in an incremental build. */
static Str crate_of(LLVMModuleRef module) {
  Str unit = ir_source_file(module);
  return str_contains(unit, "-cgu.") ? str_take_until(&unit, ".") : (Str){"", 0};
}

/* The path has {{closure}} for each closure or async block around the function. An impl's number
 * would change with edits, and the path has its type. */
static void append_closures(Buffer *text, LLVMValueRef subprogram) {
  Values fields = ir_operands(text->arena, subprogram);
  while (fields.count > NAME_OPERAND) {
    fields = ir_operands(text->arena, fields.items[SCOPE_OPERAND]);
    Str name = ir_operand_text(fields.count > NAME_OPERAND ? fields.items[NAME_OPERAND] : NULL);
    if (str_starts_with(name, "{") && !str_starts_with(name, "{impl#"))
      buffer_append(text, name);
  }
}

uint64_t ir_rust_instance(LLVMValueRef function) {
  Str name = ir_profile_name(function);
  LLVMMetadataRef subprogram = LLVMIsDeclaration(function) ? NULL : LLVMGetSubprogram(function);
  if (!rust_name_legacy_hash(name).length || !subprogram || !LLVMDISubprogramGetLine(subprogram))
    return 0;
  LLVMModuleRef module = LLVMGetGlobalParent(function);
  Arena scratch = {0};
  Buffer text = {.arena = &scratch};
  buffer_append(&text, rust_name_with_legacy_hash(&scratch, name, crate_of(module)));
  buffer_append(&text, str_from_shim(shim_source_name(subprogram)));
  append_closures(&text, LLVMMetadataAsValue(ir_context(function), subprogram));
  uint64_t instance = name_guid(buffer_contents(&text));
  arena_free(&scratch);
  return instance;
}
