#include "tools/toolchain/compiler.h"

#include <stdio.h>
#include <string.h>
#include <wordexp.h>

/* What each prints of its version. A Rust or D compiler may mention clang too, so that is last. */
static const struct {
  CompilerKind kind;
  const char *mark, *before_major;
} SIGNATURES[] = {
    {COMPILER_LDC, "LDC - the LLVM D compiler", " and LLVM "},
    {COMPILER_RUSTC, "binary: rustc", "LLVM version: "},
    {COMPILER_CLANG, "clang version ", "clang version "},
};

const char *compiler_kind_name(CompilerKind kind) {
  static const char *const NAMES[] = {
      [COMPILER_CLANG] = "clang", [COMPILER_LDC] = "ldc", [COMPILER_RUSTC] = "rustc"};
  return NAMES[kind];
}

static bool read_version(Str printed, CompilerKind *kind, uint64_t *major) {
  for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++) {
    Str rest = printed;
    str_take_until(&rest, SIGNATURES[i].before_major);
    *kind = SIGNATURES[i].kind;
    if (str_contains(printed, SIGNATURES[i].mark))
      return str_to_number(str_take_until(&rest, "."), UINT16_MAX, major);
  }
  return false;
}

Words compiler_command(Arena *arena, const char *program) {
  Words command = {0};
  wordexp_t split;
  if (!process_find_program(arena, program) && wordexp(program, &split, WRDE_NOCMD) == 0) {
    for (size_t i = 0; i < split.we_wordc; i++)
      words_add(arena, &command, "%s", split.we_wordv[i]);
    wordfree(&split);
  }
  if (!command.count)
    vec_push(arena, &command, program);
  return command;
}

bool compiler_exists(Arena *arena, const char *program) {
  return process_find_program(arena, compiler_command(arena, program).items[0]);
}

static const char *advice_for(Arena *arena, uint64_t major) {
  if (major > AFDO_NEWEST_LLVM)
    return arena_printf(arena, "this version of afdo supports none after %d", AFDO_NEWEST_LLVM);
  if (major < AFDO_OLDEST_LLVM)
    return arena_printf(arena, "it supports none before %d", AFDO_OLDEST_LLVM);
  return arena_printf(arena, "install llvm-%u-dev or the like, and build afdo again",
                      (unsigned)major);
}

bool compiler_identify(Arena *arena, const char *program, Compiler *compiler, Error *error) {
  Words command = compiler_command(arena, program);
  vec_push(arena, &command, "--version");
  Str printed;
  int status;
  if (!process_capture(arena, &command, &printed, &status, error))
    return false;
  vec_push(arena, &command, "--verbose");
  if (str_starts_with(printed, "rustc") &&
      !process_capture(arena, &command, &printed, &status, error))
    return false;
  uint64_t major;
  if (!read_version(printed, &compiler->kind, &major))
    return fail(error, "%s is not clang, LDC or rustc: its version is '%.*s'", program,
                (int)strcspn(printed.data, "\n"), printed.data);
  compiler->program = program;
  compiler->llvm = installation_find_llvm((unsigned)major);
  return compiler->llvm ||
         fail(error, "%s has LLVM %u, and afdo was built for LLVM %s; %s", program, (unsigned)major,
              installation_versions(arena), advice_for(arena, major));
}

const char *compiler_find_clang(Arena *arena, const Llvm *llvm) {
  const char *found = process_find_program(arena, arena_printf(arena, "clang-%u", llvm->major));
  if (!found)
    found = process_find_program(arena, arena_printf(arena, "%s/clang", llvm->tools));
  Compiler plain;
  Error ignored;
  if (!found && compiler_identify(arena, "clang", &plain, &ignored) && plain.llvm == llvm)
    found = process_find_program(arena, "clang");
  return found;
}

bool compiler_choose(Arena *arena, const char *name, const Llvm *llvm, Compiler *compiler,
                     Error *error) {
  CompilerKind kind = COMPILER_CLANG;
  while (kind <= COMPILER_RUSTC && strcmp(name, compiler_kind_name(kind)) != 0)
    kind++;
  if (kind > COMPILER_RUSTC) {
    bool known = compiler_identify(arena, name, compiler, error);
    return known &&
           (!llvm || llvm == compiler->llvm ||
            fail(error, "%s has LLVM %u, not %u", name, compiler->llvm->major, llvm->major));
  }
  *compiler = (Compiler){kind, name, llvm};
  if (llvm || compiler_identify(arena, kind == COMPILER_LDC ? "ldc2" : name, compiler, error))
    return true;
  *compiler = (Compiler){kind, name, installation_llvm(0)};
  /* Distributions keep each newer clang under a name of its own. */
  for (unsigned i = 0; kind == COMPILER_CLANG && (llvm = installation_llvm(i)); i++) {
    const char *clang = compiler_find_clang(arena, llvm);
    if (clang) {
      fprintf(stderr, "afdo: note: %s; these flags are for %s\n", error->message, clang);
      *compiler = (Compiler){kind, clang, llvm};
      return true;
    }
  }
  if (process_find_program(arena, kind == COMPILER_LDC ? "ldc2" : name))
    return false;
  /* That of the LDC which afdo is tested with. */
  if (kind == COMPILER_LDC && installation_find_llvm(19))
    compiler->llvm = installation_find_llvm(19);
  fprintf(stderr, "afdo: note: %s; these flags are for one that has LLVM %u\n", error->message,
          compiler->llvm->major);
  return true;
}
