/* Making a profile's file fit a size. */
#ifndef AFDO_PROFILE_SIZE_LIMIT_H
#define AFDO_PROFILE_SIZE_LIMIT_H

#include "profile/formats/formats.h"

/* Finds about the least total with which the file fits when the contexts below it are folded and
 * the functions still below it are dropped, and does so. The summary must be up to date, and stays
 * so. Fails if not even the hottest entry fits, or if the format cannot hold the profile. */
bool profile_fit(Profile *profile, WriteOptions options, uint64_t bytes, Error *error);

#endif
