#include "tools/toolchain/load_trial.h"

#include "support/file.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Trial {
  Arena *arena;
  const char *plugin;
  const char *host; /* for messages */
  Words command;
  Str printed;
} Trial;

#define ADD(...) words_add(trial->arena, &trial->command, __VA_ARGS__)

/* Empty if there is none. */
static Str first_line_with(Str text, const char *part) {
  while (text.length) {
    Str line = str_take_until(&text, "\n");
    if (str_contains(line, part))
      return line;
  }
  return str_from("");
}

static LoadVerdict run(Trial *trial, Error *error) {
  int status;
  if (!process_capture(trial->arena, &trial->command, &trial->printed, &status, error)) {
    error_prefix(error, "%s cannot load the plugin", trial->host);
    return LOAD_FAILS;
  }
  /* lld goes on without a library that it cannot open. */
  if (!status && !str_contains(trial->printed, "-load request ignored"))
    return LOAD_WORKS;
  Str cause = first_line_with(trial->printed, trial->plugin);
  if (cause.length) {
    str_take_prefix(&cause, "error: afdo: ");
    error_set(error, "%s cannot load the plugin: %.*s", trial->host, STR_ARG(cause));
    return LOAD_FAILS;
  }
  cause = first_line_with(trial->printed, "rror");
  if (!cause.length)
    cause = str_from(arena_printf(trial->arena, "it exits with %d", status));
  error_set(error, "cannot try the plugin in %s: %.*s", trial->host, STR_ARG(cause));
  return LOAD_UNTRIED;
}

static void add_program(Trial *trial, const char *program) {
  Words words = compiler_command(trial->arena, program);
  for (uint32_t i = 0; i < words.count; i++)
    ADD("%s", words.items[i]);
}

static LoadVerdict try_clang(Trial *trial, const char *clang, Error *error) {
  add_program(trial, clang);
  ADD("-Qunused-arguments");
  ADD("-w");
  ADD("-fplugin=%s", trial->plugin);
  ADD("-fsyntax-only");
  ADD("-xc");
  ADD("/dev/null");
  return run(trial, error);
}

/* In the script, "$@" is the rest of the command. */
static void add_shell(Trial *trial, const char *script) {
  ADD("/bin/sh");
  ADD("-c");
  ADD("%s", script);
  ADD("sh");
}

/* LDC takes an empty source only on its standard input. */
static LoadVerdict try_ldc(Trial *trial, const char *ldc, Error *error) {
  add_shell(trial, "exec \"$@\" < /dev/null");
  add_program(trial, ldc);
  ADD("--plugin=%s", trial->plugin);
  ADD("-o-");
  ADD("-");
  return run(trial, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

/* rustc loads a plugin only to make code, and leaves its scratch files behind if it is stopped. */
static LoadVerdict try_rustc(Trial *trial, const char *rustc, Error *error) {
  char *folder = file_temporary_pattern(trial->arena);
  if (!mkdtemp(folder)) {
    fail_errno(error, folder, "create");
    error_prefix(error, "cannot try the plugin in %s", trial->host);
    return LOAD_UNTRIED;
  }
  add_shell(trial, "RUSTC_BOOTSTRAP=1 exec \"$@\"");
  add_program(trial, rustc);
  ADD("-Zllvm-plugins=%s", trial->plugin);
  ADD("-Cno-prepopulate-passes");
  ADD("--crate-type=lib");
  ADD("--emit=llvm-ir");
  ADD("--out-dir=%s", folder);
  ADD("/dev/null");
  LoadVerdict verdict = run(trial, error);
  enum { OPEN_FOLDERS = 4 };
  nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  return verdict;
}

/* clang chooses the linker, as it will in the build. */
static LoadVerdict try_lld(Trial *trial, const char *clang, Error *error) {
  trial->host = arena_printf(trial->arena, "the lld of %s", clang);
  trial->command = (Words){0};
  add_program(trial, clang);
  ADD("-Qunused-arguments");
  ADD("-fuse-ld=lld");
  ADD("-Xlinker");
  ADD("-mllvm=-load=%s", trial->plugin);
  ADD("-Wl,--version");
  LoadVerdict verdict = run(trial, error);
  if (verdict == LOAD_WORKS && !str_contains(trial->printed, "LLD ")) {
    error_set(error, "%s links with another linker than lld", clang);
    return LOAD_UNTRIED;
  }
  return verdict;
}

LoadVerdict load_trial(Arena *arena, const Compiler *compiler, const char *plugin,
                       bool links_bitcode, Error *error) {
  static LoadVerdict (*const TRIALS[])(Trial *, const char *, Error *) = {
      [COMPILER_CLANG] = try_clang, [COMPILER_LDC] = try_ldc, [COMPILER_RUSTC] = try_rustc};
  Trial trial = {.arena = arena, .plugin = plugin, .host = compiler->program};
  LoadVerdict verdict = TRIALS[compiler->kind](&trial, compiler->program, error);
  /* rustc does its LTO itself. */
  if (verdict != LOAD_WORKS || !links_bitcode || compiler->kind == COMPILER_RUSTC)
    return verdict;
  const char *clang = compiler->kind == COMPILER_CLANG ? compiler->program
                                                       : compiler_find_clang(arena, compiler->llvm);
  verdict = clang ? try_lld(&trial, clang, error) : LOAD_WORKS;
  if (verdict != LOAD_WORKS)
    error_prefix(error, "LTO needs lld %u", compiler->llvm->major);
  return verdict;
}
