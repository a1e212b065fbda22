/* Carries the calling thread's burst from its engine's log to a slot of the channel.
 *
 * All of these need the thread to have an engine. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_TRACE_H
#define AFDO_TOOLS_SAMPLER_CORE_TRACE_H

#include "tools/sampler/core/engine.h"

/* A burst ends once it has this many entries. The rest of the slot is for a log that overshoots. */
enum { BURST_ENTRIES = SLOT_ENTRIES - LOG_ENTRIES - 2 * (MOST_FRAMES + 2) };

/* Takes a slot. Returns false if none is free; an exact recording waits for one. */
bool trace_open(void);

static inline void trace_add(Engine *engine, TraceEntry entry) {
  *engine->cache.state.log++ = entry;
}

/* Adds an ENTRY_START and the stack's frames, for the program about to run `pc`. */
void trace_add_start(Engine *engine, uint64_t pc);

/* Those in the log too. */
static inline uint32_t trace_entry_count(const Engine *engine) {
  return this_thread.burst.header.entry_count + (uint32_t)(engine->cache.state.log - engine->log);
}

void trace_flush(Engine *engine);

/* Hands the slot over, as SLOT_READY or SLOT_WAITING. The trace goes up to `end`. */
void trace_close(Engine *engine, CodeAddress end, SlotPhase phase);

/* Takes a waiting slot back. Returns false if the recorder has taken it. */
bool trace_reopen(void);

#endif
