/* Where the profile has a piece of code: by its probe, or by its line. */
#ifndef AFDO_PASS_MATCH_SAMPLE_LOOKUP_H
#define AFDO_PASS_MATCH_SAMPLE_LOOKUP_H

#include "pass/ir/probe.h"
#include "profile/profile.h"

typedef struct SampleLookup {
  bool by_probes;
  bool has_same_discriminators; /* by lines: LLVM gave both the profile's and the module's */
} SampleLookup;

/* The place of the call at a location, such as one in an inline stack, within its caller's context.
 * That may be NULL. `callee` is 0 for an indirect call. Returns false if the call has no place. */
bool sample_lookup_call_place(SampleLookup lookup, const Node *context, LLVMMetadataRef location,
                              Guid callee, Location *at, Probe *probe);

/* Whether the instruction can tell how often its block ran, and what it tells in a context. */
bool sample_lookup_carries_block_count(SampleLookup lookup, LLVMValueRef instruction);
bool sample_lookup_block_count(SampleLookup lookup, const Node *context, LLVMValueRef instruction,
                               uint64_t *count);

#endif
