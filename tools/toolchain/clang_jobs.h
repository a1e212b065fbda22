/* The commands that clang's driver would run. Asking it spares us knowing its flags, its response
 * files and its configuration files. */
#ifndef AFDO_TOOLS_TOOLCHAIN_CLANG_JOBS_H
#define AFDO_TOOLS_TOOLCHAIN_CLANG_JOBS_H

#include "tools/toolchain/process.h"

typedef struct ClangJobs {
  VEC(Words) all;
  Words diagnostics; /* the driver's own, a line each */
} ClangJobs;

/* `arguments` ends with NULL. Fails, with the driver's words, if it refuses them. */
bool clang_jobs_list(Arena *arena, const char *clang, char **arguments, ClangJobs *jobs,
                     Error *error);

/* The value of a job's last flag of this name, or NULL. A name that ends in '=' has the value
 * joined to it; any other is followed by it. */
const char *clang_job_value(const Words *job, const char *flag);

#endif
