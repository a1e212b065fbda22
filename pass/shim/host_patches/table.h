/* The options, passes, printers and attributes of LLVM's that the plugin changes or names.
 *
 * LLVM ignores a name that it does not know, so one that a new version has dropped would fail in
 * silence. Hence no other file spells such a name, and a test looks up each row in each LLVM. */
#ifndef AFDO_PASS_SHIM_HOST_PATCHES_TABLE_H
#define AFDO_PASS_SHIM_HOST_PATCHES_TABLE_H

#include "pass/shim/shim.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum HostName {
  LLVM_INLINE_DEFERRAL,
  LLVM_ITERATIVE_FREQUENCIES,
  LLVM_EXT_TSP,
  LLVM_EXT_TSP_WITHOUT_PROFILE,
  LLVM_SPLITTING,
  LLVM_FS_PROFILE,
  LLVM_SIZE_BY_PROFILE,
  LLVM_COST_BENEFIT,
  LLVM_SHRINK_WRAP,
  LLVM_HOT_CALL_THRESHOLD,
  LLVM_SAMPLE_PROFILE,
  LLVM_SAMPLE_REMAPPING,
  LLVM_PROBE_PASS,
  LLVM_FULL_UNROLL_PASS,
  LLVM_PROMOTION_PASS,
  LLVM_DROP_INLINE_ONLY_PASS,
  LLVM_VECTORIZE_PASS,
  LLVM_AFTER_LAYOUT_PASS,
  LLVM_PASS_BEFORE_SPLITTING,
  LLVM_PASS_BEFORE_UNWIND_RULES,
  LLVM_X86_PRINTER,
  LLVM_AARCH64_PRINTER,
  LLVM_HASH_MISMATCH,
  LLVM_PTRAUTH_BUNDLE,
  LLVM_PREALLOCATED_BUNDLE,
  ATTR_ALWAYSINLINE,
  ATTR_COLD,
  ATTR_CONVERGENT,
  ATTR_FN_RET_THUNK_EXTERN,
  ATTR_HOT,
  ATTR_MINSIZE,
  ATTR_NODUPLICATE,
  ATTR_NOINLINE,
  ATTR_NOMERGE,
  ATTR_NORETURN,
  ATTR_OPTDEBUG,
  ATTR_NOIMPLICITFLOAT,
  ATTR_OPTNONE,
  ATTR_OPTSIZE,
  ATTR_PRESPLITCOROUTINE,
  ATTR_RETURNS_TWICE,
  ATTR_SANITIZE_ADDRESS,
  ATTR_SANITIZE_HWADDRESS,
  ATTR_SANITIZE_MEMORY,
  ATTR_SANITIZE_MEMTAG,
  ATTR_SANITIZE_THREAD,
  ATTR_BRANCH_TARGETS,
  ATTR_DONTCALL_ERROR,
  ATTR_DONTCALL_WARN,
  ATTR_FRAME_POINTER,
  ATTR_FUNCTION_INLINE_THRESHOLD,
  ATTR_IMPLICIT_SECTION_NAME,
  ATTR_INLINE_MAX_STACKSIZE,
  ATTR_NO_INLINE_LINE_TABLES,
  ATTR_NO_JUMP_TABLES,
  ATTR_PROFILE_SAMPLE_ACCURATE,
  ATTR_PTRAUTH_RETURNS,
  ATTR_SAMPLE_PROFILE_SUFFIX_ELISION_POLICY,
  ATTR_SIGNING_KEY,
  ATTR_SIGN_WITH_PC,
  ATTR_SPLIT_STACK,
  ATTR_TARGET_FEATURES,
  ATTR_USE_SAMPLE_PROFILE,
  HOST_NAME_COUNT
} HostName;

typedef enum HostKind {
  HOST_OPTION,
  HOST_PASS,         /* by its class */
  HOST_MACHINE_PASS, /* by its name in the registry */
  HOST_PRINTER,      /* by its target */
  HOST_ATTRIBUTE,    /* one that the IR has a keyword for */
  HOST_STRING,       /* any other attribute, a bundle or an annotation: LLVM has no list of them */
} HostKind;

typedef struct HostRow {
  HostKind kind;
  const char *name;
  const char *value; /* of an option that is set for the whole process, unless the user has */
} HostRow;

HostRow host_row(HostName id);

static inline const char *host_name(HostName id) {
  return host_row(id).name;
}

/* Returns false if this LLVM lacks it. Only its library's bytes tell that of a pass or a string. */
bool host_may_have(HostName id);

/* Once in a process, before any pipeline is built. */
void host_patch_process(void);

/* For each module that is given a profile. */
void host_patch_for_samples(void);

/* The shim's part. An option that is set already is left alone. */
bool shim_option_exists(const char *name);
bool shim_option_is_set(const char *name);
void shim_set_option(const char *name, const char *value);
bool shim_target_exists(const char *name);
bool shim_machine_pass_exists(const char *name);

/* The first turns off LLVM's option for splitting functions, and the second says if that was on. */
void shim_suspend_splitting(void);
bool shim_splitting_was_suspended(void);

/* From now on, this process's code generators call pipeline_improve_machine_code() and then
 * arrange_blocks(), and mend the unwind rules of moved blocks. */
void shim_add_machine_passes(void);

/* From now on, this process emits split functions, probes and our notes rightly. */
void shim_patch_asm_printer(void);

#ifdef __cplusplus
}
#endif

#endif
