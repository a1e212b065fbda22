/* Dropping entries from a profile. One that has lost any is marked as partial, so that no compile
 * takes the missing functions for cold ones. The summary is left for the caller to renew. */
#ifndef AFDO_PROFILE_FILTER_H
#define AFDO_PROFILE_FILTER_H

#include "profile/profile.h"

/* Both lists have a flag for each symbol, by its number, and either may be NULL. An entry stays if
 * one of its frames is wanted and none is excluded. A nested entry has one frame. */
void profile_filter(Profile *profile, const bool *wanted, const bool *excluded);

/* Drops each root that, with all below it, has a smaller total. */
void profile_drop_roots_below(Profile *profile, uint64_t total);

#endif
