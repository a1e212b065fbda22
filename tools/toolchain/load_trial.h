/* Whether a compiler, or its lld, can load the plugin. Its version does not settle that: it may be
 * built in another way than the plugin, and the lld that it finds may be of another version.
 *
 * A trial runs the program, for about as long as `--version` does. It runs none of our passes, so
 * it reads no profile and writes no record. */
#ifndef AFDO_TOOLS_TOOLCHAIN_LOAD_TRIAL_H
#define AFDO_TOOLS_TOOLCHAIN_LOAD_TRIAL_H

#include "tools/toolchain/compiler.h"

/* With any but the first, the error says why. */
typedef enum LoadVerdict {
  LOAD_WORKS,
  LOAD_UNTRIED, /* it did not get as far as the plugin, and might with the build's own flags */
  LOAD_FAILS,
} LoadVerdict;

/* With `links_bitcode`, the lld that LTO would use is tried too. */
LoadVerdict load_trial(Arena *arena, const Compiler *compiler, const char *plugin,
                       bool links_bitcode, Error *error);

#endif
