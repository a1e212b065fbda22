/* One command of a build that a wrapper has been given, and what the wrappers of all compilers do
 * alike with it. A function that returns an int returns the exit status, unless it has become the
 * compiler. */
#ifndef AFDO_TOOLS_WRAPPER_STEP_H
#define AFDO_TOOLS_WRAPPER_STEP_H

#include "tools/toolchain/compile_flags.h"
#include "tools/wrapper/journal.h"
#include "tools/wrapper/wrapper.h"

#include <time.h>

typedef struct Step {
  Arena *arena;
  const char *cache;   /* ccache or sccache, if the command has one in front; or NULL */
  const char *program; /* the compiler, as the build names it */
  char **arguments;    /* end with NULL */
  ToolKind kind;
  WrapperMode mode;
  const char *mode_text;     /* as its variable has it; or NULL */
  const char *folder;        /* the working one */
  const char *named_profile; /* by the user's variable; or NULL */
  /* Under `afdo optimize`; otherwise NULL and 0. */
  const char *journal, *root;
  time_t since;
} Step;

bool step_has_argument(const Step *step, const char *word);

/* Tells `afdo optimize`. Without that, a note is printed and the rest is dropped. */
__attribute__((format(printf, 3, 4))) void step_tell(const Step *step, Entry kind,
                                                     const char *format, ...);

/* The same for a path, which is made absolute. */
void step_tell_path(const Step *step, Entry kind, const char *path);

/* For a step that is left alone because it has a profile's flags already. */
void step_tell_of_own_flags(const Step *step);

/* Prints the error, and returns the exit status for it. */
int step_fail(const Error *error);

/* The request for a step without LTO. Its profile is the named one, or else the nearest
 * DEFAULT_PROFILE in or above the folder of `near` (a file of the project, or NULL), or the working
 * folder.
 */
FlagRequest step_request(const Step *step, Compiler compiler, const char *near);

/* The flags for both compiling and linking. */
bool step_all_flags(const Step *step, const FlagRequest *request, Words *flags, Error *error);

/* The cache if there is one, this compiler, our flags and then the step's arguments. */
Words step_command(const Step *step, const char *compiler, const Words *flags);

int step_become(const Step *step, Words command);

/* Becomes the command that the build asked for. */
int step_pass_on(const Step *step);

/* Runs a compile. If it succeeds, adds a profile and some last lines to the file in which it has
 * listed its inputs for Make. With a NULL `depfile` it becomes the compile. */
int step_compile(const Step *step, Words command, const char *depfile, const char *profile,
                 const char *last_lines);

/* Whether a compile should list its profile so. A build that only `afdo optimize` has put the
 * wrapper into would otherwise answer a new profile by compiling without any. */
bool step_lists_profile(const Step *step);

/* The wrapper of each compiler. */
int wrap_clang(Step *step);
int wrap_rustc(Step *step);
int wrap_ldc(Step *step);

#endif
