/* Dropping entries from a profile. One that has lost any is marked as partial, so that no compile
 * takes the missing functions for cold ones. The summary is left for the caller to renew. */
#ifndef AFDO_PROFILE_EDIT_FILTER_H
#define AFDO_PROFILE_EDIT_FILTER_H

#include "profile/profile.h"

/* Both lists have a flag for each symbol, by its number, and either may be NULL. An entry stays if
 * one of its frames is wanted and none is excluded. A nested entry has one frame. */
void profile_filter(Profile *profile, const bool *wanted, const bool *excluded);

/* Keeps the `count` hottest roots, of those that have `least_total` with all below them. Returns
 * the share of the samples that it has dropped. */
double profile_keep_roots(Profile *profile, uint32_t count, uint64_t least_total);

#endif
