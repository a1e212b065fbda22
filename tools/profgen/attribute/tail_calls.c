#include "tools/profgen/attribute/tail_calls.h"

#include "tools/profgen/binary/instruction.h"
#include "tools/profgen/binary/thunks.h"

/* Bounds the search in a threaded interpreter, where every handler jumps to every other. */
enum { MAX_CHAIN = 16, MAX_VISITS = 2000 };

enum { LONGEST_CALL = 15 };

static Addresses *list_at(TailCalls *calls, Map *map, Address key) {
  MapValue *slot = map_slot(&calls->arena, map, key);
  if (!slot->pointer)
    slot->pointer = NEW(&calls->arena, Addresses);
  return slot->pointer;
}

/* A burst may end in a thunk. Taken for a target, that would lead on to all that it ever led to. */
static void add_target(TailCalls *calls, Address branch, Address target) {
  Place to = place_of(calls->binaries, target);
  if (!to.function || to.function->start != to.address ||
      thunk_kind(to.binary, to.function) != THUNK_NONE ||
      map_slot(&calls->arena, &calls->seen, key_extend(branch, target))->number++)
    return;
  Addresses *targets = list_at(calls, &calls->targets, branch);
  vec_push(&calls->arena, targets, target);
}

void tail_calls_observe(TailCalls *calls, const Steps *steps) {
  for (uint32_t i = 0; i < steps->steps.count; i++)
    if (steps->steps.items[i].kind == STEP_BRANCH && steps->steps.items[i].count)
      add_target(calls, steps->steps.items[i].end, steps->steps.items[i].target);
}

/* A direct branch need not have been sampled: it may have run once, long ago. */
static const Addresses *targets_of(TailCalls *calls, Address branch) {
  if (!map_find(&calls->targets, branch)) {
    Place from = place_of(calls->binaries, branch);
    uint64_t target = instruction_at(from.binary, from.address).target;
    if (target)
      add_target(calls, branch,
                 address_of_link_address(calls->binaries, address_binary(branch), target));
  }
  return list_at(calls, &calls->targets, branch);
}

static const Addresses *jumps_of(TailCalls *calls, Address function) {
  if (map_find(&calls->jumps, function))
    return map_pointer(&calls->jumps, function);
  Addresses *jumps = list_at(calls, &calls->jumps, function);
  Place place = place_of(calls->binaries, function);
  for (uint32_t index = place.function->whole; index != NO_PIECE;) {
    const Function *piece = &place.binary->functions.items[index];
    Instruction instruction;
    for (uint64_t at = piece->start; at < piece->end; at += instruction.length) {
      instruction = instruction_at(place.binary, at);
      if ((instruction.flow == FLOW_JUMP || instruction.flow == FLOW_CONDITIONAL) &&
          !binary_is_within(place.binary, piece, instruction.target))
        vec_push(&calls->arena, jumps, function + (at - place.address));
    }
    index = piece->next_piece;
  }
  return jumps;
}

typedef struct Search {
  TailCalls *calls;
  Arena *arena;
  Address goal;
  Address functions[MAX_CHAIN], jumps[MAX_CHAIN]; /* the chain so far */
  Addresses found;
  unsigned answers, visits;
} Search;

static bool is_on_chain(const Search *search, uint32_t length, Address function) {
  for (uint32_t i = 0; i < length; i++)
    if (search->functions[i] == function)
      return true;
  return false;
}

static void follow(Search *search, Address branch, uint32_t length) {
  const Addresses *targets = targets_of(search->calls, branch);
  for (uint32_t t = 0; t < targets->count && search->answers < 2; t++) {
    Address function = targets->items[t];
    if (function == search->goal) {
      search->answers++;
      for (uint32_t i = 0; i < length; i++)
        vec_push(search->arena, &search->found, search->jumps[i]);
    } else if (++search->visits > MAX_VISITS) {
      search->answers = 2;
    } else if (length < MAX_CHAIN && !is_on_chain(search, length, function)) {
      const Addresses *jumps = jumps_of(search->calls, function);
      search->functions[length] = function;
      for (uint32_t j = 0; j < jumps->count; j++)
        follow(search, search->jumps[length] = jumps->items[j], length + 1);
    }
  }
}

/* As f.part.0 is of f, which goes on there. */
static bool is_part_of(Place part, Place whole) {
  Str name = part.function->name;
  return str_take_prefix(&name, whole.function->name.data) && (!name.length || name.data[0] == '.');
}

bool tail_calls_is_target(const TailCalls *calls, Address call, Address function) {
  return map_find(&calls->seen, key_extend(call, function));
}

bool tail_calls_between(TailCalls *calls, Arena *arena, Address call, Address function,
                        Addresses *jumps) {
  const Addresses *targets = targets_of(calls, call);
  if (tail_calls_is_target(calls, call, function))
    return true;
  if (targets->count > MAX_VISITS + 1)
    return false;
  Place from = place_of(calls->binaries, call), goal = place_of(calls->binaries, function);
  for (uint32_t i = 0; i < targets->count; i++)
    if (is_part_of(goal, place_of(calls->binaries, targets->items[i])))
      return true;
  Address entry = function + (binary_whole_of(goal.binary, goal.function)->start - goal.address);
  Search search = {.calls = calls, .arena = arena, .goal = entry};
  follow(&search, call, 0);
  if (search.answers == 1)
    *jumps = search.found;
  /* Not every target of an indirect call is seen, nor where a PLT entry leads. */
  bool is_open = !targets->count || !instruction_at(from.binary, from.address).target;
  return search.answers == 1 || (!search.answers && is_open);
}

/* x86 cannot be decoded backward, so each length is tried, until one has evidence. */
static Address find_call_before(TailCalls *calls, Address return_address) {
  Place place = place_of(calls->binaries, return_address - 1);
  for (uint32_t length = 2; place.function && length <= LONGEST_CALL; length++) {
    uint64_t at = place.address + 1 - length;
    Instruction call =
        at < place.function->start ? (Instruction){0} : instruction_at(place.binary, at);
    if (call.flow == FLOW_CALL && call.length == length &&
        (probe_table_call_at(&place.binary->probes, at) ||
         targets_of(calls, return_address - length)->count))
      return return_address - length;
  }
  return 0;
}

/* Evidence may come later, so only a success is final. */
Address tail_calls_call_before(TailCalls *calls, Address return_address) {
  MapValue *call = map_slot(&calls->arena, &calls->calls, return_address);
  if (!call->number)
    call->number = find_call_before(calls, return_address);
  return call->number;
}
