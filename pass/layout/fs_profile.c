#include "pass/layout/fs_profile.h"

#include "pass/warnings.h"
#include "profile/formats/flow_sensitive.h"

static const char FILE_OPTION[] = "fs-profile-file";

static const char *obstacle(const Loader *loader, const ProfileChoice *choice) {
  const char *fault = flow_sensitive_obstacle(&loader->profile, &choice->file);
  /* The option is the process's, and other threads are generating code by now. */
  if (!fault && loader->run->pipeline->phase == PHASE_THIN_BACKEND)
    return "the link must name it, as 'afdo flags --flow-sensitive --profile' does";
  return fault;
}

void fs_profile_share(Loader *loader, const ProfileChoice *choice) {
  if (!loader->profile.kind.flow_sensitive || !shim_has_flow_sensitive_discriminators() ||
      loader->run->pipeline->phase == PHASE_THIN_PRELINK || shim_llvm_option_is_set(FILE_OPTION))
    return;
  const char *fault = obstacle(loader, choice);
  if (!fault)
    shim_set_llvm_option(FILE_OPTION, choice->path);
  else if (loader->profile.roots.count)
    warn(loader->run, &choice->options,
         arena_printf(&loader->arena, "%s: the back end's loaders cannot use this profile: %s",
                      choice->path, fault));
}
