#include "tools/profgen/readers/size_notes.h"

#include "profile/values.h"
#include "support/count.h"
#include "tools/profgen/readers/own_machine.h"

/* A PLT entry is one, and musl's bcmp is a second. */
enum { MOST_STUBS = 2 };

static uint32_t entry_before_stubs(const volatile TraceEntry *entries, uint32_t index) {
  for (unsigned stubs = 0; index && stubs < MOST_STUBS; stubs++, index--) {
    TraceEntry out = entries[index], in = entries[index - 1];
    if (entry_kind(out) != ENTRY_JUMP || entry_kind(in) == ENTRY_RETURN ||
        entry_from(out) - entry_to(in) > (stubs ? 0 : OWN_LONGEST_STUB_BYTES))
      break;
  }
  return index;
}

void size_notes_read(SizedCalls *calls, const volatile ChannelSlot *slot, const BurstHeader *header,
                     bool is_exact) {
  uint32_t count = (uint32_t)count_min(header->size_count, SLOT_SIZES), unread = 0;
  calls->count = 0;
  for (uint32_t i = 0; i < count; i++) {
    SizeNote note = slot->sizes[i];
    if (note.entry >= header->entry_count)
      continue;
    uint32_t index = entry_before_stubs(slot->entries, note.entry);
    TraceEntry call = slot->entries[index];
    if (index < unread || (entry_kind(call) != ENTRY_JUMP && entry_kind(call) < ENTRY_CALL))
      continue;
    calls->items[calls->count++] =
        (SizedCall){index, entry_from(call), (uint32_t)count_min(note.size, OTHER_SIZES)};
    unread = note.entry + 1U;
  }
  /* The rest of a burst whose notes ran out is taken to be like its start. */
  bool ran_out = !is_exact && count == SAMPLED_SIZES && unread;
  calls->stands_for = ran_out ? (double)header->entry_count / unread : 1;
}
