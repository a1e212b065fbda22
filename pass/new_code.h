/* Branches that an edit may have added: those in matched code of which the samples say nothing. */
#ifndef AFDO_PASS_NEW_CODE_H
#define AFDO_PASS_NEW_CODE_H

#include "pass/loader.h"

/* By block: whether it ends in such a branch. NULL if none does. */
bool *find_new_branches(Visit *visit, const IrCfg *cfg, const BlockSample *samples);

/* Gives a likely count to some arms of new branches, which then are new no more. Returns whether it
 * has given any, so that the flow must be inferred again. */
bool guess_new_arms(Visit *visit, const IrCfg *cfg, Flow flow, bool *is_new, BlockSample *samples);

#endif
