/* The value sites of branches: where the code went after a probe, and how often that was
 * mispredicted.
 *
 * An *edge* joins two block probes of one body that ran one after the other. All of an inlined call
 * counts as that call's probe, and 0 stands for leaving the body. A *miss* belongs to the last
 * block probe before the mispredicted branch. Real calls play no part, as the code generator moves
 * block probes past them. pass/match/waypoint.h is the plugin's side of this.
 *
 * Steps are sums, so where two of them meet without a probe, the ways in and the ways out are taken
 * to be independent. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_BRANCH_SITES_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_BRANCH_SITES_H

#include "tools/profgen/attribute/context_builder.h"

typedef VEC(const Step *) StepList;

/* The least count of a step that makes its function worth following, among these steps. */
uint64_t branch_sites_least_count(const Steps *steps);

/* Takes all the steps that count under one stack, and reorders the list. */
void branch_sites_add(ContextBuilder *contexts, uint32_t stack, StepList steps, uint64_t least);

/* Drops the sites that no compile could use: those that are not hot, edges that the counts of their
 * probes determine, and rare misses. The profile's summary must be up to date. */
void branch_sites_trim(Profile *profile);

#endif
