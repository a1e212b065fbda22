#include "pass/match/inline_stack.h"

#include "pass/ir/prof.h"

FunctionProfile inline_stack_start(ModuleIndex *index, LLVMValueRef function) {
  Guid guid = module_index_function_guid(index, function);
  return (FunctionProfile){.index = index,
                           .function = function,
                           .guid = guid,
                           .base = contexts_visit(&index->contexts, guid)};
}

static Frame frame_at(FunctionProfile *profiled, LLVMMetadataRef location) {
  if (!location)
    return (Frame){profiled->base, false};
  location = ir_context_location(location);
  Guid function = module_index_location_guid(profiled->index, location);
  LLVMMetadataRef call = LLVMDILocationGetInlinedAt(location);
  if (!call)
    return (Frame){function == profiled->guid ? profiled->base : NULL, false};

  uint64_t key = key_extend(key_of(call), function);
  Frame *frame = map_pointer(&profiled->frames, key);
  if (frame)
    return *frame;
  Frame caller = frame_at(profiled, call);
  map_slot(&profiled->arena, &profiled->frames, key)->pointer = frame =
      NEW(&profiled->arena, Frame);
  Location at;
  if (caller.context && sample_lookup_call_place(profiled->index->lookup, caller.context, call,
                                                 function, &at, &(Probe){0}))
    frame->context = node_find_child(caller.context, at, function);
  if (frame->context)
    contexts_claim(frame->context);
  frame->is_new = caller.is_new || map_find(&profiled->inlined, key_of(frame->context));
  return *frame;
}

Frame inline_stack_frame(FunctionProfile *profiled, LLVMValueRef instruction) {
  Frame frame = frame_at(profiled, LLVMInstructionGetDebugLoc(instruction));
  /* An inlinee without debug information leaves probes that have no inline stack. */
  if (frame.context && ir_is_block_probe(instruction) &&
      ir_block_probe_owner(instruction) != frame.context->function->guid)
    frame.context = NULL;
  return frame;
}

/* Before the link, the regular inliner may have moved a call to where the profile has no context
 * for it. Its value profile came along, and is all that there is to promote it by. */
static Node *stand_in_context(FunctionProfile *profiled, const CallSite *site,
                              const ValueProfile *values) {
  MapValue *slot = map_slot(&profiled->arena, &profiled->stand_ins, key_of(site->call));
  if (slot->pointer || !values->targets.count)
    return slot->pointer;
  Profile *profile = &profiled->index->profile;
  Str owner = ir_subprogram_name(shim_location_subprogram(ir_context_location(site->location)));
  Node *context = slot->pointer = NEW(&profile->arena, Node);
  context->function = profile_symbol_named(profile, owner);
  Record *record = node_record(&profile->arena, context, site->at);
  record->count = values->total;
  for (uint32_t i = 0; i < values->targets.count; i++) {
    ListedTarget target = values->targets.items[i];
    Guid callee = edits_new_guid(&profiled->index->edits, target.callee);
    record_target(&profile->arena, record, profile_symbol(profile, callee, (Str){0}))->count =
        target.count;
  }
  return context;
}

void inline_stack_add_call_site(FunctionProfile *profiled, LLVMValueRef instruction,
                                CallSites *sites) {
  CallSite site = {.call = instruction};
  if (!ir_is_call(instruction))
    return;
  site.context = inline_stack_frame(profiled, instruction).context;
  site.indirect = ir_is_indirect_call(instruction);
  site.location = LLVMInstructionGetDebugLoc(instruction);
  LLVMValueRef callee = ir_direct_callee(instruction);
  if (callee) {
    site.callee = module_index_function_guid(profiled->index, callee);
    site.callee_name = ir_profile_name(callee);
  }
  if (!sample_lookup_call_place(profiled->index->lookup, site.context, site.location, site.callee,
                                &site.at, &site.probe))
    return;
  if (site.indirect) {
    ValueProfile values = prof_value_profile(&profiled->arena, instruction);
    site.promoted = values.promoted;
    if (!site.context && profiled->index->already_annotated)
      site.context = stand_in_context(profiled, &site, &values);
  }
  if (!site.context || (!site.indirect && !callee))
    return;
  for (const Node *above = site.context; above->parent; above = above->parent)
    site.depth++;
  vec_push(&profiled->arena, sites, site);
}

CallSites inline_stack_call_sites(FunctionProfile *profiled) {
  CallSites sites = {0};
  FOR_EACH_IN_FUNCTION (instruction, profiled->function)
    inline_stack_add_call_site(profiled, instruction, &sites);
  return sites;
}
