#include "tools/profgen/attribute/context_builder.h"

#include "tools/profgen/binary/body_names.h"

enum { MAX_DEPTH = MAX_CONTEXT_DEPTH / 2 };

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

static Node *enter(ContextBuilder *builder, CallPoint call, const ProbeBody *body) {
  if (!body->descriptor)
    return NULL;
  Profile *profile = builder->profile;
  const Symbol *function = profile_symbol(profile, body->descriptor->guid, body->descriptor->name);
  if (!call.site) /* the compiler has merged the code of two calls, and lost their probes */
    call.context = NULL;
  if (call.context) {
    uint64_t key = key_extend(key_of(call.context), call.site);
    const MapValue *known = map_find(&builder->folded, key);
    call.context = known ? known->pointer : fold_recursion(call);
    map_slot(&builder->arena, &builder->folded, key)->pointer = call.context;
  }
  Node *node = call.context ? node_child(profile, call.context, (Location){call.site, 0}, function)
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

static CallPoint find_call_point(ContextBuilder *builder, uint32_t stack, Address callee) {
  const Stack *top = &builder->steps->stacks.items[stack - 1];
  Address call = tail_calls_call_before(builder->tail_calls, top->return_address);
  Addresses jumps = {0};
  CallPoint point = {0};
  if (!call || !tail_calls_between(builder->tail_calls, &builder->arena, call, callee, &jumps))
    return point;
  const PlacedProbe *probe = probe_of_call(builder, call);
  if (probe)
    point =
        (CallPoint){context_builder_node(builder, top->below,
                                         address_function(builder->binaries, call), probe->body),
                    probe->id};
  for (uint32_t i = 0; i < jumps.count; i++) {
    probe = probe_of_call(builder, jumps.items[i]);
    point = probe ? (CallPoint){enter_inline_stack(builder, point, probe->body), probe->id}
                  : (CallPoint){0};
  }
  return point;
}

static CallPoint call_point(ContextBuilder *builder, uint32_t stack, Address callee) {
  if (!stack)
    return (CallPoint){0};
  uint64_t key = key_extend(stack, callee);
  CallPoint *point = map_pointer(&builder->calls, key);
  if (!point) {
    point = NEW(&builder->arena, CallPoint);
    *point = find_call_point(builder, stack, callee);
    map_slot(&builder->arena, &builder->calls, key)->pointer = point;
  }
  return *point;
}

/* The probes of a `nodebug` function, such as an SSE intrinsic, have no inline stack, so each copy
 * looks like a function of its own in its host's symbol. The host's caller did not call it. */
static bool is_stray(const ContextBuilder *builder, Address function, const ProbeBody *body) {
  Place place = place_of(builder->binaries, function);
  if (!body->has_sentinel || !place.function)
    return false;
  Str host = name_canonical(place.function->name);
  return !body_names_is_of(body, host) &&
         map_find(&place.binary->probes.descriptors, name_guid(host));
}

Node *context_builder_node(ContextBuilder *builder, uint32_t stack, Address function,
                           const ProbeBody *body) {
  uint64_t key = key_extend(stack, key_of(body));
  const MapValue *known = map_find(&builder->bodies, key);
  if (known)
    return known->pointer;
  CallPoint call = {0};
  if (body->caller)
    call = (CallPoint){context_builder_node(builder, stack, function, body->caller), body->site};
  else if (!is_stray(builder, function, body))
    call = call_point(builder, stack, function);
  Node *node = enter(builder, call, body);
  map_slot(&builder->arena, &builder->bodies, key)->pointer = node;
  return node;
}
