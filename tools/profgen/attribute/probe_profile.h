/* Gives the counts of steps to the probes that they ran, in their contexts. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_PROBE_PROFILE_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_PROBE_PROFILE_H

#include "tools/profgen/attribute/context_builder.h"

/* A context in which a body ran. */
typedef struct Visit {
  Node *context;
  const ProbeTable *table;
  const ProbeBody *body;
} Visit;

/* Start one zeroed but for `tail_calls.binaries`. */
typedef struct ProbeAttribution {
  Profile profile;
  TailCalls tail_calls;
  ContextBuilder contexts;
  Arena arena;
  VEC(Visit) visits;    /* those that still lack records for the probes that did not run */
  uint64_t undescribed; /* the count of probes whose function has no descriptor of its own */
  bool has_guards;
  bool keeps_stacks; /* whole, whether an inliner could use them or not */
} ProbeAttribution;

/* Moves the steps' counts to the profile. Takes either the timer's points or all other steps, since
 * the two are not on one scale. It may be called again as the same steps gain counts. */
void probe_profile_attribute(ProbeAttribution *attribution, Steps *steps, bool points);

/* To be called once, after the last steps. A target gets the calls that passed its guard and that
 * none of its own probes saw. */
void probe_profile_settle_guards(ProbeAttribution *attribution);

/* A probe that the binary has and no sample ran is zero. One that optimisation removed is unknown.
 * The zeros are most of a profile's records, so they are added only after useful_contexts_keep().
 * To be called before the profile's tree is copied. */
void probe_profile_add_zeros(ProbeAttribution *attribution);

/* To be called before the steps are freed, or the profile's tree is rebuilt. */
void probe_profile_forget_steps(ProbeAttribution *attribution);

#endif
