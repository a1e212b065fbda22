/* The symbol is renamed, and not just the debug information: a probe's address is found through its
 * function's symbol, and so is a function that ThinLTO should import. */
#include "pass/instrument/static_names.h"

#include "pass/instrument/unique_name_match.h"
#include "support/map.h"

#include <ctype.h>
#include <llvm-c/Comdat.h>

/* Each file's initialisers are named after it, or are known to tools by their names. */
static bool needs_suffix(Str name) {
  return name.length && name.data[0] != '\1' && !name_has_module(name) &&
         !str_starts_with(name, "_GLOBAL__") && !str_starts_with(name, "__cxx_global_");
}

static bool is_symbol_byte(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static void add_words(Arena *arena, Map *words, Str text, void *owner) {
  for (size_t start = 0, end = 0; start < text.length; start = ++end) {
    while (end < text.length && is_symbol_byte(text.data[end]))
      end++;
    MapValue *slot = map_slot(arena, words, name_hash((Str){text.data + start, end - start}));
    slot->pointer = !slot->pointer || slot->pointer == owner ? owner : words;
  }
}

/* By hash: the function that has the word, if just one has; otherwise some other pointer. */
static Map words_in_assembly(Arena *arena, LLVMModuleRef module) {
  Map words = {0};
  Str text;
  text.data = LLVMGetModuleInlineAsm(module, &text.length);
  add_words(arena, &words, text, module);
  FOR_EACH_DEFINITION (function, module)
    FOR_EACH_IN_FUNCTION (instruction, function)
      add_words(arena, &words, ir_assembly(instruction), function);
  return words;
}

/* As clang takes it: as typed, but after -ffile-prefix-map. */
static Str source_path(Arena *arena, LLVMModuleRef module) {
  Str typed = ir_source_file(module), mapped = ir_unit_file(arena, module).name;
  return str_starts_with(typed, "/") && mapped.length ? mapped : typed;
}

/* Recursive Make compiles many a util.c under that one name, but no two of them define the same
 * external function. */
static Str c_module_identity(Arena *arena, LLVMModuleRef module) {
  Str path = source_path(arena, module), least = {0};
  FOR_EACH_DEFINITION (function, module)
    if (LLVMGetLinkage(function) == LLVMExternalLinkage &&
        (!least.length || str_compare(ir_name(function), least) < 0))
      least = ir_name(function);
  return least.length ? str_from(arena_printf(arena, "%.*s:%.*s", STR_ARG(path), STR_ARG(least)))
                      : path;
}

static bool has_mangled_name(const StaticFunctions *statics) {
  for (uint32_t i = 0; i < statics->count; i++)
    if (str_starts_with(statics->items[i].stem, "_Z"))
      return true;
  return false;
}

/* Returns their suffix if the front end has given one. The others are then left as they are. */
static Str find_statics(Arena *arena, LLVMModuleRef module, StaticFunctions *statics) {
  StaticFunctions plain = {0};
  Str given = {0};
  Map assembly = words_in_assembly(arena, module);
  FOR_EACH_DEFINITION (function, module) {
    Str name = ir_name(function), suffix;
    if (LLVMGetLinkage(function) != LLVMInternalLinkage || LLVMGetComdat(function) ||
        !needs_suffix(name))
      continue;
    name = str_copy(arena, name);
    StaticFunction found = {.function = function, .stem = name};
    if (name_split_unique(name, &found.stem, &suffix)) {
      given = suffix;
      vec_push(arena, statics, found);
      continue;
    }
    /* Assembly can also build a name with macros, or include it, but then the function is `used`.
     */
    bool is_used = shim_is_marked_used(function), is_named = map_find(&assembly, name_hash(name));
    found.keeps_symbol = is_used || is_named;
    found.needs_alias =
        is_used || (is_named && map_pointer(&assembly, name_hash(name)) != function);
    /* The word may be an instruction, and its wrapper may compile only where it is inlined. */
    if (!name_is_uniqued(name) &&
        (is_used || !is_named || ir_has_attribute(function, ATTR_NOINLINE)))
      vec_push(arena, &plain, found);
  }
  if (!given.length)
    *statics = plain;
  return given;
}

static void rename_static(const StaticFunction *renamed) {
  LLVMValueRef function = renamed->function;
  Str name = renamed->name;
  if (renamed->needs_alias || !renamed->keeps_symbol)
    LLVMSetValueName2(function, name.data, name.length);
  if (LLVMGetSubprogram(function))
    shim_set_linkage_name(LLVMGetSubprogram(function), str_to_shim(name));
  if (!renamed->needs_alias)
    return;
  LLVMValueRef alias =
      LLVMAddAlias2(LLVMGetGlobalParent(function), LLVMGlobalGetValueType(function),
                    LLVMGetPointerAddressSpace(LLVMTypeOf(function)), function, renamed->stem.data);
  LLVMSetLinkage(alias, LLVMInternalLinkage);
  shim_mark_used(alias);
}

void static_names_make_unique(Session *session) {
  LLVMModuleRef module = session->module;
  Arena arena = {0};
  StaticFunctions statics = {0};
  Str suffix = find_statics(&arena, module, &statics);
  Str clang_suffix = name_unique_suffix(&arena, source_path(&arena, module));
  Str c_suffix = name_unique_suffix(&arena, c_module_identity(&arena, module));
  /* C++ keeps the very names that clang would give. */
  if (!suffix.length)
    suffix = has_mangled_name(&statics) ? clang_suffix : c_suffix;
  for (uint32_t i = 0; i < statics.count; i++)
    statics.items[i].name = name_with_suffix(&arena, statics.items[i].stem, suffix);
  if (session->path && statics.count)
    unique_name_match(&arena, &statics, suffix,
                      str_equal(suffix, c_suffix) ? clang_suffix : c_suffix, session);
  for (uint32_t i = 0; i < statics.count; i++)
    if (!str_equal(statics.items[i].name, ir_name(statics.items[i].function)))
      rename_static(&statics.items[i]);
  arena_free(&arena);
}
