/* The symbol is renamed, and not just the debug information: a probe's address is found through its
 * function's symbol, and so is a function that ThinLTO should import. */
#include "pass/static_names.h"

#include "profile/formats/formats.h"

#include <ctype.h>
#include <llvm-c/Comdat.h>
#include <string.h>
#include <sys/stat.h>

typedef struct Static {
  LLVMValueRef function;
  Str plain, unique;
  Str mangled; /* clang's name for it in the profile, if any */
  bool profiled_plain, profiled_unique, named_in_assembly;
} Static;

typedef struct Statics {
  Arena arena;
  const char *suffix;
  VEC(Static *) all;
  Map by_name, by_guid; /* by either name; the first takes a name's hash */
  bool profile_is_uniqued;
} Statics;

/* D and Rust put the module in every name, and each file's initialisers are named after it. */
static bool needs_suffix(Str name) {
  enum { RUST_HASH = sizeof "17h0123456789abcdefE" - 1 };
  bool is_d =
      str_starts_with(name, "_D") && name.length > 2 && isdigit((unsigned char)name.data[2]);
  bool is_rust = str_starts_with(name, "_R") ||
                 (name.length > RUST_HASH && name.data[name.length - 1] == 'E' &&
                  str_starts_with((Str){name.data + name.length - RUST_HASH, RUST_HASH}, "17h"));
  return name.length && name.data[0] != '\1' && !is_d && !is_rust &&
         !str_starts_with(name, "_GLOBAL__") && !str_starts_with(name, "__cxx_global_");
}

static void add_static(Statics *statics, LLVMValueRef function) {
  Arena *arena = &statics->arena;
  Str name = ir_name(function);
  Static *added = NEW(arena, Static);
  *added =
      (Static){.function = function,
               .plain = str_from(arena_string(arena, name.data, name.length)),
               .unique = str_from(arena_printf(arena, "%.*s%s", STR_ARG(name), statics->suffix))};
  vec_push(arena, &statics->all, added);
  const Str names[] = {added->plain, added->unique};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    map_slot(arena, &statics->by_name, name_hash(names[i]))->pointer = added;
    map_slot(arena, &statics->by_guid, name_guid(names[i]))->pointer = added;
  }
}

static Static *find_static(const Statics *statics, Str name) {
  return map_pointer(&statics->by_name, name_hash(name));
}

/* With its flag, clang mangles a static C function as C++ would: f becomes _ZL1fv. That needs the
 * parameters' types, which IR has lost. */
static void note_mangled(Statics *statics, Str name) {
  Str rest = name, suffix = str_from(statics->suffix);
  if (!str_take_prefix(&rest, "_ZL") || rest.length < suffix.length ||
      !str_equal((Str){name.data + name.length - suffix.length, suffix.length}, suffix))
    return;
  Str digits = {rest.data, strspn(rest.data, "0123456789")}; /* the suffix ends them */
  uint64_t length;
  if (!str_to_number(digits, rest.length - digits.length, &length))
    return;
  Static *found = find_static(statics, (Str){rest.data + digits.length, length});
  if (found)
    found->mangled = str_from(arena_string(&statics->arena, name.data, name.length));
}

static void note_profiled(void *self, Guid md5, Str name) {
  Statics *statics = self;
  Static *found = name.length ? find_static(statics, name) : map_pointer(&statics->by_guid, md5);
  statics->profile_is_uniqued |= name_is_uniqued(name);
  if (!found)
    note_mangled(statics, name);
  else if (name.length ? str_equal(name, found->plain) : md5 == name_guid(found->plain))
    found->profiled_plain = true;
  else
    found->profiled_unique = statics->profile_is_uniqued = true;
}

/* Faults in the file are for the loader to report, and a pipe is for the loader to empty. */
static void consult_profile(Statics *statics, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return;
  Profile profile = {0};
  Error ignored;
  profile_read(&profile, path, &(Selection){.listener = {statics, note_profiled}}, &ignored);
  statics->profile_is_uniqued |= profile.kind.unique_names;
  profile_free(&profile);
}

static bool is_symbol_byte(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static void scan_assembly(Statics *statics, Str text) {
  for (size_t start = 0, end = 0; start < text.length; start = ++end) {
    while (end < text.length && is_symbol_byte(text.data[end]))
      end++;
    Static *found = find_static(statics, (Str){text.data + start, end - start});
    if (found)
      found->named_in_assembly = true;
  }
}

static void find_uses_in_assembly(Statics *statics, LLVMModuleRef module) {
  Str text;
  text.data = LLVMGetModuleInlineAsm(module, &text.length);
  scan_assembly(statics, text);
  FOR_EACH_DEFINITION (function, module) {
    FOR_EACH_IN_FUNCTION (call, function) {
      if (!ir_is_call(call) || !LLVMIsAInlineAsm(LLVMGetCalledValue(call)))
        continue;
      text.data = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(call), &text.length);
      scan_assembly(statics, text);
    }
  }
}

static Str choose_name(const Statics *statics, const Static *function) {
  if (function->profiled_unique)
    return function->unique;
  if (function->mangled.length)
    return function->mangled;
  /* In a profile that has unique names, the plain one is some external function's. */
  return function->profiled_plain && !statics->profile_is_uniqued ? function->plain
                                                                  : function->unique;
}

static void rename_static(const Static *renamed, Str name) {
  LLVMValueRef function = renamed->function;
  /* Assembly can also build a name with macros, or include it, but then the function is `used`. */
  bool keeps_old_name = renamed->named_in_assembly || shim_is_marked_used(function);
  LLVMSetValueName2(function, name.data, name.length);
  if (LLVMGetSubprogram(function))
    shim_set_linkage_name(LLVMGetSubprogram(function), (ShimText){name.data, name.length});
  if (!keeps_old_name)
    return;
  LLVMValueRef alias = LLVMAddAlias2(
      LLVMGetGlobalParent(function), LLVMGlobalGetValueType(function),
      LLVMGetPointerAddressSpace(LLVMTypeOf(function)), function, renamed->plain.data);
  LLVMSetLinkage(alias, LLVMInternalLinkage);
  shim_mark_used(alias);
}

void static_names_make_unique(LLVMModuleRef module, const char *profile) {
  FOR_EACH_DEFINITION (function, module)
    if (name_is_uniqued(ir_name(function)))
      return;
  Statics statics = {0};
  statics.suffix = name_unique_suffix(&statics.arena, ir_source_file(module));
  FOR_EACH_DEFINITION (function, module)
    if (LLVMGetLinkage(function) == LLVMInternalLinkage && !LLVMGetComdat(function) &&
        needs_suffix(ir_name(function)))
      add_static(&statics, function);
  if (statics.all.count) {
    if (profile)
      consult_profile(&statics, profile);
    find_uses_in_assembly(&statics, module);
  }
  for (uint32_t i = 0; i < statics.all.count; i++) {
    Str name = choose_name(&statics, statics.all.items[i]);
    if (!str_equal(name, statics.all.items[i]->plain))
      rename_static(statics.all.items[i], name);
  }
  arena_free(&statics.arena);
}
