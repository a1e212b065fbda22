/* The compiler wrappers: afdo-clang, afdo-clang++, afdo-ldc2 and `afdo-wrap COMMAND...`.
 *
 * Each runs a compiler with the flags of `afdo flags`, where the step is one that they are for, and
 * otherwise as it was asked. docs/reference/wrappers.md has the rules. */
#ifndef AFDO_TOOLS_WRAPPER_WRAPPER_H
#define AFDO_TOOLS_WRAPPER_WRAPPER_H

#include "tools/wrapper/intercept/intercept.h"

#define DEFAULT_PROFILE "default.afdo"

/* The user's two variables. */
#define MODE_VARIABLE "AFDO"
#define PROFILE_VARIABLE "AFDO_PROFILE"

/* What `afdo optimize` sets, beside those of intercept.h. The plugin reads the last. */
#define JOURNAL_VARIABLE "_AFDO_JOURNAL"
#define ROOT_VARIABLE "_AFDO_ROOT"
#define RECORDS_VARIABLE "_AFDO_RECORDS"

typedef enum WrapperMode { MODE_ON, MODE_NO_LTO, MODE_RECORD, MODE_OFF, MODE_COUNT } WrapperMode;

/* As a value of MODE_VARIABLE. */
const char *wrapper_mode_name(WrapperMode mode);

/* Whether the tool was started under a wrapper's name. */
bool wrapper_is_named(const char *program);

/* Mostly becomes the compiler. Otherwise returns the exit status. */
int wrapper_main(int argc, char **argv);

#endif
