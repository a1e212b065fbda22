/* Small questions about IR. */
#ifndef AFDO_PASS_IR_IR_H
#define AFDO_PASS_IR_IR_H

#include "pass/shim/host_patches/table.h"
#include "support/graph.h"
#include "support/name.h"

#include <llvm-c/Core.h>
#include <llvm-c/DebugInfo.h>

#define FOR_EACH_DEFINITION(function, module)                                                      \
  for (LLVMValueRef function = ir_skip_declarations(LLVMGetFirstFunction(module)); function;       \
       function = ir_skip_declarations(LLVMGetNextFunction(function)))

#define FOR_EACH_IN_BLOCK(instruction, block)                                                      \
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;                     \
       instruction = LLVMGetNextInstruction(instruction))

/* For a function that is defined. */
#define FOR_EACH_IN_FUNCTION(instruction, function)                                                \
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));       \
       instruction; instruction = ir_next_in_function(instruction))

typedef VEC(LLVMValueRef) Values;

static inline Str str_from_shim(ShimText text) {
  return (Str){text.data, text.length};
}

static inline ShimText str_to_shim(Str text) {
  return (ShimText){text.data, text.length};
}

/* The first definition from this function on, or NULL. */
LLVMValueRef ir_skip_declarations(LLVMValueRef function);

/* The next instruction in layout order, across blocks; NULL after the last. */
LLVMValueRef ir_next_in_function(LLVMValueRef instruction);

Str ir_name(LLVMValueRef value);
Str ir_source_file(LLVMModuleRef module);
Str ir_triple(LLVMModuleRef module);

typedef struct UnitFile {
  Str folder, name;
} UnitFile;

/* The source as debug information names it, so after -ffile-prefix-map. Empty if there is none. */
UnitFile ir_unit_file(Arena *arena, LLVMModuleRef module);

LLVMContextRef ir_context(LLVMValueRef value);

/* The name by which probes and profiles know a function. It comes from debug information where
 * there is any, since that is all that is left of an inlinee, and no pass renames it. */
Str ir_profile_name(LLVMValueRef function);
Str ir_subprogram_name(LLVMMetadataRef subprogram);

/* The IR's `br`: either kind, the kind with one way, and the kind with two. LLVM 23 gives each kind
 * its own opcode, so nothing else asks for one. */
bool ir_is_branch(LLVMValueRef instruction);
bool ir_is_jump(LLVMValueRef instruction);
bool ir_is_conditional_branch(LLVMValueRef instruction);

/* A call that is not of an intrinsic, or any invoke or callbr: what LLVM gives a call probe. */
bool ir_is_call(LLVMValueRef instruction);
bool ir_is_musttail_call(LLVMValueRef instruction);

/* Whether the function does nothing after this call but return, so that it can become a jump. */
bool ir_is_tail_call(LLVMValueRef call);

/* The function that a call names, if their types agree; otherwise NULL. */
LLVMValueRef ir_direct_callee(LLVMValueRef call);

/* Through a pointer that is not a constant. */
bool ir_is_indirect_call(LLVMValueRef call);

/* Whether the module does nothing with a function but call it, and so never takes its address. */
bool ir_is_only_called(LLVMValueRef function);

/* Empty unless the instruction is inline assembly. */
Str ir_assembly(LLVMValueRef instruction);

bool ir_is_intrinsic(LLVMValueRef instruction, const char *name_prefix);

/* For an intrinsic that is not overloaded. */
LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                LLVMValueRef *operands, unsigned count);

bool ir_is_local(LLVMValueRef global);

/* Lists the symbol as address-significant in this object, so that --icf=safe does not fold it,
 * whichever object defines it. */
void ir_keep_address_unique(LLVMValueRef global);

/* LLVM's attributes of a function. A value is empty if the attribute is absent. */
bool ir_has_attribute(LLVMValueRef function, HostName attribute);
Str ir_attribute_value(LLVMValueRef function, HostName attribute);
void ir_set_attribute(LLVMValueRef function, HostName attribute, bool present);
void ir_set_attribute_value(LLVMValueRef function, HostName attribute, const char *value);

/* Named by an attribute or a pragma. */
bool ir_has_section(LLVMValueRef function);

/* By ASan, HWASan, MSan or TSan. */
bool ir_is_sanitized(LLVMValueRef function);

/* Attributes of our own, by which one pass or phase tells another. NULL removes one. */
bool ir_has_mark(LLVMValueRef function, const char *name);
Str ir_mark_value(LLVMValueRef function, const char *name);
void ir_set_mark(LLVMValueRef function, const char *name, const char *value);

/* A mark on an instruction. Its copies have it too, but a pass that replaces it may drop it. */
bool ir_instruction_has_mark(LLVMValueRef instruction, const char *name);
void ir_mark_instruction(LLVMValueRef instruction, const char *name);

/* LLVM's attributes of the call itself. */
bool ir_call_has_attribute(LLVMValueRef call, HostName attribute);
void ir_add_call_attribute(LLVMValueRef call, HostName attribute);

bool ir_call_has_bundle(LLVMValueRef call, const char *tag);

/* Whether a test may choose between a call and a copy of it. */
bool ir_call_can_be_versioned(LLVMValueRef call);

/* Sets a string attribute of a call, or with NULL removes it. */
void ir_set_call_attribute(LLVMValueRef call, HostName attribute, const char *value);

/* Marks a call noinline, which overrides its callee's alwaysinline. */
void ir_forbid_inlining(LLVMValueRef call);

/* The nodes in one of the module's named lists, and a way to add one. */
Values ir_named_metadata(Arena *arena, LLVMModuleRef module, const char *name);
void ir_add_named_metadata(LLVMModuleRef module, const char *name, LLVMMetadataRef *fields,
                           size_t count);

/* The operands of a metadata node. A constant operand is given as the constant. */
Values ir_operands(Arena *arena, LLVMValueRef node);

/* The number by which LLVM knows a kind of attachment, in this value's context. */
unsigned ir_metadata_kind(LLVMValueRef value, const char *kind);

/* A function's attachment of this kind, as a value, or NULL. */
LLVMValueRef ir_function_metadata(LLVMValueRef function, const char *kind);
void ir_set_function_metadata(LLVMValueRef function, const char *kind, LLVMMetadataRef node);

/* These return false, or an empty text, for an operand of another kind. */
bool ir_operand_number(LLVMValueRef operand, uint64_t *number);
Str ir_operand_text(LLVMValueRef operand);

LLVMMetadataRef ir_metadata_number(LLVMContextRef context, unsigned bits, uint64_t number);
LLVMMetadataRef ir_metadata_text(LLVMContextRef context, Str text);

typedef struct IrCfg {
  Graph graph;
  LLVMBasicBlockRef *blocks; /* in layout order */
} IrCfg;

IrCfg ir_cfg(Arena *arena, LLVMValueRef function);

#endif
