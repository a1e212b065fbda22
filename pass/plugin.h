/* The plugin as the shim sees it: its options, its passes, and its wishes for the pipeline. */
#ifndef AFDO_PASS_PLUGIN_H
#define AFDO_PASS_PLUGIN_H

#include "pass/shim/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum Phase {
  PHASE_COMPILE, /* no LTO */
  PHASE_THIN_PRELINK,
  PHASE_THIN_BACKEND,
  PHASE_FULL_PRELINK,
  PHASE_FULL_LINK,
} Phase;

typedef struct PassRun {
  LLVMModuleRef module;
  ShimAnalyses *analyses;
  Phase phase;
  bool optimizing;
  const char *parameters; /* if the user named the pass: what followed it in <>; otherwise NULL */
} PassRun;

/* The passes. Each returns whether it changed the module, and reports errors as diagnostics. */
bool pass_insert_probes(const PassRun *run);
bool pass_load_profile(const PassRun *run);
bool pass_update_factors(const PassRun *run);

/* The name of an option's flag, without the dash, and its help. NULL past the last option. */
const char *option_flag(unsigned index);
const char *option_help(unsigned index);

/* What is known of one default pipeline. It starts zeroed. */
typedef struct Pipeline {
  Phase phase;
  bool inserts_probes, loads_profile, holds_back_inliner;
} Pipeline;

/* Called while the pipeline is built, as each pass above is added to it. */
void pipeline_at_start(Pipeline *pipeline);
void pipeline_at_load(Pipeline *pipeline, Phase phase);
void pipeline_at_end(Pipeline *pipeline);

/* Whether to skip one of LLVM's passes, given the name of its class. */
bool pipeline_vetoes(const Pipeline *pipeline, ShimText pass);

#ifdef __cplusplus
}
#endif

#endif
