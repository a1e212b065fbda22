/* Where the profile has a piece of code: by its probe, or by its line. */
#ifndef AFDO_PASS_MATCH_SAMPLE_LOOKUP_H
#define AFDO_PASS_MATCH_SAMPLE_LOOKUP_H

#include "pass/loader.h"

/* The place of the call at a location, such as one in an inline stack, within its caller's context.
 * That may be NULL. `callee` is 0 for an indirect call. Returns false if the call has no place. */
bool sample_lookup_call_place(const Loader *loader, const Node *context, LLVMMetadataRef location,
                              Guid callee, Location *at, Probe *probe);

/* Whether the instruction can tell how often its block ran, and what it tells in a context. */
bool sample_lookup_carries_block_count(const Loader *loader, LLVMValueRef instruction);
bool sample_lookup_block_count(const Loader *loader, const Node *context, LLVMValueRef instruction,
                               uint64_t *count);

#endif
