/* The afdo-sections pass, which runs last. LLVM's back end sorts functions into hot and cold
 * sections and splits them by their counts. This adds what it lacks: a section for start-up code,
 * and a guard on the functions that splitting would break. */
#include "pass/ir.h"
#include "pass/metadata.h"
#include "pass/plugin.h"
#include "support/map.h"

#include <string.h>

static bool targets_linux(LLVMModuleRef module) {
  Str triple = str_from(LLVMGetTarget(module));
  return (str_starts_with(triple, "x86_64-") || str_starts_with(triple, "aarch64-")) &&
         str_contains(triple, "-linux");
}

static bool has_section(LLVMValueRef function) {
  const char *section = LLVMGetSection(function);
  return (section && *section) || ir_has_attribute(function, "implicit-section-name");
}

/* As -ffunction-sections names it, so that a linker can still move or drop the function alone. */
static void place(Arena *arena, LLVMValueRef function, const char *group) {
  if (!has_section(function))
    LLVMSetSection(function,
                   arena_printf(arena, ".text.%s.%.*s", group, STR_ARG(ir_name(function))));
}

/* As in the table of a threaded interpreter that holds &&label - &&first. */
static bool is_used_as_number(LLVMBasicBlockRef block) {
  LLVMValueRef address = shim_block_address(block);
  for (LLVMUseRef use = address ? LLVMGetFirstUse(address) : NULL; use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAPtrToIntInst(user) ||
        (LLVMIsAConstantExpr(user) && LLVMGetConstOpcode(user) == LLVMPtrToInt))
      return true;
  }
  return false;
}

/* The tables of a split function say where its landing pads are counted from, and give each piece a
 * list of calls. D's run time understands neither. */
static bool has_unknown_personality(LLVMValueRef function) {
  static const char *const KNOWN[] = {"__gxx_personality_v0", "__gcc_personality_v0",
                                      "rust_eh_personality"};
  if (!LLVMHasPersonalityFn(function))
    return false;
  for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
    if (str_is(ir_name(LLVMGetPersonalityFn(function)), KNOWN[i]))
      return false;
  return true;
}

/* Mostly because something holds a distance between two places in the function. */
static bool must_stay_whole(LLVMValueRef function) {
  if (LLVMGetGC(function) || has_unknown_personality(function))
    return true;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    if (is_used_as_number(block))
      return true;
  FOR_EACH_IN_FUNCTION (instruction, function)
    if (LLVMGetInstructionOpcode(instruction) == LLVMCallBr ||
        ir_is_intrinsic(instruction, "llvm.experimental.stackmap") ||
        ir_is_intrinsic(instruction, "llvm.experimental.patchpoint"))
      return true;
  return false;
}

/* The splitter passes over a function with a section of its own, and a cluster file over one whose
 * source is marked as changed. */
static void keep_whole(Arena *arena, LLVMValueRef function) {
  uint64_t entries;
  if (function_entry_count(arena, function, &entries))
    place(arena, function, entries ? "hot" : "unlikely");
  LLVMContextRef context = ir_context(function);
  LLVMMetadataRef mark = ir_metadata_text(context, str_from("instr_prof_hash_mismatch"));
  if (!ir_function_metadata(function, "annotation"))
    ir_set_function_metadata(function, "annotation", LLVMMDNodeInContext2(context, &mark, 1));
}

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
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef call = LLVMGetUser(use);
    if (!LLVMIsAInstruction(call) || !ir_is_call(call) || ir_direct_callee(call) != function ||
        !map_find(&startup->included,
                  key_of(LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)))))
      return false;
  }
  return ir_is_local(function);
}

/* Samples miss what runs once, so it would lie scattered among all the code that never runs. */
static Values find_startup(Arena *arena, const PassRun *run) {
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
      if (callee && ir_is_local(callee) && !map_find(&startup.included, key_of(callee)) &&
          has_only_startup_callers(&startup, callee))
        include(&startup, callee);
    }
  LLVMValueRef entry = LLVMGetNamedFunction(run->module, "main");
  if (entry)
    include(&startup, entry); /* but not its callees, which are the whole program */
  return startup.functions;
}

bool pass_choose_sections(const PassRun *run) {
  /* afdo flags cannot know the target, and LLVM would try to split for any. */
  if (!targets_linux(run->module)) {
    shim_turn_off_llvm_flag("enable-split-machine-functions");
    return false;
  }
  Arena arena = {0};
  Values startup = {0};
  if (module_summary_kind(run->module) == SUMMARY_SAMPLES)
    startup = find_startup(&arena, run);
  for (uint32_t i = 0; i < startup.count; i++)
    place(&arena, startup.items[i], "startup");
  FOR_EACH_DEFINITION (function, run->module)
    if (must_stay_whole(function))
      keep_whole(&arena, function);
  arena_free(&arena);
  return false; /* nothing that an analysis looks at */
}
