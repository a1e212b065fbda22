#include "pass/ir/probe.h"

#include "support/map.h"

static const char INTRINSIC[] = "llvm.pseudoprobe";

enum { OPERAND_GUID, OPERAND_ID, OPERAND_ATTRIBUTES, OPERAND_FACTOR, OPERAND_COUNT };

static uint64_t operand(LLVMValueRef probe, unsigned index) {
  uint64_t number = 0;
  ir_operand_number(LLVMGetOperand(probe, index), &number);
  return number;
}

static LLVMValueRef constant(LLVMContextRef context, unsigned bits, uint64_t number) {
  return LLVMConstInt(LLVMIntTypeInContext(context, bits), number, false);
}

bool ir_is_block_probe(LLVMValueRef instruction) {
  return ir_is_intrinsic(instruction, INTRINSIC);
}

bool ir_is_guard_probe(LLVMValueRef instruction) {
  return ir_is_block_probe(instruction) &&
         probe_id_is_guard((uint32_t)operand(instruction, OPERAND_ID));
}

Guid ir_block_probe_owner(LLVMValueRef instruction) {
  return operand(instruction, OPERAND_GUID);
}

bool ir_location_probe(LLVMMetadataRef location, Probe *probe) {
  return location && discriminator_decode(shim_discriminator(location), probe);
}

LLVMMetadataRef ir_context_location(LLVMMetadataRef location) {
  Probe call;
  while (location && ir_location_probe(LLVMDILocationGetInlinedAt(location), &call) &&
         call.id == FRONT_END_CALL_ID)
    location = LLVMDILocationGetInlinedAt(location);
  return location;
}

uint64_t ir_frame_key(LLVMMetadataRef location) {
  uint64_t key = 0;
  while (location) {
    key = key_extend(key, key_of(shim_location_subprogram(location)));
    location = LLVMDILocationGetInlinedAt(location);
    Probe call;
    key = key_extend(key, ir_location_probe(location, &call) ? call.id : key_of(location));
  }
  return key;
}

bool ir_read_probe(LLVMValueRef instruction, Probe *probe) {
  if (ir_is_call(instruction))
    return ir_location_probe(LLVMInstructionGetDebugLoc(instruction), probe);
  if (!ir_is_block_probe(instruction))
    return false;
  *probe = (Probe){(uint32_t)operand(instruction, OPERAND_ID), PROBE_BLOCK,
                   block_factor_decode(operand(instruction, OPERAND_FACTOR))};
  return true;
}

void ir_set_probe_factor(LLVMValueRef instruction, double factor) {
  if (ir_is_block_probe(instruction)) {
    LLVMSetOperand(instruction, OPERAND_FACTOR,
                   constant(ir_context(instruction), 64, block_factor_encode(factor)));
    return;
  }
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  uint32_t old = shim_discriminator(location), changed = discriminator_with_factor(old, factor);
  if (changed != old)
    LLVMInstructionSetDebugLoc(instruction, shim_with_discriminator(location, changed));
}

void ir_tag_block_probe(LLVMValueRef instruction, uint32_t tag) {
  uint8_t attributes = (uint8_t)operand(instruction, OPERAND_ATTRIBUTES);
  LLVMSetOperand(instruction, OPERAND_ATTRIBUTES,
                 constant(ir_context(instruction), 32, tag << 8 | attributes));
}

LLVMValueRef ir_build_block_probe(LLVMBuilderRef builder, LLVMModuleRef module, Guid function,
                                  uint32_t id) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMValueRef operands[OPERAND_COUNT] = {
      [OPERAND_GUID] = constant(context, 64, function),
      [OPERAND_ID] = constant(context, 64, id),
      [OPERAND_ATTRIBUTES] = constant(context, 32, 0),
      [OPERAND_FACTOR] = constant(context, 64, block_factor_encode(1)),
  };
  return ir_build_intrinsic(builder, module, INTRINSIC, operands, OPERAND_COUNT);
}

unsigned ir_instruction_size(LLVMValueRef instruction) {
  return !ir_is_block_probe(instruction) && !LLVMIsADbgInfoIntrinsic(instruction);
}

static BlockShape shape_of(LLVMBasicBlockRef block) {
  BlockShape shape = {0};
  FOR_EACH_IN_BLOCK (instruction, block) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    shape.call_count += ir_is_call(instruction);
    shape.ends_in_invoke = opcode == LLVMInvoke;
    shape.is_exception_pad |= opcode == LLVMLandingPad || opcode == LLVMCatchPad ||
                              opcode == LLVMCleanupPad || opcode == LLVMCatchSwitch;
  }
  return shape;
}

Numbering ir_number_probes(Arena *arena, const IrCfg *cfg) {
  BlockShape *shapes = NEW_ARRAY(arena, BlockShape, cfg->graph.node_count);
  for (uint32_t block = 0; block < cfg->graph.node_count; block++)
    shapes[block] = shape_of(cfg->blocks[block]);
  return number_probes(arena, &cfg->graph, shapes);
}
