/* One back-end job of a distributed ThinLTO build, with the plugin.
 *
 * With -fthinlto-index, clang loads no plugin. So afdo-backend imports and optimises, and then
 * clang generates the code. That way every flag about the object file keeps clang's own meaning. */
#ifndef AFDO_TOOLS_TOOLCHAIN_THIN_BACKEND_H
#define AFDO_TOOLS_TOOLCHAIN_THIN_BACKEND_H

#include "support/error.h"

#define THIN_BACKEND_INDEX_FLAG "-fthinlto-index="

typedef enum ThinBackendResult {
  THIN_BACKEND_DONE,
  THIN_BACKEND_NO_JOB,     /* the arguments are not those of such a job */
  THIN_BACKEND_JOB_FAILED, /* a program failed, and has said why */
  THIN_BACKEND_ERROR,      /* `error` says why */
} ThinBackendResult;

typedef void ThinBackendWarn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `arguments` are clang's, and end with NULL. With no `clang`, that of the bitcode's LLVM is used.
 */
ThinBackendResult thin_backend_run(const char *clang, char **arguments, ThinBackendWarn *warn,
                                   Error *error);

#endif
