#include "tools/profgen/attribute/context_builder.h"

#include "tools/profgen/attribute/useful_contexts.h"
#include "tools/profgen/binary/body_names.h"

enum { MAX_DEPTH = MAX_CONTEXT_DEPTH / 2, MANY_CHILDREN = 512, RECENT_COUNT = 4096 };

/* A call in a context. With no context, the callee's is its base profile. */
typedef struct CallPoint {
  Node *context;
  uint32_t site;
} CallPoint;

/* If the innermost calls repeat those just outside them, returns the outer ones' context. */
static Node *fold_recursion(CallPoint call) {
  uint64_t frames[MAX_DEPTH];
  Node *callers[MAX_DEPTH];
  uint32_t count = 0;
  do {
    if (count == MAX_DEPTH)
      return NULL;
    callers[count] = call.context;
    frames[count++] = (uint64_t)call.context->function->number << 32 | call.site;
    call = (CallPoint){call.context->parent, call.context->site.id};
  } while (call.context);
  return callers[steps_repeated_prefix(frames, count)];
}

static MapValue *crowd_slot(ContextBuilder *builder, const Node *parent, uint32_t site,
                            const Symbol *function) {
  uint64_t key = key_extend(key_of(parent), (uint64_t)function->number << 32 | site);
  return map_slot(&builder->arena, &builder->crowds, key);
}

Node *context_builder_child(ContextBuilder *builder, Node *parent, uint32_t site,
                            const Symbol *function) {
  if (parent->children.count < MANY_CHILDREN)
    return node_child(builder->profile, parent, (Location){site, 0}, function);
  if (!map_slot(&builder->arena, &builder->crowds, key_of(parent))->number++) {
    vec_push(&builder->arena, &builder->crowded, parent);
    for (uint32_t i = 0; i < parent->children.count; i++) {
      Node *child = parent->children.items[i];
      crowd_slot(builder, parent, child->site.id, child->function)->pointer = child;
    }
  }
  MapValue *slot = crowd_slot(builder, parent, site, function);
  if (!slot->pointer) {
    Node *child = slot->pointer = NEW(&builder->profile->arena, Node);
    *child = (Node){.function = function, .parent = parent, .site = {site, 0}};
    vec_push(&builder->profile->arena, &parent->children, child);
  }
  return slot->pointer;
}

void context_builder_sort(ContextBuilder *builder) {
  for (uint32_t i = 0; i < builder->crowded.count; i++)
    vec_sort(&builder->crowded.items[i]->children, compare_children);
}

static Node *enter(ContextBuilder *builder, CallPoint call, const ProbeBody *body) {
  if (!body->descriptor)
    return NULL;
  Profile *profile = builder->profile;
  const Symbol *function = profile_symbol(profile, body->descriptor->guid, body->descriptor->name);
  if (!call.site) /* the compiler has merged the code of two calls, and lost their probes */
    call.context = NULL;
  if (call.context)
    call.context = fold_recursion(call);
  Node *node = call.context ? context_builder_child(builder, call.context, call.site, function)
                            : profile_root(profile, function);
  builder->context_count += !node->checksum;
  node->checksum = body->descriptor->checksum;
  if (body->caller && node->parent) {
    node->inlined = true;
    node->attributes |= ATTRIBUTE_WAS_INLINED;
  }
  return node;
}

static Node *enter_inline_stack(ContextBuilder *builder, CallPoint call, const ProbeBody *body) {
  if (body->caller)
    call = (CallPoint){enter_inline_stack(builder, call, body->caller), body->site};
  return enter(builder, call, body);
}

static const PlacedProbe *probe_of_call(const ContextBuilder *builder, Address call) {
  Place place = place_of(builder->binaries, call);
  return place.function ? probe_table_call_at(&place.binary->probes, place.address) : NULL;
}

static CallPoint innermost_call(ContextBuilder *builder, uint32_t stack, Address call) {
  while (builder->callers.count < stack)
    vec_push(&builder->arena, &builder->callers, (CallPoint){0});
  const PlacedProbe *probe =
      builder->callers.items[stack - 1].site ? NULL : probe_of_call(builder, call);
  if (probe) {
    Node *caller = context_builder_find(builder, builder->steps->stacks.items[stack - 1].below,
                                        address_function(builder->binaries, call), probe->body)
                       ->node;
    builder->callers.items[stack - 1] = (CallPoint){caller, probe->id};
  }
  return builder->callers.items[stack - 1];
}

static CallPoint follow_tail_calls(ContextBuilder *builder, uint32_t stack, Address call,
                                   Address callee) {
  Addresses jumps = {0};
  if (!tail_calls_between(builder->tail_calls, &builder->arena, call, callee, &jumps))
    return (CallPoint){0};
  CallPoint point = innermost_call(builder, stack, call);
  for (uint32_t i = 0; i < jumps.count; i++) {
    const PlacedProbe *probe = probe_of_call(builder, jumps.items[i]);
    point = probe ? (CallPoint){enter_inline_stack(builder, point, probe->body), probe->id}
                  : (CallPoint){0};
  }
  return point;
}

static CallPoint call_point(ContextBuilder *builder, uint32_t stack, Address callee) {
  if (!stack || context_starts_afresh(place_of(builder->binaries, callee)))
    return (CallPoint){0};
  Address call = tail_calls_call_before(builder->tail_calls,
                                        builder->steps->stacks.items[stack - 1].return_address);
  if (!call)
    return (CallPoint){0};
  if (tail_calls_is_target(builder->tail_calls, call, callee))
    return innermost_call(builder, stack, call);
  uint64_t key = key_extend(stack, callee);
  CallPoint *point = map_pointer(&builder->tail_called, key);
  if (!point) {
    point = NEW(&builder->arena, CallPoint);
    *point = follow_tail_calls(builder, stack, call, callee);
    map_slot(&builder->arena, &builder->tail_called, key)->pointer = point;
  }
  return *point;
}

/* The probes of a `nodebug` function, such as an SSE intrinsic, have no inline stack, so each copy
 * looks like a function of its own in its host's symbol. The host's caller did not call it. */
static bool is_stray(const ContextBuilder *builder, Address function, const ProbeBody *body) {
  Place place = place_of(builder->binaries, function);
  if (!place.function)
    return false;
  Str host = name_canonical(place.function->name);
  return !body_names_is_of(body, host) &&
         map_find(&place.binary->probes.descriptors, name_guid(host));
}

BodyContext *context_builder_find(ContextBuilder *builder, uint32_t stack, Address function,
                                  const ProbeBody *body) {
  if (!builder->recent)
    builder->recent = NEW_ARRAY(&builder->arena, BodyContext, RECENT_COUNT);
  BodyContext *recent = &builder->recent[key_of(body) / sizeof *body % RECENT_COUNT];
  if (recent->body == body && recent->stack == stack)
    return recent;
  CallPoint call = {0};
  if (body->caller)
    call =
        (CallPoint){context_builder_find(builder, stack, function, body->caller)->node, body->site};
  else if (!body->has_sentinel || !is_stray(builder, function, body))
    call = call_point(builder, stack, function);
  *recent = (BodyContext){body, enter(builder, call, body), stack, false};
  return recent;
}
