/* Finds the calls that a burst's notes of sizes are about. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_SIZE_NOTES_H
#define AFDO_TOOLS_PROFGEN_READERS_SIZE_NOTES_H

#include "tools/sampler/channel.h"

typedef struct SizedCall {
  uint32_t entry; /* of the call, or of the jump that stands for one */
  CodeAddress from;
  uint32_t size; /* as a profile has it */
} SizedCall;

typedef struct SizedCalls {
  uint32_t count;
  double stands_for;           /* calls, for each that was noted */
  SizedCall items[SLOT_SIZES]; /* by entry, and each has its own */
} SizedCalls;

/* `header` is a copy of the slot's, whose number of entries has been checked. Any notes and entries
 * are safe, even while they change. */
void size_notes_read(SizedCalls *calls, const volatile ChannelSlot *slot, const BurstHeader *header,
                     bool is_exact);

#endif
