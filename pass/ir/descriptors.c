#include "pass/ir/descriptors.h"

static const char MODULE_LIST[] = "llvm.pseudo_probe_desc"; /* of !{guid, checksum, name} */
static const char ATTACHMENT[] = "afdo.checksums";          /* !{guid, checksum, guid, …} */

bool descriptors_exist(LLVMModuleRef module) {
  return LLVMGetNamedMetadata(module, MODULE_LIST, sizeof MODULE_LIST - 1) != NULL;
}

void descriptors_start(LLVMModuleRef module) {
  LLVMGetOrInsertNamedMetadata(module, MODULE_LIST, sizeof MODULE_LIST - 1);
}

void descriptors_erase(LLVMModuleRef module) {
  shim_erase_named_metadata(module, MODULE_LIST);
}

void descriptors_add(LLVMModuleRef module, Descriptor descriptor, Str name) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMMetadataRef fields[] = {ir_metadata_number(context, 64, descriptor.function),
                              ir_metadata_number(context, 64, descriptor.checksum),
                              ir_metadata_text(context, name)};
  ir_add_named_metadata(module, MODULE_LIST, fields, COUNT_OF(fields));
}

void descriptors_attach(Arena *arena, LLVMValueRef function, const Descriptors *descriptors) {
  LLVMContextRef context = ir_context(function);
  VEC(LLVMMetadataRef) fields = {0};
  for (uint32_t i = 0; i < descriptors->count; i++) {
    vec_push(arena, &fields, ir_metadata_number(context, 64, descriptors->items[i].function));
    vec_push(arena, &fields, ir_metadata_number(context, 64, descriptors->items[i].checksum));
  }
  ir_set_function_metadata(function, ATTACHMENT,
                           LLVMMDNodeInContext2(context, fields.items, fields.count));
}

bool descriptors_are_attached(LLVMValueRef function) {
  return ir_function_metadata(function, ATTACHMENT) != NULL;
}

static void read_pairs(Arena *arena, LLVMValueRef node, Descriptors *descriptors) {
  Values fields = ir_operands(arena, node);
  for (uint32_t i = 0; i + 1 < fields.count; i += 2) {
    Descriptor descriptor;
    if (ir_operand_number(fields.items[i], &descriptor.function) &&
        ir_operand_number(fields.items[i + 1], &descriptor.checksum))
      vec_push(arena, descriptors, descriptor);
  }
}

Descriptors descriptors_read(Arena *arena, LLVMModuleRef module) {
  Values nodes = ir_named_metadata(arena, module, MODULE_LIST);
  Descriptors descriptors = {0};
  for (uint32_t i = 0; i < nodes.count; i++)
    read_pairs(arena, nodes.items[i], &descriptors);
  FOR_EACH_DEFINITION (function, module)
    read_pairs(arena, ir_function_metadata(function, ATTACHMENT), &descriptors);
  return descriptors;
}
