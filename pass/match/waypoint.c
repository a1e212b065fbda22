#include "pass/match/waypoint.h"

Waypoint waypoint_of(FunctionProfile *profiled, LLVMValueRef instruction) {
  Probe probe;
  if (!profiled->index->lookup.by_probes || !ir_read_probe(instruction, &probe) ||
      probe_id_is_guard(probe.id))
    return (Waypoint){0};
  return (Waypoint){inline_stack_frame(profiled, instruction).context, probe.id};
}

Waypoint waypoint_call(Waypoint point) {
  return (Waypoint){point.context->parent, point.context->site.id};
}

Waypoint waypoint_within(Waypoint point, const Node *context) {
  while (point.context && point.context != context)
    point = waypoint_call(point);
  return point;
}

const Record *waypoint_record(Waypoint point) {
  return point.context ? node_find_record(point.context, (Location){point.id, 0}) : NULL;
}

ValueSpan waypoint_site(Waypoint point, ValueKind kind) {
  return point.context ? node_value_site(point.context, kind, (Location){point.id, 0})
                       : (ValueSpan){0};
}
