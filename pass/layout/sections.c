#include "pass/layout/sections.h"

#include "pass/ir/prof.h"
#include "pass/layout/arrange.h"
#include "pass/layout/splitting.h"
#include "pass/shim/machine_code.h"
#include "support/map.h"

#include <llvm-c/Comdat.h>

typedef struct Startup {
  Arena *arena;
  ShimAnalyses *analyses;
  Values functions;
  Map included;
} Startup;

static void include(Startup *startup, LLVMValueRef function) {
  if (!LLVMIsDeclaration(function) && !shim_function_is_hot(startup->analyses, function) &&
      !map_slot(startup->arena, &startup->included, key_of(function))->number++)
    vec_push(startup->arena, &startup->functions, function);
}

static bool has_only_startup_callers(const Startup *startup, LLVMValueRef function) {
  if (!ir_is_local(function))
    return false;
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMIsAInstruction(LLVMGetUser(use));
    if (!user || !map_find(&startup->included,
                           key_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)))))
      return false;
  }
  return ir_is_only_called(function);
}

/* Samples miss what runs once, so it would lie scattered among all the code that never runs. These
 * are the constructors, the static functions that only they call, and main; but none that is hot.
 */
static Values startup_functions(Arena *arena, const PassRun *run) {
  Startup startup = {.arena = arena, .analyses = run->analyses};
  LLVMValueRef list = LLVMGetNamedGlobal(run->module, "llvm.global_ctors");
  LLVMValueRef entries = list ? LLVMGetInitializer(list) : NULL;
  for (int i = 0; entries && i < LLVMGetNumOperands(entries); i++) {
    LLVMValueRef constructor = LLVMGetAggregateElement(LLVMGetOperand(entries, (unsigned)i), 1);
    if (constructor && LLVMIsAFunction(constructor))
      include(&startup, constructor);
  }
  for (uint32_t i = 0; i < startup.functions.count; i++)
    FOR_EACH_IN_FUNCTION (call, startup.functions.items[i]) {
      LLVMValueRef callee = ir_is_call(call) ? ir_direct_callee(call) : NULL;
      if (callee && !map_find(&startup.included, key_of(callee)) &&
          has_only_startup_callers(&startup, callee))
        include(&startup, callee);
    }
  LLVMValueRef entry = LLVMGetNamedFunction(run->module, "main");
  if (entry)
    include(&startup, entry); /* but not its callees, which are the whole program */
  return startup.functions;
}

static bool targets(LLVMModuleRef module, const char *architecture) {
  return str_starts_with(ir_triple(module), architecture);
}

bool sections_apply_to(LLVMModuleRef module) {
  return (targets(module, "x86_64-") || targets(module, "aarch64-")) &&
         str_contains(ir_triple(module), "-linux");
}

/* As -ffunction-sections names it, so that a linker can still move or drop the function alone. */
static void place(Arena *arena, LLVMValueRef function, const char *group) {
  if (!ir_has_section(function))
    LLVMSetSection(function,
                   arena_printf(arena, ".text.%s.%.*s", group, STR_ARG(ir_name(function))));
}

/* The splitter passes over a function with a section of its own, and a cluster file over one whose
 * source is marked as changed. */
static void keep_whole(Arena *arena, LLVMValueRef function) {
  uint64_t entries;
  if (prof_entry_count(arena, function, &entries))
    place(arena, function, entries ? "hot" : "unlikely");
  LLVMContextRef context = ir_context(function);
  LLVMMetadataRef mark = ir_metadata_text(context, str_from(host_name(LLVM_HASH_MISMATCH)));
  if (!ir_function_metadata(function, "annotation"))
    ir_set_function_metadata(function, "annotation", LLVMMDNodeInContext2(context, &mark, 1));
}

/* Under BTI some blocks must not leave, which only our own splitting knows. */
static bool target_can_split(const PassRun *run, LLVMValueRef function) {
  return !targets(run->module, "aarch64-") ||
         (shim_can_split_aarch64(run->pipeline->target) &&
          !(ir_has_attribute(function, ATTR_BRANCH_TARGETS) && arrange_is_left_to_llvm(run)));
}

void sections_choose(const PassRun *run) {
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module) {
    Assumption assumption = splitting_assembly_assumes(function);
    if (assumption == ASSUMES_PLAIN_TEXT && !ir_has_section(function) && !LLVMGetComdat(function))
      LLVMSetSection(function, ".text");
    if (assumption != ASSUMES_NOTHING)
      keep_whole(&arena, function);
    /* afdo-unwind cannot mend such a function, so its prologue must stay first. */
    if (ir_has_attribute(function, ATTR_SIGN_WITH_PC))
      shim_set_option(host_name(LLVM_SHRINK_WRAP), "false");
  }
  Values startup = {0};
  if (prof_summary_kind(run->module) == SUMMARY_SAMPLES)
    startup = startup_functions(&arena, run);
  for (uint32_t i = 0; i < startup.count; i++)
    place(&arena, startup.items[i], "startup");
  Values movable = {0};
  FOR_EACH_DEFINITION (function, run->module)
    if (!target_can_split(run, function) || ir_has_section(function) ||
        splitting_would_break(function) || splitting_assembly_assumes(function) != ASSUMES_NOTHING)
      keep_whole(&arena, function);
    else
      vec_push(&arena, &movable, function);
  arrange_prepare(run, &movable);
  arena_free(&arena);
}
