/* The options of a compile and the identity of its profile, as they travel to the link in the
 * bitcode. Being there, they are also part of every key in a ThinLTO cache.
 *
 * A module has its own options first, then those of the modules that were imported or merged.
 *
 * With the option `root`, no path is stored from above that folder, so that every checkout gives
 * the same bitcode. The link then tries what is left of the profile's path from its own `root` and
 * its working folder, and from each folder above them. The digest tells it when it has the right
 * file. */
#ifndef AFDO_PASS_SESSION_BITCODE_OPTIONS_H
#define AFDO_PASS_SESSION_BITCODE_OPTIONS_H

#include "pass/ir/ir.h"
#include "pass/session/options.h"
#include "support/file.h"

typedef struct BitcodeOptions {
  const char *source;
  const char *profile;                       /* as it was typed, but for `root` */
  const char *folder;                        /* where it was typed */
  const char *profile_digest;                /* of its bytes */
  const char *assignments[OPTION_COUNT + 1]; /* "NAME=VALUE" for the other options, then NULL */
} BitcodeOptions;

typedef VEC(BitcodeOptions) BitcodeOptionsList;

const char *bitcode_options_digest(Arena *arena, Str profile);

/* With `root`, gives a source that was named by its full path the name that debug information has
 * for it. The hash of a module, and the GUIDs of its local symbols, are made from that name. */
void bitcode_options_name_source(LLVMModuleRef module, const Options *options);

/* Does nothing if the module has options already. */
void bitcode_options_store(Arena *arena, LLVMModuleRef module, const Options *options, Str profile);
BitcodeOptionsList bitcode_options_read(Arena *arena, LLVMModuleRef module);

/* Opens the very profile that the compile read, and sets `path` to where it is. If the link was
 * given a profile, `path` comes in as that, and is tried first. */
bool bitcode_options_open_profile(Arena *arena, const BitcodeOptions *stored, const Options *link,
                                  const char **path, InputFile *file, Error *error);

#endif
