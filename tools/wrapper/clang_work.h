/* What a command for clang would do, as its driver tells. */
#ifndef AFDO_TOOLS_WRAPPER_CLANG_WORK_H
#define AFDO_TOOLS_WRAPPER_CLANG_WORK_H

#include "tools/toolchain/clang_jobs.h"
#include "tools/toolchain/compile_flags.h"

/* Assembling, precompiling a header and printing a version are none of these. */
typedef struct ClangWork {
  const char *preprocessed; /* the source, if that is all that it does; or NULL */
  Words sources;            /* those that become objects */
  bool optimizes;           /* above -O0 */
  bool has_own_profile;     /* it has afdo's flags already, or those of LLVM's own PGO */
  Lto lto;                  /* that it asks for */
  const char *depfile;      /* of -MD; or NULL */
  const char *output;       /* of its last job; "-" for standard output */

  bool links;
  bool is_static;
  bool is_foreign; /* it links for another processor than this afdo runs on */
  bool suits_lld;  /* it names no other linker, and no script, whose rules may go by files' names */
  Words inputs;    /* of the link: the objects and archives that exist already */

  bool has_fat_input; /* one of those holds bitcode beside its machine code */
  /* One such that has been through `ld -r` or objcopy, which its bitcode knows nothing of; or NULL.
   */
  const char *rewritten_input;
} ClangWork;

ClangWork clang_work_of(Arena *arena, const ClangJobs *jobs);

/* Whether it is a test of the compiler by autoconf, CMake, Meson or a script. Those may look into
 * the object, or fail on any message, and their code is not the program's. */
bool clang_work_is_probe(const char *folder, char **arguments);

#endif
