/* The flags that make a compiler, and its linker, use the plugin. docs/reference/build-flags.md
 * explains each. */
#ifndef AFDO_TOOLS_TOOLCHAIN_COMPILE_FLAGS_H
#define AFDO_TOOLS_TOOLCHAIN_COMPILE_FLAGS_H

#include "tools/toolchain/compiler.h"
#include "tools/toolchain/process.h"

typedef enum Lto { LTO_NONE, LTO_THIN, LTO_FULL } Lto;

typedef struct FlagRequest {
  Compiler compiler;
  const char *profile;   /* may be NULL */
  bool profile_as_typed; /* a relative path stays so */
  /* For a wrapper, which lists the profile among the inputs itself, and names it to rustc in the
   * environment, where a path may have spaces. */
  bool for_wrapper;
  Words roots; /* folders whose paths are kept out of the output, the project's first */
  Lto lto;
  bool fat;        /* with LTO, objects hold machine code too; only clang takes this */
  bool recordable; /* the sampler is linked in */
  bool huge_pages; /* so is a constructor that asks for them, for the hot code */
  bool line_tables;
  bool splits;         /* cold blocks leave their functions */
  bool flow_sensitive; /* only clang takes this, and the next four */
  bool block_map;
  const char *order, *layout, *clusters; /* files of afdo layout, or NULL; not both of the last */
  Words options;                         /* the plugin's, as "NAME=VALUE"; only clang takes them */
} FlagRequest;

typedef struct CompileFlags {
  const char *plugin;
  Words compile, link;
} CompileFlags;

bool compile_flags_make(Arena *arena, const FlagRequest *request, CompileFlags *flags,
                        Error *error);

/* Only what `recordable` and `huge_pages` ask for, for gcc or any other driver. */
bool compile_flags_for_guests(Arena *arena, const FlagRequest *request, Words *link, Error *error);

#endif
