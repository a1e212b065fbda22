#include "pass/match/sample_lookup.h"

#include "profile/lines.h"
#include "support/count.h"

/* Profiles keep 16 bits, so a line above the function's first wraps around. */
static Location line_place(LLVMMetadataRef location) {
  unsigned first = LLVMDISubprogramGetLine(shim_location_subprogram(location));
  return (Location){(uint16_t)(LLVMDILocationGetLine(location) - first),
                    shim_base_discriminator(location)};
}

bool sample_lookup_call_place(SampleLookup lookup, const Node *context, LLVMMetadataRef location,
                              Guid callee, Location *at, Probe *probe) {
  if (lookup.by_probes) {
    bool has_probe = ir_location_probe(location, probe);
    *at = (Location){has_probe ? probe->id : 0, 0};
    return has_probe;
  }
  if (!location)
    return false;
  *at = line_place(location);
  if (context)
    *at = lines_find_call(context, *at, lookup.has_same_discriminators, callee);
  /* One of several callees at a place is what promotion has made of an indirect call. */
  const Record *record = context && callee ? node_find_record(context, *at) : NULL;
  bool is_target = record && record->targets.count > 1 && record_find_target(record, callee);
  *probe = (Probe){at->id, !callee || is_target ? PROBE_INDIRECT_CALL : PROBE_DIRECT_CALL, 1};
  return true;
}

/* A jump or a phi has the line of some other block, and most intrinsics make no code. Calls are
 * counted with their sites. */
bool sample_lookup_carries_block_count(SampleLookup lookup, LLVMValueRef instruction) {
  if (lookup.by_probes)
    return ir_is_block_probe(instruction) && !ir_is_guard_probe(instruction);
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  return location && LLVMDILocationGetLine(location) && !ir_is_branch(instruction) &&
         opcode != LLVMPHI && opcode != LLVMCall && opcode != LLVMInvoke;
}

bool sample_lookup_block_count(SampleLookup lookup, const Node *context, LLVMValueRef instruction,
                               uint64_t *count) {
  Probe probe;
  if (lookup.by_probes) {
    const Record *record = ir_read_probe(instruction, &probe)
                               ? node_find_record(context, (Location){probe.id, 0})
                               : NULL;
    *count = record ? count_share(record->count, probe.factor) : 0;
    return record;
  }
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  if (!lines_count(context, line_place(location), lookup.has_same_discriminators, count))
    return false;
  /* In an unrolled or vectorised loop, one run of the instruction stands for several. */
  *count /= shim_duplication_factor(location);
  return true;
}
