/* Making a profile's file fit a size. */
#ifndef AFDO_PROFILE_EDIT_SIZE_LIMIT_H
#define AFDO_PROFILE_EDIT_SIZE_LIMIT_H

#include "profile/formats/formats.h"

/* Folds as few contexts as it must, and drops the functions that are then still cold. Only if the
 * flat profile is too large does it drop others, the coldest first. Sets `lost` to their share of
 * the samples. The summary must be up to date, and stays so. Fails if not even the hottest function
 * fits, or if the format cannot hold the profile. */
bool profile_fit(Profile *profile, WriteOptions options, uint64_t bytes, double *lost,
                 Error *error);

#endif
