/* What the plugin needs of LLVM that its C API lacks. Mechanism only: no policy lives behind it.
 *
 * Returned text belongs to LLVM and lasts as long as the module. */
#ifndef AFDO_PASS_SHIM_SHIM_H
#define AFDO_PASS_SHIM_SHIM_H

#include <llvm-c/Types.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ShimAnalyses ShimAnalyses;
typedef struct ShimTarget ShimTarget;
typedef struct ShimFunctionAnalyses ShimFunctionAnalyses;

typedef struct ShimText {
  const char *data;
  size_t length;
} ShimText;

/* Options. */

/* The value of a flag, ours or LLVM's, that is known to hold a string. NULL if it was not given. */
const char *shim_flag_value(const char *name);

bool shim_has_flow_sensitive_discriminators(void);

/* Symbols that must stay, as with __attribute__((used)). */

bool shim_is_marked_used(LLVMValueRef global);
void shim_mark_used(LLVMValueRef global);

/* As in .text.PREFIX. The code generator overrules it if counts call the function hot or cold. */
void shim_set_section_prefix(LLVMValueRef function, const char *prefix);

void shim_erase_named_metadata(LLVMModuleRef module, const char *name);

/* Whether a variable is a constant with one address, whose definition here is final. */
bool shim_is_fixed_table(LLVMValueRef variable);

/* NULL unless the block's address is taken. */
LLVMValueRef shim_block_address(LLVMBasicBlockRef block);

/* Bytes for sections that are not loaded, on x86-64 and AArch64. A function's are emitted for each
 * of its pieces that has probes, after that piece's address and the GUID of its symbol. The linker
 * keeps and orders them as it does those probes. */
void shim_add_module_note(LLVMModuleRef module, const char *section, ShimText bytes);
void shim_set_function_note(LLVMValueRef function, const char *section, ShimText bytes);
/* The same, for the first piece only, with probes or without. */
void shim_set_entry_note(LLVMValueRef function, const char *section, ShimText bytes);

/* Moves an instruction and all after it to a new block, to which the old one then jumps. */
LLVMBasicBlockRef shim_split_block(LLVMValueRef first);

/* The value that leads to a successor of a switch, other than the first. It must fit. */
int64_t shim_case_value(LLVMValueRef choice, unsigned successor);

/* Whether weights that come from __builtin_expect say so. */
bool shim_hints_are_marked(void);

/* Loops. */

typedef struct ShimLoop {
  ShimFunctionAnalyses *analyses;
  void *handle;
  const LLVMBasicBlockRef *blocks; /* the header comes first */
  size_t block_count;
} ShimLoop;

/* Returns false unless the block heads an innermost loop, with one way in and one way back. */
bool shim_innermost_loop(ShimFunctionAnalyses *analyses, LLVMBasicBlockRef header, ShimLoop *loop);

bool shim_loop_contains(const ShimLoop *loop, LLVMBasicBlockRef block);
bool shim_loop_always_runs(const ShimLoop *loop, LLVMBasicBlockRef block); /* in each iteration */
bool shim_loop_has_trip_count(const ShimLoop *loop);
bool shim_loop_has_induction(const ShimLoop *loop, LLVMValueRef phi);

/* By a pragma, or for the first because it has been vectorised. */
bool shim_loop_forbids_vectors(const ShimLoop *loop);
bool shim_loop_demands_vectors(const ShimLoop *loop);

/* What this LLVM's vectoriser can do: load past an early exit, run the loads and stores of several
 * iterations together, and make a call for several. */
bool shim_loop_can_read_ahead(const ShimLoop *loop, LLVMValueRef load);
bool shim_loop_can_widen_accesses(const ShimLoop *loop);
bool shim_loop_can_widen_call(const ShimLoop *loop, LLVMValueRef call);

/* Debug information. */

unsigned shim_discriminator(LLVMMetadataRef location);
unsigned shim_base_discriminator(LLVMMetadataRef location);
unsigned shim_duplication_factor(LLVMMetadataRef location); /* at least 1 */
/* Whether a call's probe has room for the base too. LLVM 18 would take that for part of its kind.
 */
bool shim_call_probes_hold_base(void);
LLVMMetadataRef shim_with_discriminator(LLVMMetadataRef location, unsigned discriminator);
/* Changes the location itself, for all that refer to it. */
void shim_set_discriminator(LLVMMetadataRef location, unsigned discriminator);
LLVMMetadataRef shim_location_subprogram(LLVMMetadataRef location);
ShimText shim_source_name(LLVMMetadataRef subprogram);
ShimText shim_linkage_name(LLVMMetadataRef subprogram); /* may be empty */
void shim_set_linkage_name(LLVMMetadataRef subprogram, ShimText name);

/* Whether the code generator files probes under f.resume, where the coroutine f is meant. */
bool shim_probes_name_coroutine_parts(void);

/* Tells apart the blocks and calls of each line, as -fdebug-info-for-profiling does. */
void shim_add_discriminators(ShimAnalyses *analyses, LLVMValueRef function);

/* C++ names that are equal but for fragments that were declared to be the same. The texts must
 * outlive it, but for those that are only looked up. */

typedef struct ShimManglings ShimManglings;
typedef enum ShimFragment { SHIM_NAME, SHIM_TYPE, SHIM_ENCODING } ShimFragment;

ShimManglings *shim_manglings_new(void);
void shim_manglings_free(ShimManglings *manglings);

/* Returns NULL, or why it could not. */
const char *shim_manglings_equate(ShimManglings *manglings, ShimFragment kind, ShimText first,
                                  ShimText second);

/* Equal names have one key. It is 0 for a name that is like none of those added. */
uint64_t shim_manglings_key(ShimManglings *manglings, ShimText name, bool adds);

/* Analyses. */

uint64_t shim_block_frequency(ShimAnalyses *analyses, LLVMBasicBlockRef block);

/* By its entry count, its calls or any block, as the back end will judge it. */
bool shim_function_is_hot(ShimAnalyses *analyses, LLVMValueRef function);

/* Whether it may run where it would not have: it has no effect, and cannot trap. */
bool shim_can_speculate(LLVMValueRef instruction);

/* Whether LLVM knows the callee as the C library's, and no flag or attribute has made it opaque. */
bool shim_calls_builtin(ShimAnalyses *analyses, LLVMValueRef call);

/* UINT64_MAX if the number of elements is not constant. A scalable vector has its least size. */
uint64_t shim_alloca_bytes(LLVMValueRef alloca);

/* Splits the address of a load into a pointer and a constant number of bytes. */
LLVMValueRef shim_pointer_base(LLVMValueRef load, int64_t *offset);

/* By the module's summary, the least of the counts that make up this many millionths of all; or 0.
 */
uint64_t shim_summary_count(LLVMModuleRef module, uint32_t millionths);

/* Makes LLVM's passes see a summary that has just been added to the module. */
void shim_refresh_summary(ShimAnalyses *analyses, LLVMModuleRef module);

/* Inlining and promotion. Where these return text, it is the obstacle; NULL means success. */

typedef struct ShimCost {
  const char *never;
  bool always;
  int value;
  int last_call_bonus; /* taken off the value, as the callee can then be deleted */
} ShimCost;

/* What an alias stands for, if neither can be replaced at link or load time; otherwise NULL. */
LLVMValueRef shim_certain_aliasee(LLVMValueRef alias);

/* For these two the callee must be defined. The first asks only attributes and linkage, and is
 * quick. */
const char *shim_inline_obstacle(ShimAnalyses *analyses, LLVMValueRef call);
ShimCost shim_inline_cost(ShimAnalyses *analyses, LLVMValueRef call);

/* The body takes the call's place in the layout, but for the allocas that move to the entry. Like
 * promotion, it leaves the caller's block frequencies out of date until the pass ends. */
const char *shim_inline_call(ShimAnalyses *analyses, LLVMValueRef call, unsigned *moved_allocas);

bool shim_cpu_features_fit(ShimAnalyses *analyses, LLVMValueRef caller, LLVMValueRef callee);

/* For this and the next, the call must be indirect. */
const char *shim_promotion_obstacle(LLVMValueRef call, LLVMValueRef target);

/* Returns the new direct call. `call` remains, for when the guard fails. */
LLVMValueRef shim_promote_call(LLVMValueRef call, LLVMValueRef target, LLVMMetadataRef weights);

/* Diagnostics. */

void shim_error(LLVMModuleRef module, const char *message);
void shim_warning(LLVMModuleRef module, const char *message);
__attribute__((noreturn)) void shim_fatal(const char *message);

/* A piece of a remark's message. Those with a key are fields in a saved optimisation record. */
typedef struct ShimRemarkPart {
  const char *key, *text;
} ShimRemarkPart;

typedef struct ShimRemark {
  bool missed;
  const char *pass, *name;
  LLVMValueRef function;
  LLVMMetadataRef location; /* NULL for the function's own */
  bool has_hotness;
  uint64_t hotness;
  const ShimRemarkPart *parts;
  size_t part_count;
} ShimRemark;

bool shim_remarks_enabled(LLVMValueRef function, const char *pass);
void shim_remark(const ShimRemark *remark);

#ifdef __cplusplus
}
#endif

#endif
