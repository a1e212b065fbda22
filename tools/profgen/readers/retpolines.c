#include "tools/profgen/readers/retpolines.h"

/* In bytes, on x86-64: how far a thunk calls, what may come before that, and its two bodies. */
enum { FARTHEST_CALL = 32, ENDBR_BYTES = 4, MOV_BYTES = 4, LEA_BYTES = 5 };

/* Either half alone would be a branch that is often mispredicted. */
static bool is_near_call(TraceEntry entry) {
  unsigned is_call = entry_kind(entry) >= ENTRY_CALL;
  unsigned is_near = entry_to(entry) - entry_from(entry) <= FARTHEST_CALL;
  return is_call & is_near;
}

bool retpolines_may_be_in(const volatile TraceEntry *entries, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (is_near_call(entries[i]))
      return true;
  return false;
}

/* The length of the thunk's body if these three entries pass through one, and otherwise 0. */
static uint32_t body_length(TraceEntry way_in, TraceEntry call, TraceEntry way_out) {
  unsigned kind = entry_kind(way_in);
  uint32_t length = entry_from(way_out) - entry_to(call);
  bool fits = (kind == ENTRY_JUMP || kind >= ENTRY_CALL) && is_near_call(call) &&
              entry_from(call) - entry_to(way_in) <= ENDBR_BYTES &&
              entry_kind(way_out) == ENTRY_RETURN &&
              entry_to(way_out) != entry_return_address(call);
  return fits && (length == MOV_BYTES || length == LEA_BYTES) ? length : 0;
}

/* A thunk's own return may go through another. */
uint32_t retpolines_skip(TraceEntry *entries, uint32_t count) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < count; i++) {
    entries[kept++] = entries[i];
    for (; kept >= 3; kept -= 2) {
      TraceEntry *last = &entries[kept - 3];
      uint32_t length = body_length(last[0], last[1], last[2]);
      if (!length)
        break;
      unsigned kind = entry_kind(last[0]);
      last[0] = entry_make(length == LEA_BYTES && kind == ENTRY_JUMP ? ENTRY_RETURN : kind,
                           entry_from(last[0]), entry_to(last[2]));
    }
  }
  return kept;
}
