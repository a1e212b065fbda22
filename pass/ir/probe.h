/* Probes as the IR holds them: an intrinsic call for a block, a discriminator for a call. */
#ifndef AFDO_PASS_IR_PROBE_H
#define AFDO_PASS_IR_PROBE_H

#include "pass/ir/ir.h"
#include "probes/discriminator.h"
#include "probes/numbering.h"

bool ir_is_block_probe(LLVMValueRef instruction);

/* Such a block probe has an inline stack, but its frame's code may be elsewhere. */
bool ir_is_guard_probe(LLVMValueRef instruction);

/* The function that a block probe was inserted into. */
Guid ir_block_probe_owner(LLVMValueRef instruction);

/* Returns false if the instruction carries no probe. */
bool ir_read_probe(LLVMValueRef instruction, Probe *probe);

/* The probe of the call at a location, such as one in an inline stack. */
bool ir_location_probe(LLVMMetadataRef location, Probe *probe);

/* The location in the function that owns the probes here: outside all that the front end inlined.
 */
LLVMMetadataRef ir_context_location(LLVMMetadataRef location);

/* Stands for an inline stack. It is the same for all copies of one inlined call, whatever their
 * factors, but differs from run to run. */
uint64_t ir_frame_key(LLVMMetadataRef location);

/* Puts a number in the bits of a probe's attributes that no object file has room for. */
void ir_tag_block_probe(LLVMValueRef instruction, uint32_t tag);

/* The instruction must carry a probe. */
void ir_set_probe_factor(LLVMValueRef instruction, double factor);

/* Inserts a block probe at the builder's position. */
LLVMValueRef ir_build_block_probe(LLVMBuilderRef builder, LLVMModuleRef module, Guid function,
                                  uint32_t id);

/* What an instruction adds to its function's size: probes and debug markers are free. */
unsigned ir_instruction_size(LLVMValueRef instruction);

/* The probes that a function is due, as long as no pass has changed it. */
Numbering ir_number_probes(Arena *arena, const IrCfg *cfg);

#endif
