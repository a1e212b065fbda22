/* Where a profile has the sizes that a call gave to memcpy or its like.
 *
 * A call with a probe has them at that probe. But most such calls were intrinsics, and have none.
 * The nth call without a probe in the straight code after a probe has them at that probe's id, with
 * the discriminator n. If the probe is an inlinee's, the call may as well be one that follows the
 * inlined call, so that has them too. pass/transform/memop_size.c looks for them in the same way.
 */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_CALL_SIZES_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_CALL_SIZES_H

#include "tools/profgen/attribute/context_builder.h"

/* Adds a step of the kind VALUE_SIZE. `function` is as for context_builder_find(). */
void call_sizes_add(ContextBuilder *contexts, uint32_t stack, Address function, const Step *step);

/* Counts each site's rare sizes among OTHER_SIZES, as no compile could use them. */
void call_sizes_trim(Profile *profile);

#endif
