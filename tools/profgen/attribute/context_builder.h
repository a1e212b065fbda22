/* Finds the node of a context profile for code that ran under a machine stack.
 *
 * Each return address stands for a call probe, inside any number of inlined bodies. A context is
 * cut where one of those is not known, and recursion in it is folded. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_CONTEXT_BUILDER_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_CONTEXT_BUILDER_H

#include "profile/profile.h"
#include "tools/profgen/attribute/tail_calls.h"

enum { ENTRY_PROBE = 1 };

/* The context of a body under a stack. */
typedef struct BodyContext {
  const ProbeBody *body;
  Node *node; /* NULL if the body has no descriptor */
  uint32_t stack;
  bool is_visited; /* for the user; it starts as false, and may become so again */
} BodyContext;

/* Start one with the first four fields. It is valid while the profile's nodes and the steps' stacks
 * are; then free its arena. */
typedef struct ContextBuilder {
  const Binaries *binaries;
  const Steps *steps;
  TailCalls *tail_calls;
  Profile *profile;
  Arena arena;
  BodyContext *recent;           /* by a hash of the body */
  VEC(struct CallPoint) callers; /* by stack: the call that its innermost frame is in */
  Map tail_called;               /* by stack and callee, where that call was of another function */
  /* The nodes that have too many children to keep them in order, and those by parent, site and
   * function. */
  Nodes crowded;
  Map crowds;
  uint32_t context_count;
} ContextBuilder;

/* `function` is the start of the machine function that holds the body. The result lasts until the
 * next call. It is quickest to ask for all the bodies under one stack together. */
BodyContext *context_builder_find(ContextBuilder *builder, uint32_t stack, Address function,
                                  const ProbeBody *body);

/* As node_child(), but in constant time, as it may leave the children out of order. */
Node *context_builder_child(ContextBuilder *builder, Node *parent, uint32_t site,
                            const Symbol *function);

/* Puts all children in order. To be called before anything else looks at the tree. */
void context_builder_sort(ContextBuilder *builder);

#endif
