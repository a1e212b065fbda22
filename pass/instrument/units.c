#include "pass/instrument/units.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/rust_instance.h"

/* A module has its own first, then those of the modules that were imported or merged. */
static const char MODULE_LIST[] = "afdo.units"; /* of !{key, bytes} */
static const char MARK[] = "afdo.unit";         /* !{key}, on functions and block probes */

static Str file_name(LLVMModuleRef module) {
  Str folder, name = ir_source_file(module);
  str_split_last(name, '/', &folder, &name);
  return name;
}

/* The folder is that of debug information, so that -ffile-prefix-map applies. */
UnitSource units_source(LLVMModuleRef module) {
  Arena arena = {0};
  UnitFile file = ir_unit_file(&arena, module);
  Str path = file.name.length ? file.name : ir_source_file(module), folder = {"", 0}, name;
  if (!str_starts_with(path, "/"))
    path = str_from(arena_printf(&arena, "%.*s/%.*s", STR_ARG(file.folder), STR_ARG(path)));
  str_split_last(path, '/', &path, &name);
  while (str_split_last(path, '/', &path, &folder) && str_is(folder, "."))
    continue;
  name = file_name(module);
  UnitSource source = {
      name_guid(name),
      name_guid(str_from(arena_printf(&arena, "%.*s/%.*s", STR_ARG(folder), STR_ARG(name))))};
  arena_free(&arena);
  return source;
}

static void keep_least_name(LLVMValueRef global, Str *least) {
  if (LLVMGetLinkage(global) == LLVMExternalLinkage && !LLVMIsDeclaration(global) &&
      (!least->length || str_compare(ir_name(global), *least) < 0))
    *least = ir_name(global);
}

/* No two units of a program define the same external symbol. The folder would change with the
 * checkout. */
static uint64_t identify(Arena *arena, LLVMModuleRef module) {
  Str least = {"", 0};
  FOR_EACH_DEFINITION (function, module)
    keep_least_name(function, &least);
  for (LLVMValueRef data = LLVMGetFirstGlobal(module); data; data = LLVMGetNextGlobal(data))
    keep_least_name(data, &least);
  return name_guid(
      str_from(arena_printf(arena, "%.*s:%.*s", STR_ARG(file_name(module)), STR_ARG(least))));
}

/* rustc gives each unit a local copy of an inline function. */
static BodyKind kind_of(LLVMValueRef function) {
  LLVMLinkage linkage = LLVMGetLinkage(function);
  if (linkage == LLVMLinkOnceODRLinkage || linkage == LLVMWeakODRLinkage ||
      linkage == LLVMAvailableExternallyLinkage || name_has_module(ir_name(function)))
    return BODY_SHARED;
  if (ir_is_local(function))
    return BODY_LOCAL;
  return linkage == LLVMExternalLinkage ? BODY_EXTERNAL : BODY_WEAK;
}

typedef struct Guess {
  LLVMMetadataRef subprogram;
  Str name;
} Guess;

/* A later guess is the more exact. */
static void adopt_body_names(Arena *arena, const ProbedFunctions *functions, uint64_t identity,
                             Session *session) {
  Selection selection = {.arena = arena};
  VEC(Guess) guesses = {0};
  for (uint32_t i = 0; i < functions->count; i++) {
    ProbedFunction ours = functions->items[i];
    LLVMMetadataRef subprogram = LLVMGetSubprogram(ours.function);
    const uint64_t tags[] = {identity, ours.checksum};
    for (size_t t = kind_of(ours.function) == BODY_SHARED; subprogram && t < COUNT_OF(tags); t++) {
      Guess guess = {subprogram, name_with_body(arena, ir_profile_name(ours.function), tags[t])};
      vec_push(arena, &guesses, guess);
      selection_add(&selection, 0, guess.name, false);
    }
  }
  Profile profile = {0};
  session_peek(session, &selection, &profile);
  profile_free(&profile);
  for (uint32_t i = 0; i < guesses.count; i++)
    if (selection_find_name(&selection, guesses.items[i].name)->mentioned)
      shim_set_linkage_name(guesses.items[i].subprogram, str_to_shim(guesses.items[i].name));
}

void units_start(Session *session, const ProbedFunctions *functions) {
  LLVMModuleRef module = session->module;
  Arena arena = {0};
  ProbeUnit unit = {.identity = identify(&arena, module), .source = units_source(module)};
  if (session->path && functions->count)
    adopt_body_names(&arena, functions, unit.identity, session);
  for (uint32_t i = 0; i < functions->count; i++) {
    ProbedFunction ours = functions->items[i];
    vec_push(&arena, &unit.bodies,
             (UnitBody){name_guid(ir_profile_name(ours.function)), ours.checksum,
                        kind_of(ours.function), ir_rust_instance(ours.function)});
  }
  Buffer bytes = {.arena = &arena};
  units_write(&bytes, &unit);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMMetadataRef fields[] = {ir_metadata_number(context, 64, unit.key),
                              ir_metadata_text(context, buffer_contents(&bytes))};
  ir_add_named_metadata(module, MODULE_LIST, fields, COUNT_OF(fields));
  arena_free(&arena);
}

/* Of an entry of the list, or of a mark; 0 for NULL. */
static uint64_t key_in(Arena *arena, LLVMValueRef node) {
  Values fields = ir_operands(arena, node);
  uint64_t key = 0;
  return fields.count && ir_operand_number(fields.items[0], &key) ? key : 0;
}

void units_mark_code(LLVMModuleRef module) {
  Arena arena = {0};
  Values units = ir_named_metadata(&arena, module, MODULE_LIST);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMMetadataRef key =
      ir_metadata_number(context, 64, key_in(&arena, units.count ? units.items[0] : NULL));
  LLVMMetadataRef mark = LLVMMDNodeInContext2(context, &key, 1);
  if (units.count == 1)
    FOR_EACH_DEFINITION (function, module) {
      ir_set_function_metadata(function, MARK, mark);
      unsigned kind = ir_metadata_kind(function, MARK);
      FOR_EACH_IN_FUNCTION (probe, function)
        if (ir_is_block_probe(probe))
          LLVMSetMetadata(probe, kind, LLVMMetadataAsValue(context, mark));
    }
  arena_free(&arena);
}

static void find_foreign_inlinees(Arena *arena, LLVMValueRef function, FunctionNote *note) {
  unsigned kind = ir_metadata_kind(function, MARK);
  Map seen = {0};
  FOR_EACH_IN_FUNCTION (probe, function) {
    uint64_t unit = ir_is_block_probe(probe) ? key_in(arena, LLVMGetMetadata(probe, kind)) : 0;
    LLVMMetadataRef location = unit ? ir_context_location(LLVMInstructionGetDebugLoc(probe)) : NULL;
    LLVMMetadataRef call = location ? LLVMDILocationGetInlinedAt(location) : NULL;
    if (!call || unit == note->unit)
      continue;
    LLVMMetadataRef caller = shim_location_subprogram(ir_context_location(call));
    Guid callee = ir_block_probe_owner(probe);
    if (!map_slot(arena, &seen, key_extend(key_of(caller), callee))->number++)
      vec_push(arena, &note->inlinees,
               (ForeignInlinee){name_guid(ir_subprogram_name(caller)), callee, unit});
  }
}

static void add_note(LLVMValueRef function, uint64_t own_unit, Phase phase) {
  Arena arena = {0};
  LLVMLinkage linkage = LLVMGetLinkage(function);
  FunctionNote note = {.unit = own_unit,
                       .is_replaceable = linkage != LLVMExternalLinkage && !ir_is_local(function)};
  if (phase_is_link(phase)) {
    note.unit = key_in(&arena, ir_function_metadata(function, MARK));
    find_foreign_inlinees(&arena, function, &note);
  }
  Buffer bytes = {.arena = &arena};
  units_write_note(&bytes, &note);
  shim_set_function_note(function, NOTES_SECTION, str_to_shim(buffer_contents(&bytes)));
  arena_free(&arena);
}

void units_emit(LLVMModuleRef module, Phase phase) {
  Arena arena = {0};
  Values units = ir_named_metadata(&arena, module, MODULE_LIST);
  units.count = descriptors_exist(module) ? units.count : 0;
  /* An imported unit is emitted by its own back end. */
  for (uint32_t i = 0; i < units.count && (!i || phase != PHASE_THIN_BACKEND); i++) {
    Values fields = ir_operands(&arena, units.items[i]);
    shim_add_module_note(module, UNITS_SECTION,
                         str_to_shim(ir_operand_text(fields.count > 1 ? fields.items[1] : NULL)));
  }
  uint64_t own_unit = key_in(&arena, units.count ? units.items[0] : NULL);
  if (units.count)
    FOR_EACH_DEFINITION (function, module)
      add_note(function, own_unit, phase);
  shim_erase_named_metadata(module, MODULE_LIST);
  arena_free(&arena);
}
