/* The afdo-sections pass, which runs last. LLVM's back end sorts functions into hot and cold
 * sections and splits them by their counts. This adds what it lacks: a section for start-up code,
 * and a guard on the functions that splitting would break. */
#include "pass/ir.h"
#include "pass/metadata.h"
#include "pass/plugin.h"
#include "support/map.h"

#include <llvm-c/Comdat.h>

static bool targets(LLVMModuleRef module, const char *architecture) {
  return str_starts_with(str_from(LLVMGetTarget(module)), architecture);
}

static bool targets_linux(LLVMModuleRef module) {
  return (targets(module, "x86_64-") || targets(module, "aarch64-")) &&
         str_contains(str_from(LLVMGetTarget(module)), "-linux");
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

/* What a function's inline assembly assumes of its place. The later is the stricter. */
typedef enum Assumption { ASSUMES_NOTHING, ASSUMES_ONE_PIECE, ASSUMES_PLAIN_TEXT } Assumption;

static Assumption statement_assumes(Str statement) {
  Str rest = str_trim(statement);
  Assumption found = ASSUMES_NOTHING;
  /* A colon in an operand comes after a blank. */
  while (str_contains(str_take_word(&(Str){rest.data, rest.length}), ":")) {
    str_take_until(&rest, ":");
    rest = str_trim(rest);
    found = ASSUMES_ONE_PIECE;
  }
  Str word = str_take_word(&rest);
  if (str_is(word, ".section"))
    word = str_trim(str_take_until(&rest, ","));
  if (str_is(word, ".text") || str_is(word, "\".text\""))
    return ASSUMES_PLAIN_TEXT;
  return str_starts_with(word, ".cfi_") ? ASSUMES_ONE_PIECE : found;
}

static Assumption assembly_assumes(LLVMValueRef function) {
  Assumption strictest = ASSUMES_NOTHING;
  FOR_EACH_IN_FUNCTION (call, function) {
    if (!LLVMIsACallInst(call) && !LLVMIsAInvokeInst(call) && !LLVMIsACallBrInst(call))
      continue;
    Str text = {"", 0};
    if (LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
      text.data = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &text.length);
    while (text.length)
      for (Str line = str_take_until(&text, "\n"); line.length;) {
        Assumption found = statement_assumes(str_take_until(&line, ";"));
        strictest = found > strictest ? found : strictest;
      }
  }
  return strictest;
}

/* Mostly because something holds a distance between two places in the function. */
static bool must_stay_whole(LLVMValueRef function) {
  if (has_section(function) || LLVMGetGC(function) || has_unknown_personality(function))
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
  if (!targets_linux(run->module))
    return false;
  bool can_split = shim_can_split_aarch64() || !targets(run->module, "aarch64-");
  if (can_split)
    shim_resume_splitting();
  Arena arena = {0};
  FOR_EACH_DEFINITION (function, run->module) {
    Assumption assumption = assembly_assumes(function);
    if (assumption == ASSUMES_PLAIN_TEXT && !has_section(function) && !LLVMGetComdat(function))
      LLVMSetSection(function, ".text");
    if (assumption != ASSUMES_NOTHING)
      keep_whole(&arena, function);
  }
  Values startup = {0};
  if (module_summary_kind(run->module) == SUMMARY_SAMPLES)
    startup = find_startup(&arena, run);
  for (uint32_t i = 0; i < startup.count; i++)
    place(&arena, startup.items[i], "startup");
  FOR_EACH_DEFINITION (function, run->module)
    if (!can_split || must_stay_whole(function))
      keep_whole(&arena, function);
  arena_free(&arena);
  return false; /* nothing that an analysis looks at */
}
