/* afdo-intercept.so, which `afdo optimize` preloads into a build, and what it shares with the tool.
 *
 * A configured build names its compiler by a full path, and has no wish to compile again. The
 * library mends both without changing a file: exec.c starts the wrapper in place of each compiler,
 * and file_times.c shows the build tool that what was compiled earlier is out of date.
 *
 * The variables' names do not start with AFDO_, as the plugin takes those for its options. */
#ifndef AFDO_TOOLS_WRAPPER_INTERCEPT_INTERCEPT_H
#define AFDO_TOOLS_WRAPPER_INTERCEPT_INTERCEPT_H

#include <stdbool.h>
#include <string.h>

/* The path of WRAPPER_NAME. Without it in its environment, a command is left alone. */
#define WRAPPER_VARIABLE "_AFDO_WRAPPER"
/* The whole second in which this build began. */
#define SINCE_VARIABLE "_AFDO_SINCE"
/* The path of afdo-clang, which becomes CC for a step that configures. May be unset. */
#define CC_VARIABLE "_AFDO_CC"

#define WRAPPER_NAME "afdo-wrap"

typedef enum ToolKind {
  TOOL_OTHER,
  TOOL_CACHE,
  TOOL_GCC, /* or cc, which may be any compiler */
  TOOL_CLANG,
  TOOL_OUR_CLANG,
  TOOL_RUSTC,
  TOOL_LDC,
  TOOL_OUR_LDC,
} ToolKind;

/* How the names of GCC start for this processor, and what a linker calls it. */
#if defined(__aarch64__)
#define NATIVE_PREFIX "aarch64-linux-gnu-"
#define NATIVE_EMULATION "aarch64linux"
#else
#define NATIVE_PREFIX "x86_64-linux-gnu-"
#define NATIVE_EMULATION "elf_x86_64"
#endif

static inline const char *tool_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* By its name alone, which may end in a version. A cross compiler is TOOL_OTHER. */
static inline ToolKind tool_kind(const char *path) {
  static const struct {
    const char *name;
    ToolKind kind;
  } TOOLS[] = {
      {"ccache", TOOL_CACHE},
      {"sccache", TOOL_CACHE},
      {"cc", TOOL_GCC},
      {"c++", TOOL_GCC},
      {"gcc", TOOL_GCC},
      {"g++", TOOL_GCC},
      {NATIVE_PREFIX "gcc", TOOL_GCC},
      {NATIVE_PREFIX "g++", TOOL_GCC},
      {"clang", TOOL_CLANG},
      {"clang++", TOOL_CLANG},
      {"afdo-clang", TOOL_OUR_CLANG},
      {"afdo-clang++", TOOL_OUR_CLANG},
      {"rustc", TOOL_RUSTC},
      {"ldc2", TOOL_LDC},
      {"afdo-ldc2", TOOL_OUR_LDC},
  };
  const char *name = tool_name(path);
  for (size_t i = 0; i < sizeof TOOLS / sizeof *TOOLS; i++) {
    size_t length = strlen(TOOLS[i].name);
    if (strncmp(name, TOOLS[i].name, length) != 0)
      continue;
    const char *rest = name + length;
    if (!*rest || (*rest == '-' && strspn(rest + 1, "0123456789.") == strlen(rest + 1)))
      return TOOLS[i].kind;
  }
  return TOOL_OTHER;
}

#endif
