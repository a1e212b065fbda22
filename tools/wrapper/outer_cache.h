/* For a cache that stands in front of the wrapper, as in CC="ccache afdo-clang".
 *
 * It knows nothing of the flags that we will add. But it hashes the preprocessed source, so that
 * gets their digest. It also gets a line from a file that cannot exist, or the cache would next
 * time trust its list of headers, and not preprocess at all. */
#ifndef AFDO_TOOLS_WRAPPER_OUTER_CACHE_H
#define AFDO_TOOLS_WRAPPER_OUTER_CACHE_H

#include "tools/wrapper/clang_work.h"
#include "tools/wrapper/step.h"

/* Whether ccache or sccache has started this process. */
bool outer_cache_is_parent(Arena *arena);

/* Runs a step that only preprocesses. Returns the exit status. */
int outer_cache_preprocess(const Step *step, Compiler compiler, const ClangWork *work);

#endif
