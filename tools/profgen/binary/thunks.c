/* Only the name tells a thunk: the body of an external one is whatever its user wrote. */
#include "tools/profgen/binary/thunks.h"

static const struct {
  unsigned machine;
  ThunkKind kind;
  const char *prefix, *suffix;
} THUNK_NAMES[] = {
    {EM_X86_64, THUNK_BRANCH, "__llvm_retpoline_", ""},     /* -mretpoline */
    {EM_X86_64, THUNK_BRANCH, "__llvm_lvi_thunk_", ""},     /* -mlvi-cfi */
    {EM_X86_64, THUNK_BRANCH, "__x86_indirect_", ""},       /* GCC's, and external ones */
    {EM_X86_64, THUNK_RETURN, "__x86_return_thunk", ""},    /* -mfunction-return */
    {EM_AARCH64, THUNK_BRANCH, "__llvm_slsblr_thunk_", ""}, /* -mharden-sls */
    {EM_AARCH64, THUNK_BRANCH, "__call_indirect_x", ""},    /* the same in GCC */
    {EM_AARCH64, THUNK_BRANCH, "__AArch64ADRPThunk_", ""},  /* lld */
    {EM_AARCH64, THUNK_BRANCH, "__AArch64AbsLongThunk_", ""},
    {EM_AARCH64, THUNK_BRANCH, "__AArch64AbsXOLongThunk_", ""},
    {EM_AARCH64, THUNK_BRANCH, "__AArch64BTIThunk_", ""},
    {EM_AARCH64, THUNK_BRANCH, "__", "_veneer"}, /* GNU ld */
    {EM_AARCH64, THUNK_BRANCH, "", "$thunk"},    /* mold */
};

static bool has_suffix(Str name, Str suffix) {
  return name.length >= suffix.length &&
         str_equal((Str){name.data + name.length - suffix.length, suffix.length}, suffix);
}

static ThunkKind kind_by_name(unsigned machine, Str name) {
  for (size_t i = 0; i < COUNT_OF(THUNK_NAMES); i++)
    if (THUNK_NAMES[i].machine == machine && str_starts_with(name, THUNK_NAMES[i].prefix) &&
        has_suffix(name, str_from(THUNK_NAMES[i].suffix)))
      return THUNK_NAMES[i].kind;
  return THUNK_NONE;
}

ThunkKind thunk_kind(const Binary *binary, const Function *function) {
  ThunkKind kind = function ? kind_by_name(binary->machine, function->name) : THUNK_NONE;
  /* A linker may fold a thunk with a real function, such as an empty one, which gets real calls. */
  for (uint32_t i = 1; kind != THUNK_NONE && i < function->name_count; i++)
    if (kind_by_name(binary->machine, binary->function_names.items[function->first_name + i]) !=
        kind)
      return THUNK_NONE;
  return kind;
}

bool thunks_are_in(const Binary *binary) {
  for (uint32_t i = 0; i < binary->functions.count; i++)
    if (thunk_kind(binary, &binary->functions.items[i]) != THUNK_NONE)
      return true;
  return false;
}
