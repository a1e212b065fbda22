#include "pass/ir/ir.h"

#include "support/map.h"

#include <string.h>

static const LLVMAttributeIndex WHOLE_FUNCTION = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;

LLVMValueRef ir_skip_declarations(LLVMValueRef function) {
  while (function && LLVMIsDeclaration(function))
    function = LLVMGetNextFunction(function);
  return function;
}

LLVMValueRef ir_next_in_function(LLVMValueRef instruction) {
  LLVMValueRef next = LLVMGetNextInstruction(instruction);
  if (next)
    return next;
  LLVMBasicBlockRef block = LLVMGetNextBasicBlock(LLVMGetInstructionParent(instruction));
  return block ? LLVMGetFirstInstruction(block) : NULL;
}

Str ir_name(LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return (Str){length ? name : "", length};
}

Str ir_source_file(LLVMModuleRef module) {
  size_t length;
  const char *name = LLVMGetSourceFileName(module, &length);
  return (Str){name, length};
}

Str ir_triple(LLVMModuleRef module) {
  return str_from(LLVMGetTarget(module));
}

UnitFile ir_unit_file(Arena *arena, LLVMModuleRef module) {
  Values units = ir_named_metadata(arena, module, "llvm.dbg.cu");
  LLVMMetadataRef file =
      units.count ? LLVMDIScopeGetFile(LLVMValueAsMetadata(units.items[0])) : NULL;
  if (!file)
    return (UnitFile){0};
  unsigned folder_length, name_length;
  const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
  const char *name = LLVMDIFileGetFilename(file, &name_length);
  return (UnitFile){{folder, folder_length}, {name, name_length}};
}

LLVMContextRef ir_context(LLVMValueRef value) {
  return LLVMGetTypeContext(LLVMTypeOf(value));
}

Str ir_subprogram_name(LLVMMetadataRef subprogram) {
  ShimText name = shim_linkage_name(subprogram);
  return str_from_shim(name.length ? name : shim_source_name(subprogram));
}

Str ir_profile_name(LLVMValueRef function) {
  LLVMMetadataRef subprogram = LLVMIsDeclaration(function) ? NULL : LLVMGetSubprogram(function);
  return subprogram ? ir_subprogram_name(subprogram) : name_canonical(ir_name(function));
}

bool ir_is_branch(LLVMValueRef instruction) {
  return LLVMIsABranchInst(instruction);
}

bool ir_is_jump(LLVMValueRef instruction) {
  return ir_is_branch(instruction) && LLVMGetNumSuccessors(instruction) == 1;
}

bool ir_is_conditional_branch(LLVMValueRef instruction) {
  return ir_is_branch(instruction) && LLVMGetNumSuccessors(instruction) == 2;
}

bool ir_is_call(LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  return opcode == LLVMInvoke || opcode == LLVMCallBr ||
         (opcode == LLVMCall && !LLVMIsAIntrinsicInst(instruction));
}

bool ir_is_musttail_call(LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) &&
         LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail;
}

static bool makes_no_code(LLVMValueRef instruction) {
  return LLVMIsAPHINode(instruction) || LLVMIsADbgInfoIntrinsic(instruction) ||
         ir_is_intrinsic(instruction, "llvm.pseudoprobe") ||
         ir_is_intrinsic(instruction, "llvm.lifetime.");
}

bool ir_is_tail_call(LLVMValueRef call) {
  enum { MAX_JUMPS = 8 }; /* an empty loop has no end */
  LLVMValueRef next = LLVMGetNextInstruction(call);
  for (unsigned jumps = 0; next && jumps < MAX_JUMPS; jumps++) {
    while (makes_no_code(next))
      next = LLVMGetNextInstruction(next);
    if (!ir_is_jump(next))
      return LLVMIsAReturnInst(next);
    next = LLVMGetFirstInstruction(LLVMGetSuccessor(next, 0));
  }
  return false;
}

LLVMValueRef ir_direct_callee(LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  return callee && LLVMGlobalGetValueType(callee) == LLVMGetCalledFunctionType(call) ? callee
                                                                                     : NULL;
}

bool ir_is_indirect_call(LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  return !LLVMIsAConstant(callee) && !LLVMIsAInlineAsm(callee);
}

bool ir_is_only_called(LLVMValueRef function) {
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    if (!LLVMIsAInstruction(call) || !ir_is_call(call) ||
        use != LLVMGetOperandUse(call, (unsigned)LLVMGetNumOperands(call) - 1))
      return false;
  }
  return true;
}

Str ir_assembly(LLVMValueRef instruction) {
  Str text = {"", 0};
  if (ir_is_call(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
    text.data = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &text.length);
  return text;
}

bool ir_is_intrinsic(LLVMValueRef instruction, const char *name_prefix) {
  if (!LLVMIsAIntrinsicInst(instruction))
    return false;
  Str name = ir_name(LLVMGetCalledValue(instruction));
  return str_take_prefix(&name, name_prefix);
}

LLVMValueRef ir_build_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                LLVMValueRef *operands, unsigned count) {
  LLVMValueRef intrinsic = LLVMGetNamedFunction(module, name);
  if (!intrinsic)
    intrinsic =
        LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), NULL, 0);
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(intrinsic), intrinsic, operands, count, "");
}

bool ir_is_local(LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

void ir_keep_address_unique(LLVMValueRef global) {
  LLVMSetUnnamedAddress(global, LLVMNoUnnamedAddr);
}

/* 0 for a string attribute. */
static unsigned attribute_kind(HostName attribute) {
  HostRow row = host_row(attribute);
  return row.kind == HOST_ATTRIBUTE ? LLVMGetEnumAttributeKindForName(row.name, strlen(row.name))
                                    : 0;
}

bool ir_has_mark(LLVMValueRef function, const char *name) {
  return LLVMGetStringAttributeAtIndex(function, WHOLE_FUNCTION, name, (unsigned)strlen(name));
}

Str ir_mark_value(LLVMValueRef function, const char *name) {
  LLVMAttributeRef attribute =
      LLVMGetStringAttributeAtIndex(function, WHOLE_FUNCTION, name, (unsigned)strlen(name));
  unsigned length = 0;
  const char *value = attribute ? LLVMGetStringAttributeValue(attribute, &length) : "";
  return (Str){value, length};
}

void ir_set_mark(LLVMValueRef function, const char *name, const char *value) {
  if (value)
    LLVMAddTargetDependentFunctionAttr(function, name, value);
  else
    LLVMRemoveStringAttributeAtIndex(function, WHOLE_FUNCTION, name, (unsigned)strlen(name));
}

bool ir_has_attribute(LLVMValueRef function, HostName attribute) {
  unsigned kind = attribute_kind(attribute);
  return kind ? LLVMGetEnumAttributeAtIndex(function, WHOLE_FUNCTION, kind) != NULL
              : ir_has_mark(function, host_name(attribute));
}

Str ir_attribute_value(LLVMValueRef function, HostName attribute) {
  return ir_mark_value(function, host_name(attribute));
}

void ir_set_attribute(LLVMValueRef function, HostName attribute, bool present) {
  unsigned kind = attribute_kind(attribute);
  if (!kind)
    ir_set_mark(function, host_name(attribute), present ? "" : NULL);
  else if (present)
    LLVMAddAttributeAtIndex(function, WHOLE_FUNCTION,
                            LLVMCreateEnumAttribute(ir_context(function), kind, 0));
  else
    LLVMRemoveEnumAttributeAtIndex(function, WHOLE_FUNCTION, kind);
}

void ir_set_attribute_value(LLVMValueRef function, HostName attribute, const char *value) {
  ir_set_mark(function, host_name(attribute), value);
}

bool ir_has_section(LLVMValueRef function) {
  const char *section = LLVMGetSection(function);
  return (section && *section) || ir_has_attribute(function, ATTR_IMPLICIT_SECTION_NAME);
}

bool ir_is_sanitized(LLVMValueRef function) {
  return ir_has_attribute(function, ATTR_SANITIZE_ADDRESS) ||
         ir_has_attribute(function, ATTR_SANITIZE_HWADDRESS) ||
         ir_has_attribute(function, ATTR_SANITIZE_MEMORY) ||
         ir_has_attribute(function, ATTR_SANITIZE_THREAD);
}

bool ir_instruction_has_mark(LLVMValueRef instruction, const char *name) {
  return LLVMGetMetadata(instruction, ir_metadata_kind(instruction, name));
}

void ir_mark_instruction(LLVMValueRef instruction, const char *name) {
  LLVMContextRef context = ir_context(instruction);
  LLVMSetMetadata(instruction, ir_metadata_kind(instruction, name),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
}

bool ir_call_has_attribute(LLVMValueRef call, HostName attribute) {
  return LLVMGetCallSiteEnumAttribute(call, WHOLE_FUNCTION, attribute_kind(attribute));
}

void ir_add_call_attribute(LLVMValueRef call, HostName attribute) {
  LLVMAddCallSiteAttribute(call, WHOLE_FUNCTION,
                           LLVMCreateEnumAttribute(ir_context(call), attribute_kind(attribute), 0));
}

bool ir_call_has_bundle(LLVMValueRef call, const char *tag) {
  bool found = false;
  for (unsigned i = 0; i < LLVMGetNumOperandBundles(call); i++) {
    LLVMOperandBundleRef bundle = LLVMGetOperandBundleAtIndex(call, i);
    Str own;
    own.data = LLVMGetOperandBundleTag(bundle, &own.length);
    found |= str_is(own, tag);
    LLVMDisposeOperandBundle(bundle);
  }
  return found;
}

static bool call_or_callee_has(LLVMValueRef call, HostName attribute) {
  LLVMValueRef callee = ir_direct_callee(call);
  return ir_call_has_attribute(call, attribute) || (callee && ir_has_attribute(callee, attribute));
}

bool ir_call_can_be_versioned(LLVMValueRef call) {
  return !call_or_callee_has(call, ATTR_NODUPLICATE) &&
         !call_or_callee_has(call, ATTR_CONVERGENT) &&
         !ir_call_has_bundle(call, host_name(LLVM_PREALLOCATED_BUNDLE));
}

void ir_set_call_attribute(LLVMValueRef call, HostName attribute, const char *value) {
  const char *name = host_name(attribute);
  unsigned length = (unsigned)strlen(name);
  if (value)
    LLVMAddCallSiteAttribute(
        call, WHOLE_FUNCTION,
        LLVMCreateStringAttribute(ir_context(call), name, length, value, (unsigned)strlen(value)));
  else
    LLVMRemoveCallSiteStringAttribute(call, WHOLE_FUNCTION, name, length);
}

void ir_forbid_inlining(LLVMValueRef call) {
  LLVMRemoveCallSiteEnumAttribute(call, WHOLE_FUNCTION, attribute_kind(ATTR_ALWAYSINLINE));
  ir_add_call_attribute(call, ATTR_NOINLINE);
}

Values ir_named_metadata(Arena *arena, LLVMModuleRef module, const char *name) {
  Values nodes = {0};
  unsigned count = LLVMGetNamedMetadataNumOperands(module, name);
  vec_reserve(arena, &nodes, count);
  LLVMGetNamedMetadataOperands(module, name, nodes.items);
  nodes.count = count;
  return nodes;
}

void ir_add_named_metadata(LLVMModuleRef module, const char *name, LLVMMetadataRef *fields,
                           size_t count) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMAddNamedMetadataOperand(
      module, name, LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, count)));
}

Values ir_operands(Arena *arena, LLVMValueRef node) {
  Values operands = {0};
  if (!node || !LLVMIsAMDNode(node))
    return operands;
  unsigned count = LLVMGetMDNodeNumOperands(node);
  vec_reserve(arena, &operands, count);
  LLVMGetMDNodeOperands(node, operands.items);
  operands.count = count;
  return operands;
}

unsigned ir_metadata_kind(LLVMValueRef value, const char *kind) {
  return LLVMGetMDKindIDInContext(ir_context(value), kind, (unsigned)strlen(kind));
}

LLVMValueRef ir_function_metadata(LLVMValueRef function, const char *kind) {
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
  LLVMMetadataRef found = NULL;
  for (unsigned i = 0; i < count; i++)
    if (LLVMValueMetadataEntriesGetKind(entries, i) == ir_metadata_kind(function, kind))
      found = LLVMValueMetadataEntriesGetMetadata(entries, i);
  LLVMDisposeValueMetadataEntries(entries);
  return found ? LLVMMetadataAsValue(ir_context(function), found) : NULL;
}

void ir_set_function_metadata(LLVMValueRef function, const char *kind, LLVMMetadataRef node) {
  LLVMGlobalSetMetadata(function, ir_metadata_kind(function, kind), node);
}

bool ir_operand_number(LLVMValueRef operand, uint64_t *number) {
  if (!operand || !LLVMIsAConstantInt(operand) || LLVMGetIntTypeWidth(LLVMTypeOf(operand)) > 64)
    return false;
  *number = LLVMConstIntGetZExtValue(operand);
  return true;
}

Str ir_operand_text(LLVMValueRef operand) {
  unsigned length = 0;
  const char *text = operand ? LLVMGetMDString(operand, &length) : NULL;
  return (Str){text ? text : "", length};
}

LLVMMetadataRef ir_metadata_number(LLVMContextRef context, unsigned bits, uint64_t number) {
  return LLVMValueAsMetadata(LLVMConstInt(LLVMIntTypeInContext(context, bits), number, false));
}

LLVMMetadataRef ir_metadata_text(LLVMContextRef context, Str text) {
  return LLVMMDStringInContext2(context, text.data, text.length);
}

IrCfg ir_cfg(Arena *arena, LLVMValueRef function) {
  uint32_t count = LLVMCountBasicBlocks(function);
  LLVMBasicBlockRef *blocks = NEW_ARRAY(arena, LLVMBasicBlockRef, count);
  LLVMGetBasicBlocks(function, blocks);
  Map index = {0};
  for (uint32_t block = 0; block < count; block++)
    map_slot(arena, &index, key_of(blocks[block]))->number = block;

  Edges edges = {0};
  for (uint32_t block = 0; block < count; block++) {
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(blocks[block]);
    for (unsigned i = 0, n = LLVMGetNumSuccessors(terminator); i < n; i++) {
      uint32_t successor = (uint32_t)map_number(&index, key_of(LLVMGetSuccessor(terminator, i)));
      vec_push(arena, &edges, (Edge){block, successor});
    }
  }
  return (IrCfg){graph_build(arena, count, &edges), blocks};
}
