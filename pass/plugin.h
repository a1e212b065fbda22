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

static inline bool phase_is_prelink(Phase phase) {
  return phase == PHASE_THIN_PRELINK || phase == PHASE_FULL_PRELINK;
}

static inline bool phase_is_link(Phase phase) {
  return phase == PHASE_THIN_BACKEND || phase == PHASE_FULL_LINK;
}

/* One of LLVM's default pipelines. The shim fills it in while the pipeline is built, which ends
 * before any pass runs. */
typedef struct Pipeline {
  Phase phase;
  bool optimizing;
  bool inserts_probes;
  bool fat;          /* it makes native code as well as bitcode for the link */
  bool holding_back; /* while it runs: see pipeline.h */
} Pipeline;

typedef struct PassRun {
  LLVMModuleRef module;
  ShimAnalyses *analyses;
  Pipeline *pipeline;
  const char *parameters; /* if the user named the pass: what followed it in <>; otherwise NULL */
} PassRun;

/* The passes. Each returns whether it changed the module, and reports errors as diagnostics. */
bool insert_probes(const PassRun *run);
bool load_profile(const PassRun *run);
bool pass_update_factors(const PassRun *run);
bool sections_choose(const PassRun *run);
bool insert_block_names(const PassRun *run);
bool block_counts_write(const PassRun *run);
bool merging_tag_probes(const PassRun *run);

typedef struct FunctionRun {
  LLVMValueRef function;
  ShimFunctionAnalyses *analyses;
  Phase phase;
  bool vectorizes; /* the pipeline is of a level that does */
} FunctionRun;

/* The passes over one function. They change no edge. */
bool musttail_protect(const FunctionRun *run);
bool pruning_prune_function(const FunctionRun *run);
bool merging_forbid(const FunctionRun *run);

/* The name of an option's flag, without the dash, and its help. NULL past the last option. */
const char *options_flag(unsigned index);
const char *options_help(unsigned index);

/* Called before any pipeline is built, perhaps on many threads. */
void pipeline_set_llvm_options(void);

/* Whether to skip one of LLVM's passes, given the name of its class. `module` is NULL unless the
 * pass is over a whole module. */
bool pipeline_vetoes(const Pipeline *pipeline, ShimText pass, LLVMModuleRef module);

#ifdef __cplusplus
}
#endif

#endif
