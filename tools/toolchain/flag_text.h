/* Flags as text, in forms that survive shells, build tools and compiler caches. */
#ifndef AFDO_TOOLS_TOOLCHAIN_FLAG_TEXT_H
#define AFDO_TOOLS_TOOLCHAIN_FLAG_TEXT_H

#include "tools/toolchain/compile_flags.h"

/* Arguments, up to a NULL, as one command for a shell. */
const char *flag_text_quote(Arena *arena, char **arguments);

/* Words for a shell (of both steps, or of one), a configuration file for clang, or JSON. */
typedef enum FlagForm { FORM_ALL, FORM_COMPILE, FORM_LINK, FORM_CONFIG, FORM_JSON } FlagForm;

Str flag_text_make(Arena *arena, const CompileFlags *flags, const Compiler *compiler,
                   FlagForm form);

#endif
