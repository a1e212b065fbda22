#include "pass/match/waypoint.h"

Waypoint waypoint_of(FunctionProfile *profiled, LLVMValueRef instruction) {
  Probe probe;
  if (!profiled->index->lookup.by_probes || !ir_is_block_probe(instruction) ||
      !ir_read_probe(instruction, &probe) || probe_id_is_guard(probe.id))
    return (Waypoint){0};
  return (Waypoint){inline_stack_frame(profiled, instruction).context, probe.id};
}

Waypoint waypoint_within(Waypoint point, const Node *context) {
  while (point.context && point.context != context)
    point = (Waypoint){point.context->parent, point.context->site.id};
  return point;
}

const Node *waypoint_called_context(Waypoint point, const Node *context) {
  const Node *called = NULL, *node = point.context;
  for (; node && node != context; node = node->parent)
    called = node->inlined ? called : node;
  return node ? called : NULL;
}

const Record *waypoint_record(Waypoint point) {
  return point.context ? node_find_record(point.context, (Location){point.id, 0}) : NULL;
}

ValueSpan waypoint_site(Waypoint point, ValueKind kind) {
  return point.context ? node_value_site(point.context, kind, (Location){point.id, 0})
                       : (ValueSpan){0};
}
