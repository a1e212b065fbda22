/* The plugin as the shim sees it: its options, its passes, and its wishes for the pipeline. */
#ifndef AFDO_PASS_PLUGIN_H
#define AFDO_PASS_PLUGIN_H

#include "pass/shim/machine_copies.h"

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
  bool fat;                /* it makes native code as well as bitcode for the link */
  bool holding_back;       /* while it runs: see lto/prelink.h */
  ShimTarget *target;      /* NULL if the host has none */
  struct Session *session; /* while it runs: see session/session.h */
} Pipeline;

typedef struct PassRun {
  LLVMModuleRef module;
  ShimAnalyses *analyses;
  Pipeline *pipeline;
  const char *parameters; /* if the user named the pass: what followed it in <>; otherwise NULL */
} PassRun;

typedef struct FunctionRun {
  LLVMValueRef function;
  ShimFunctionAnalyses *analyses;
  Phase phase;
  bool vectorizes; /* the pipeline is of a level that does */
} FunctionRun;

/* The places in LLVM's default pipelines where a plugin can add passes. */
typedef enum ExtensionPoint {
  AT_START = 1 << 0,       /* of a pipeline that starts from source */
  AT_EARLY = 1 << 1,       /* after the first clean-up; and at the start of a link */
  AT_PEEPHOLE = 1 << 2,    /* after each run of instcombine */
  AT_SCALAR_LATE = 1 << 3, /* after inlining into a function, and before its code is merged */
  AT_OPTIMIZED = 1 << 4,   /* at the end of a compile's or a ThinLTO back end's optimisation */
  AT_CODEGEN = 1 << 5,     /* last, where native code is to be made */
} ExtensionPoint;

/* It has one of the two functions. Each returns whether it changed anything that an analysis looks
 * at, and reports errors as diagnostics. */
typedef struct PassRow {
  const char *name;
  unsigned points; /* where it is added unasked */
  bool has_parameters;
  bool (*run_on_module)(const PassRun *run);
  bool (*run_on_function)(const FunctionRun *run);
} PassRow;

enum { MAX_PASSES = 16 };

/* In the order in which they run at one point. NULL past the last. */
const PassRow *pipeline_pass(unsigned index);

/* Whether to skip one of LLVM's passes, given the name of its class. `module` is NULL unless the
 * pass is over a whole module. */
bool pipeline_vetoes(Pipeline *pipeline, ShimText pass, LLVMModuleRef module);

/* For each function of any module, in the code generator. No pipeline is left by then. Returns
 * whether it has changed the code. */
bool pipeline_improve_machine_code(LLVMValueRef function, ShimMachineCode *code);

/* Frees what the passes have left in it. */
void pipeline_finish(Pipeline *pipeline);

/* The afdo-load pass. */
bool load_profile(const PassRun *run);

/* The name of an option's flag, without the dash, and its help. NULL past the last option. */
const char *options_flag(unsigned index);
const char *options_help(unsigned index);

#ifdef __cplusplus
}
#endif

#endif
