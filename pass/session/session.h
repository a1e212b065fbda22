/* What our passes share for one module: its options, its profile's bytes, and how to complain.
 *
 * The options are read once, and the profile is opened once. At a link, both are the compile's. */
#ifndef AFDO_PASS_SESSION_SESSION_H
#define AFDO_PASS_SESSION_SESSION_H

#include "pass/plugin.h"
#include "pass/session/options.h"
#include "profile/formats/formats.h"

typedef struct Session {
  Arena arena;
  LLVMModuleRef module;
  Phase phase;
  Options options;      /* zeroed if they are wrong */
  const char *path;     /* of the profile; NULL if there is none to apply */
  InputFile file;       /* after session_open_profile() */
  bool expects_profile; /* the options or the bitcode name one, be it right or wrong */
  bool has_own_summary; /* any profile summary of the module did not just come with an import */
  bool is_open, failed;
  Error error; /* the first fault in the options or the profile, which is for afdo-load to report */
} Session;

/* The first call for a module makes it. It lasts as long as the pipeline, which then closes it. */
Session *session_of(const PassRun *run);
void session_close(Pipeline *pipeline);

/* Returns false if the session has failed. There may be no profile, and so nothing to open. */
bool session_open_profile(Session *session);

/* For the passes before afdo-load: reads what is selected. Returns false, and reports nothing, if
 * there is no profile or it has a fault. The caller frees it. */
bool session_peek(Session *session, const Selection *selection, Profile *profile);

/* Whether an earlier stage of the build has applied the profile to this module. */
bool session_is_annotated(const Session *session);

/* The option `warnings` can silence this, or make it fail the build. */
void session_warn(const Session *session, const char *message);

/* Fails the build. It may not return. */
void session_fail(LLVMModuleRef module, Phase phase, const char *message);

#endif
