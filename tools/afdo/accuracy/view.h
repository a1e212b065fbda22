/* What afdo accuracy prints. */
#ifndef AFDO_TOOLS_AFDO_ACCURACY_VIEW_H
#define AFDO_TOOLS_AFDO_ACCURACY_VIEW_H

#include "tools/afdo/accuracy/block_overlap.h"
#include "tools/afdo/output/listing.h"

void accuracy_print_text(Listing *listing, const BlockOverlap *overlap);
void accuracy_print_json(Listing *listing, const BlockOverlap *overlap);

#endif
