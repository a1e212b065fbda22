/* Adds up the traces of our own sampler: how often each piece of code ran, under each call stack.
 *
 * This runs for every branch while the program does, and is most of the recorder's cost. So it
 * keeps to the sampler's addresses, and asks about the binaries only when it meets a new call.
 *
 * Its size is bounded by the contexts that it tells apart. At first every call gets a context.
 * Later a call must recur to get one, the more often the larger the tally is; until then its callee
 * counts as having no caller. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_TALLY_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_TALLY_H

#include "profile/profile.h"
#include "tools/profgen/attribute/predictor.h"
#include "tools/profgen/attribute/steps.h"
#include "tools/sampler/channel.h"

typedef enum Interest { INTEREST_NONE, INTEREST_COUNTS, INTEREST_CONTEXTS } Interest;

/* The code from `start` ran through the branch at `from`, which went to `to`. */
typedef struct TallyStep {
  uint64_t key;
  CodeAddress start, from, to; /* `to` is NO_BRANCH where a trace ended just after `from` */
  uint32_t stack;
} TallyStep;

#define NO_BRANCH UINT32_MAX

typedef struct TallyCount {
  uint64_t key; /* the hash of a step; 0 in a free entry */
  uint64_t count;
} TallyCount;

typedef struct TallyCall {
  CodeAddress from, to;
  uint32_t stack;
  int32_t callees; /* the callee's stack; or if it has none yet, less than 0 by the calls so far */
} TallyCall;

typedef struct TallyFrame {
  CodeAddress return_address;
  uint32_t callers; /* the caller's stack */
} TallyFrame;

enum { TALLY_DEPTH = 4096 };

/* Start one zeroed but for its first three fields. */
typedef struct Tally {
  uint8_t interests[GRANULES];
  /* Whether the function at this address could be inlined, so that its callers matter. */
  bool (*needs_callers)(void *self, CodeAddress address);
  void *self;

  Arena arena;
  Steps stacks;         /* its addresses are CodeAddresses, and its only steps are of values */
  Map answers;          /* of needs_callers */
  VEC(TallyStep) steps; /* in order of first sight */
  TallyCount *counts;
  TallyCall *calls;
  uint32_t count_capacity, key_count, call_capacity, call_count;
  Predictor predictor; /* its misses are values, each the length of the run up to its branch */
  uint32_t phase;      /* in the predictor's period */

  /* Where the trace at hand has got to: */
  CodeAddress at;
  uint32_t stack, depth;
  TallyFrame frames[TALLY_DEPTH];
} Tally;

/* A trace may come in parts, but the frames of a start must come with it. With a weight of 0, a
 * part is only followed. Any entries are safe, even while they change. */
void tally_add(Tally *tally, const volatile TraceEntry *entries, uint32_t count, uint64_t weight);

/* Counts a value for an instruction, under the stack that the trace has got to. */
void tally_add_value(Tally *tally, CodeAddress at, ValueKind kind, uint64_t value, uint64_t weight);

/* The trace went on up to, but not including, this address. */
void tally_end(Tally *tally, CodeAddress end, uint64_t weight);

uint64_t tally_count(const Tally *tally, const TallyStep *step);

/* The entries of all its tables, any of which a trace can make grow. */
uint64_t tally_size(const Tally *tally);

/* Empties it, between two traces. */
void tally_clear(Tally *tally);

#endif
