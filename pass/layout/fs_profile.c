#include "pass/layout/fs_profile.h"

#include "pass/shim/host_patches/table.h"
#include "profile/formats/flow_sensitive.h"

static const char *obstacle(const Session *session, const Profile *profile) {
  const char *fault = flow_sensitive_obstacle(profile, &session->file);
  /* The option is the process's, and other threads are generating code by now. */
  if (!fault && session->phase == PHASE_THIN_BACKEND)
    return "the link must name it, as 'afdo flags --flow-sensitive --profile' does";
  return fault;
}

void fs_profile_share(Session *session, const Profile *profile) {
  if (!profile->kind.flow_sensitive || !shim_has_flow_sensitive_discriminators() ||
      session->phase == PHASE_THIN_PRELINK || shim_option_is_set(host_name(LLVM_FS_PROFILE)))
    return;
  const char *fault = obstacle(session, profile);
  if (!fault)
    shim_set_option(host_name(LLVM_FS_PROFILE), session->path);
  else if (profile->roots.count)
    session_warn(session, arena_printf(&session->arena,
                                       "%s: the back end's loaders cannot use this profile: %s",
                                       session->path, fault));
}
