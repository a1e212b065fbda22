#include "pass/frames.h"

#include "pass/ir_probe.h"
#include "pass/metadata.h"

Guid function_guid(Loader *loader, LLVMValueRef function) {
  MapValue *slot = map_slot(&loader->arena, &loader->guids, key_of(function));
  if (!slot->number)
    slot->number = name_guid(ir_profile_name(function));
  return slot->number;
}

Guid location_guid(Loader *loader, LLVMMetadataRef location) {
  LLVMMetadataRef subprogram = shim_location_subprogram(location);
  MapValue *slot = map_slot(&loader->arena, &loader->guids, key_of(subprogram));
  if (!slot->number)
    slot->number = name_guid(ir_subprogram_name(subprogram));
  return slot->number;
}

static Frame frame_at(Visit *visit, LLVMMetadataRef location) {
  if (!location)
    return (Frame){visit->base, false};
  Guid function = location_guid(visit->loader, location);
  LLVMMetadataRef call = LLVMDILocationGetInlinedAt(location);
  if (!call)
    return (Frame){function == visit->guid ? visit->base : NULL, false};

  uint64_t key = key_extend(key_of(call), function);
  Frame *frame = map_pointer(&visit->frames, key);
  if (frame)
    return *frame;
  Frame caller = frame_at(visit, call);
  map_slot(&visit->arena, &visit->frames, key)->pointer = frame = NEW(&visit->arena, Frame);
  Probe probe;
  if (caller.context && ir_location_probe(call, &probe))
    frame->context = node_find_child(caller.context, (Location){probe.id, 0}, function);
  if (frame->context)
    contexts_claim(frame->context);
  frame->is_new = caller.is_new || map_find(&visit->inlined, key_of(frame->context));
  return *frame;
}

Frame frame_of(Visit *visit, LLVMValueRef instruction) {
  Frame frame = frame_at(visit, LLVMInstructionGetDebugLoc(instruction));
  /* An inlinee without debug information leaves probes that have no inline stack. */
  if (frame.context && ir_is_block_probe(instruction) &&
      ir_block_probe_owner(instruction) != frame.context->function->guid)
    frame.context = NULL;
  return frame;
}

void collect_call_site(Visit *visit, LLVMValueRef instruction, CallSites *sites) {
  CallSite site = {.call = instruction};
  if (!ir_is_call(instruction) || !ir_read_probe(instruction, &site.probe))
    return;
  site.context = frame_of(visit, instruction).context;
  site.indirect = ir_is_indirect_call(instruction);
  LLVMValueRef callee = ir_direct_callee(instruction);
  if (!site.context || (!site.indirect && !callee))
    return;

  site.location = LLVMInstructionGetDebugLoc(instruction);
  for (const Node *above = site.context; above->parent; above = above->parent)
    site.depth++;
  if (callee) {
    site.callee = function_guid(visit->loader, callee);
    site.callee_name = ir_profile_name(callee);
  } else {
    site.promoted = call_promoted_targets(&visit->arena, instruction);
  }
  vec_push(&visit->arena, sites, site);
}

CallSites collect_call_sites(Visit *visit) {
  CallSites sites = {0};
  FOR_EACH_IN_FUNCTION (instruction, visit->function)
    collect_call_site(visit, instruction, &sites);
  return sites;
}
