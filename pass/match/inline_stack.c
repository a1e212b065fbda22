#include "pass/match/inline_stack.h"

#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/match/sample_lookup.h"

Guid module_index_function_guid(Loader *loader, LLVMValueRef function) {
  MapValue *slot = map_slot(&loader->arena, &loader->guids, key_of(function));
  if (!slot->number)
    slot->number = name_guid(ir_profile_name(function));
  return slot->number;
}

Guid module_index_location_guid(Loader *loader, LLVMMetadataRef location) {
  LLVMMetadataRef subprogram = shim_location_subprogram(location);
  MapValue *slot = map_slot(&loader->arena, &loader->guids, key_of(subprogram));
  if (!slot->number)
    slot->number = name_guid(ir_subprogram_name(subprogram));
  return slot->number;
}

static Frame frame_at(Visit *visit, LLVMMetadataRef location) {
  if (!location)
    return (Frame){visit->base, false};
  location = ir_context_location(location);
  Guid function = module_index_location_guid(visit->loader, location);
  LLVMMetadataRef call = LLVMDILocationGetInlinedAt(location);
  if (!call)
    return (Frame){function == visit->guid ? visit->base : NULL, false};

  uint64_t key = key_extend(key_of(call), function);
  Frame *frame = map_pointer(&visit->frames, key);
  if (frame)
    return *frame;
  Frame caller = frame_at(visit, call);
  map_slot(&visit->arena, &visit->frames, key)->pointer = frame = NEW(&visit->arena, Frame);
  Location at;
  if (caller.context &&
      sample_lookup_call_place(visit->loader, caller.context, call, function, &at, &(Probe){0}))
    frame->context = node_find_child(caller.context, at, function);
  if (frame->context)
    contexts_claim(frame->context);
  frame->is_new = caller.is_new || map_find(&visit->inlined, key_of(frame->context));
  return *frame;
}

Frame inline_stack_frame(Visit *visit, LLVMValueRef instruction) {
  Frame frame = frame_at(visit, LLVMInstructionGetDebugLoc(instruction));
  /* An inlinee without debug information leaves probes that have no inline stack. */
  if (frame.context && ir_is_block_probe(instruction) &&
      ir_block_probe_owner(instruction) != frame.context->function->guid)
    frame.context = NULL;
  return frame;
}

/* Before the link, the regular inliner may have moved a call to where the profile has no context
 * for it. Its value profile came along, and is all that there is to promote it by. */
static Node *stand_in_context(Visit *visit, const CallSite *site, const ValueProfile *values) {
  MapValue *slot = map_slot(&visit->arena, &visit->stand_ins, key_of(site->call));
  if (slot->pointer || !values->targets.count)
    return slot->pointer;
  Profile *profile = &visit->loader->profile;
  Str owner = ir_subprogram_name(shim_location_subprogram(ir_context_location(site->location)));
  Node *context = slot->pointer = NEW(&profile->arena, Node);
  context->function = profile_symbol_named(profile, owner);
  Record *record = node_record(&profile->arena, context, site->at);
  record->count = values->total;
  for (uint32_t i = 0; i < values->targets.count; i++) {
    ListedTarget target = values->targets.items[i];
    record_target(&profile->arena, record, profile_symbol(profile, target.callee, (Str){0}))
        ->count = target.count;
  }
  return context;
}

void inline_stack_add_call_site(Visit *visit, LLVMValueRef instruction, CallSites *sites) {
  CallSite site = {.call = instruction};
  if (!ir_is_call(instruction))
    return;
  site.context = inline_stack_frame(visit, instruction).context;
  site.indirect = ir_is_indirect_call(instruction);
  site.location = LLVMInstructionGetDebugLoc(instruction);
  LLVMValueRef callee = ir_direct_callee(instruction);
  if (callee) {
    site.callee = module_index_function_guid(visit->loader, callee);
    site.callee_name = ir_profile_name(callee);
  }
  if (!sample_lookup_call_place(visit->loader, site.context, site.location, site.callee, &site.at,
                                &site.probe))
    return;
  if (site.indirect) {
    ValueProfile values = prof_value_profile(&visit->arena, instruction);
    site.promoted = values.promoted;
    if (!site.context && visit->loader->already_annotated)
      site.context = stand_in_context(visit, &site, &values);
  }
  if (!site.context || (!site.indirect && !callee))
    return;
  for (const Node *above = site.context; above->parent; above = above->parent)
    site.depth++;
  vec_push(&visit->arena, sites, site);
}

CallSites inline_stack_call_sites(Visit *visit) {
  CallSites sites = {0};
  FOR_EACH_IN_FUNCTION (instruction, visit->function)
    inline_stack_add_call_site(visit, instruction, &sites);
  return sites;
}
