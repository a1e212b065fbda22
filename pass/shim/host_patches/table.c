#include "pass/shim/host_patches/table.h"

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>

static const HostRow ROWS[HOST_NAME_COUNT] = {
    /* These hold for the whole process, so they cannot depend on one module or its profile.
     * LLVM's flag for probes sets the first, and both builds should sample the same inlining. */
    [LLVM_INLINE_DEFERRAL] = {HOST_OPTION, "inline-deferral", "true"},
    /* Inferred counts are consistent, so they repay the precise frequency and layout algorithms.
     * Neither touches a function without counts. */
    [LLVM_ITERATIVE_FREQUENCIES] = {HOST_OPTION, "use-iterative-bfi-inference", "true"},
    [LLVM_EXT_TSP] = {HOST_OPTION, "enable-ext-tsp-block-placement", "true"},
    [LLVM_EXT_TSP_WITHOUT_PROFILE] = {HOST_OPTION, "ext-tsp-apply-without-profile", "false"},
    /* Turned off, and taken as a wish for our own splitting. */
    [LLVM_SPLITTING] = {HOST_OPTION, "enable-split-machine-functions", NULL},
    /* Set to a flow-sensitive profile, for the code generator's loaders. */
    [LLVM_FS_PROFILE] = {HOST_OPTION, "fs-profile-file", NULL},
    /* Turned off by the first module whose unsampled code is neutral. */
    [LLVM_SIZE_BY_PROFILE] = {HOST_OPTION, "pgso", NULL},
    /* Turned off in LLVM 18 by the first module with a profile. Later versions keep it for
     * instrumented profiles. It would refuse hot calls that we leave to LLVM's inliner. */
    [LLVM_COST_BENEFIT] = {HOST_OPTION, "inline-enable-cost-benefit-analysis", NULL},
    /* Turned off by the first function that signs its return address with the pc. */
    [LLVM_SHRINK_WRAP] = {HOST_OPTION, "enable-shrink-wrap", NULL},
    /* Only read. */
    [LLVM_HOT_CALL_THRESHOLD] = {HOST_OPTION, "hot-callsite-threshold", NULL},
    [LLVM_SAMPLE_PROFILE] = {HOST_OPTION, "sample-profile-file", NULL},
    [LLVM_SAMPLE_REMAPPING] = {HOST_OPTION, "sample-profile-remapping-file", NULL},

    /* Skipped where we insert probes, or -fpseudo-probe-for-profiling would insert them again. */
    [LLVM_PROBE_PASS] = {HOST_PASS, "SampleProfileProbePass", NULL},
    /* Skipped before a link that loads the profile again, as it copies probes. */
    [LLVM_FULL_UNROLL_PASS] = {HOST_PASS, "LoopFullUnrollPass", NULL},
    /* Skipped in such a link. It would promote before us, without contexts and without our checks.
     */
    [LLVM_PROMOTION_PASS] = {HOST_PASS, "PGOIndirectCallPromotion", NULL},
    /* Before 20, a plugin is not told the phase of LTO. Whether a pipeline has these tells it. */
    [LLVM_DROP_INLINE_ONLY_PASS] = {HOST_PASS, "EliminateAvailableExternallyPass", NULL},
    [LLVM_VECTORIZE_PASS] = {HOST_PASS, "LoopVectorizePass", NULL},

    /* Each is followed by a pass of ours. The first comes right after block placement. */
    [LLVM_AFTER_LAYOUT_PASS] = {HOST_MACHINE_PASS, "fentry-insert", NULL},
    [LLVM_PASS_BEFORE_SPLITTING] = {HOST_MACHINE_PASS, "machine-sanmd", NULL},
    [LLVM_PASS_BEFORE_UNWIND_RULES] = {HOST_MACHINE_PASS, "branch-relaxation", NULL},

    /* Given the handlers of printer.cpp and notes.cpp. */
    [LLVM_X86_PRINTER] = {HOST_PRINTER, "x86-64", NULL},
    [LLVM_AARCH64_PRINTER] = {HOST_PRINTER, "aarch64", NULL},

    /* The annotation that keeps a cluster file off a function. */
    [LLVM_HASH_MISMATCH] = {HOST_STRING, "instr_prof_hash_mismatch", NULL},
    /* Operand bundles that forbid a guard. */
    [LLVM_PTRAUTH_BUNDLE] = {HOST_STRING, "ptrauth", NULL},
    [LLVM_PREALLOCATED_BUNDLE] = {HOST_STRING, "preallocated", NULL},

    [ATTR_ALWAYSINLINE] = {HOST_ATTRIBUTE, "alwaysinline", NULL},
    [ATTR_COLD] = {HOST_ATTRIBUTE, "cold", NULL},
    [ATTR_CONVERGENT] = {HOST_ATTRIBUTE, "convergent", NULL},
    [ATTR_FN_RET_THUNK_EXTERN] = {HOST_ATTRIBUTE, "fn_ret_thunk_extern", NULL},
    [ATTR_HOT] = {HOST_ATTRIBUTE, "hot", NULL},
    [ATTR_MINSIZE] = {HOST_ATTRIBUTE, "minsize", NULL},
    [ATTR_NODUPLICATE] = {HOST_ATTRIBUTE, "noduplicate", NULL},
    [ATTR_NOINLINE] = {HOST_ATTRIBUTE, "noinline", NULL},
    [ATTR_NOMERGE] = {HOST_ATTRIBUTE, "nomerge", NULL},
    [ATTR_NORETURN] = {HOST_ATTRIBUTE, "noreturn", NULL},
    [ATTR_OPTDEBUG] = {HOST_ATTRIBUTE, "optdebug", NULL},
    [ATTR_NOIMPLICITFLOAT] = {HOST_ATTRIBUTE, "noimplicitfloat", NULL},
    [ATTR_OPTNONE] = {HOST_ATTRIBUTE, "optnone", NULL},
    [ATTR_OPTSIZE] = {HOST_ATTRIBUTE, "optsize", NULL},
    [ATTR_PRESPLITCOROUTINE] = {HOST_ATTRIBUTE, "presplitcoroutine", NULL},
    [ATTR_RETURNS_TWICE] = {HOST_ATTRIBUTE, "returns_twice", NULL},
    [ATTR_SANITIZE_ADDRESS] = {HOST_ATTRIBUTE, "sanitize_address", NULL},
    [ATTR_SANITIZE_HWADDRESS] = {HOST_ATTRIBUTE, "sanitize_hwaddress", NULL},
    [ATTR_SANITIZE_MEMORY] = {HOST_ATTRIBUTE, "sanitize_memory", NULL},
    [ATTR_SANITIZE_MEMTAG] = {HOST_ATTRIBUTE, "sanitize_memtag", NULL},
    [ATTR_SANITIZE_THREAD] = {HOST_ATTRIBUTE, "sanitize_thread", NULL},
    [ATTR_BRANCH_TARGETS] = {HOST_STRING, "branch-target-enforcement", NULL},
    [ATTR_DONTCALL_ERROR] = {HOST_STRING, "dontcall-error", NULL},
    [ATTR_DONTCALL_WARN] = {HOST_STRING, "dontcall-warn", NULL},
    [ATTR_FRAME_POINTER] = {HOST_STRING, "frame-pointer", NULL},
    [ATTR_FUNCTION_INLINE_THRESHOLD] = {HOST_STRING, "function-inline-threshold", NULL},
    [ATTR_IMPLICIT_SECTION_NAME] = {HOST_STRING, "implicit-section-name", NULL},
    [ATTR_INLINE_MAX_STACKSIZE] = {HOST_STRING, "inline-max-stacksize", NULL},
    [ATTR_NO_INLINE_LINE_TABLES] = {HOST_STRING, "no-inline-line-tables", NULL},
    [ATTR_NO_JUMP_TABLES] = {HOST_STRING, "no-jump-tables", NULL},
    [ATTR_PROFILE_SAMPLE_ACCURATE] = {HOST_STRING, "profile-sample-accurate", NULL},
    [ATTR_PTRAUTH_RETURNS] = {HOST_STRING, "ptrauth-returns", NULL},
    [ATTR_SAMPLE_PROFILE_SUFFIX_ELISION_POLICY] = {HOST_STRING,
                                                   "sample-profile-suffix-elision-policy", NULL},
    [ATTR_SIGNING_KEY] = {HOST_STRING, "sign-return-address-key", NULL},
    [ATTR_SIGN_WITH_PC] = {HOST_STRING, "branch-protection-pauth-lr", NULL},
    [ATTR_SPLIT_STACK] = {HOST_STRING, "split-stack", NULL},
    [ATTR_TARGET_FEATURES] = {HOST_STRING, "target-features", NULL},
    [ATTR_USE_SAMPLE_PROFILE] = {HOST_STRING, "use-sample-profile", NULL},
};

HostRow host_row(HostName id) {
  return ROWS[id];
}

bool host_may_have(HostName id) {
  const char *name = ROWS[id].name;
  switch (ROWS[id].kind) {
  case HOST_OPTION:
    return shim_option_exists(name);
  case HOST_MACHINE_PASS:
    return shim_machine_pass_exists(name);
  case HOST_PRINTER:
    return shim_target_exists(name);
  case HOST_ATTRIBUTE:
    return LLVMGetEnumAttributeKindForName(name, strlen(name)) != 0;
  default:
    return true;
  }
}

void host_patch_process(void) {
  for (HostName id = 0; id < HOST_NAME_COUNT; id++)
    if (ROWS[id].value)
      shim_set_option(ROWS[id].name, ROWS[id].value);
  shim_suspend_splitting();
  shim_add_machine_passes();
  shim_patch_asm_printer();
}

void host_patch_for_samples(void) {
  if (LLVM_VERSION_MAJOR < 19)
    shim_set_option(host_name(LLVM_COST_BENEFIT), "false");
}
