/* The compilers that can load the plugin, and the LLVM in each. */
#ifndef AFDO_TOOLS_TOOLCHAIN_COMPILER_H
#define AFDO_TOOLS_TOOLCHAIN_COMPILER_H

#include "tools/toolchain/installation.h"
#include "tools/toolchain/process.h"

typedef enum CompilerKind { COMPILER_CLANG, COMPILER_LDC, COMPILER_RUSTC } CompilerKind;

typedef struct Compiler {
  CompilerKind kind;
  const char *program; /* as the user named it: see compiler_command() */
  const Llvm *llvm;
} Compiler;

/* "clang", "ldc" or "rustc". */
const char *compiler_kind_name(CompilerKind kind);

/* The words that run a compiler. Unless it names a program, the text is split as a shell would
 * split $CC, so it can be "ccache clang". There is always a first word. */
Words compiler_command(Arena *arena, const char *program);

/* Whether the first of those words is a program. */
bool compiler_exists(Arena *arena, const char *program);

/* Asks a program what it is. Fails unless it is a compiler for which there is a plugin. */
bool compiler_identify(Arena *arena, const char *program, Compiler *compiler, Error *error);

/* The clang of this LLVM, or NULL. */
const char *compiler_find_clang(Arena *arena, const Llvm *llvm);

/* The compiler that a user means. A kind's name stands for the usual program, or failing that, with
 * a note on standard error, for any compiler of the kind. With `llvm`, such a name is not run. */
bool compiler_choose(Arena *arena, const char *name, const Llvm *llvm, Compiler *compiler,
                     Error *error);

#endif
