/* The afdo-sections pass, which runs last. LLVM's back end sorts functions into hot and cold
 * sections and splits them by their counts. This adds what it lacks: a section for start-up code,
 * and a guard on the functions that splitting would break. */
#include "pass/instrument/units.h"
#include "pass/ir/prof.h"
#include "pass/splitting.h"
#include "pass/startup.h"

#include <llvm-c/Comdat.h>

static bool targets(LLVMModuleRef module, const char *architecture) {
  return str_starts_with(ir_triple(module), architecture);
}

static bool targets_linux(LLVMModuleRef module) {
  return (targets(module, "x86_64-") || targets(module, "aarch64-")) &&
         str_contains(ir_triple(module), "-linux");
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

/* The splitter passes over a function with a section of its own, and a cluster file over one whose
 * source is marked as changed. */
static void keep_whole(Arena *arena, LLVMValueRef function) {
  uint64_t entries;
  if (prof_entry_count(arena, function, &entries))
    place(arena, function, entries ? "hot" : "unlikely");
  LLVMContextRef context = ir_context(function);
  LLVMMetadataRef mark = ir_metadata_text(context, str_from("instr_prof_hash_mismatch"));
  if (!ir_function_metadata(function, "annotation"))
    ir_set_function_metadata(function, "annotation", LLVMMDNodeInContext2(context, &mark, 1));
}

bool sections_choose(const PassRun *run) {
  /* afdo flags cannot know the target, and LLVM would try to split for any. */
  if (!targets_linux(run->module))
    return false;
  units_emit(run->module, run->pipeline->phase);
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
  if (prof_summary_kind(run->module) == SUMMARY_SAMPLES)
    startup = startup_functions(&arena, run);
  for (uint32_t i = 0; i < startup.count; i++)
    place(&arena, startup.items[i], "startup");
  FOR_EACH_DEFINITION (function, run->module)
    if (!can_split || has_section(function) || must_stay_whole(function))
      keep_whole(&arena, function);
  arena_free(&arena);
  return false; /* nothing that an analysis looks at */
}
