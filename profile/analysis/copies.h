/* Samples that a nested profile holds twice.
 *
 * When LLVM nests a context profile, it may also add each inlinee to that function's base profile,
 * and then marks the inlinee with ATTRIBUTE_COPIED_TO_BASE. Its extbinary writer keeps
 * the marks only in a pre-inlined profile, but the summary, which skips what was marked, tells. */
#ifndef AFDO_PROFILE_ANALYSIS_COPIES_H
#define AFDO_PROFILE_ANALYSIS_COPIES_H

#include "profile/profile.h"

/* Takes the copies out of the base profiles' counts, so that each sample is left once,
 * in its longest context. The marks go, and so does what is left empty. The summary stays as it
 * was. */
void profile_remove_copies(Profile *profile);

#endif
