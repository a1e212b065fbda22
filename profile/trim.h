/* Making a context profile smaller. */
#ifndef AFDO_PROFILE_TRIM_H
#define AFDO_PROFILE_TRIM_H

#include "profile/profile.h"

/* Merges into its function's base profile each context that, with all below it, has a total under
 * `threshold`. No sample is lost. The tree is rebuilt, so pointers into it die. */
void profile_merge_cold_contexts(Profile *profile, uint64_t threshold);

/* The threshold that would leave at most about `count` contexts besides the base profiles. */
uint64_t profile_threshold_for(const Profile *profile, uint32_t count);

#endif
