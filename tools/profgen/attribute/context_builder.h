/* Finds the node of a context profile for code that ran under a machine stack.
 *
 * Each return address stands for a call probe, inside any number of inlined bodies. A context is
 * cut where one of those is not known, and recursion in it is folded. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_CONTEXT_BUILDER_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_CONTEXT_BUILDER_H

#include "profile/profile.h"
#include "tools/profgen/attribute/tail_calls.h"

/* Start one with the first four fields. It is valid while the profile's nodes and the steps' stacks
 * are; then free its arena. */
typedef struct ContextBuilder {
  const Binaries *binaries;
  const Steps *steps;
  TailCalls *tail_calls;
  Profile *profile;
  Arena arena;
  Map calls;  /* by stack and callee */
  Map bodies; /* by stack and body */
  Map folded; /* by context and site */
  uint32_t context_count;
} ContextBuilder;

/* `function` is the start of the machine function that holds the body. NULL if the body has no
 * descriptor. */
Node *context_builder_node(ContextBuilder *builder, uint32_t stack, Address function,
                           const ProbeBody *body);

#endif
