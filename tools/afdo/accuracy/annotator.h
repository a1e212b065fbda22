/* Runs LLVM's tools to annotate a module twice: with an instrumentation profile, and with a sample
 * profile. Both runs follow LLVM's own pipeline from the same probes, and neither inlines. */
#ifndef AFDO_TOOLS_AFDO_ACCURACY_ANNOTATOR_H
#define AFDO_TOOLS_AFDO_ACCURACY_ANNOTATOR_H

#include "tools/afdo/accuracy/block_counts.h"
#include "tools/toolchain/installation.h"
#include "tools/toolchain/process.h"

/* A bitcode file, or else a job of clang's front end. */
typedef struct Unit {
  const char *name;
  Words job;
} Unit;

typedef struct Annotator {
  /* The caller sets these, and zeroes the rest. */
  Arena *arena;
  const Llvm *llvm;
  const char *truth, *profile;
  const char *level; /* such as "O2" */
  bool with_llvm_loader;

  const char *folder, *plugin, *opt, *profdata;
  const char *true_passes, *inferring_passes;
  bool has_probes;
} Annotator;

/* Checks both profiles. Whether it succeeds or not, annotator_finish() must follow. */
bool annotator_start(Annotator *annotator, Error *error);
void annotator_finish(Annotator *annotator);

/* The counts live in `arena`. */
bool annotator_run(const Annotator *annotator, Arena *arena, const Unit *unit, ModuleCounts *truth,
                   ModuleCounts *inferred, Error *error);

#endif
