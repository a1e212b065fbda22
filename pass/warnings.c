#include "pass/warnings.h"

#include "pass/ir/descriptors.h"
#include "pass/match/inline_stack.h"
#include "pass/pipeline.h"
#include "pass/samples.h"

void warn(const PassRun *run, const Options *options, const char *message) {
  if (options->values[OPTION_WARNINGS].number == WARNINGS_ON)
    shim_warning(run->module, message);
  else if (options->values[OPTION_WARNINGS].number == WARNINGS_ERROR)
    pipeline_fail(run, message);
}

static bool has_subprograms(const Loader *loader) {
  for (uint32_t i = 0; i < loader->definitions.count; i++)
    if (LLVMGetSubprogram(loader->definitions.items[i]))
      return true;
  return false;
}

static const char *wrong_kind(const Loader *loader) {
  bool has_probes = descriptors_exist(loader->run->module);
  if (loader->profile.kind.probes && !has_probes)
    return "was compiled without the plugin, so it has no probes and its profile is not used; give "
           "the plugin to the compile too";
  if (!has_subprograms(loader))
    return "has no debug information, so its calls cannot be matched to the profile; add "
           "-gline-tables-only";
  if (!loader->profile.kind.probes && has_probes)
    return "was compiled for a probe-based profile, and this one is line-based, so it fits only "
           "roughly; give the profile to the compile, as a file";
  return NULL;
}

/* Lost samples matter if they would have made a function hot, and are most of what it had. */
static const char *lost_functions(Loader *loader) {
  uint32_t count = 0;
  uint64_t most = 0;
  double lost = 0;
  Str worst = {0};
  for (uint32_t i = 0; i < loader->definitions.count; i++) {
    LLVMValueRef function = loader->definitions.items[i];
    Guid guid = module_index_function_guid(loader, function);
    SampleFates fates = sample_fates(loader, function, guid);
    const Match *match = edits_find_match(&loader->edits, guid);
    if (fates.lost < loader->policy.hot_count ||
        fates.lost / 2 <= fates.applied / 2 + fates.recovered / 2 ||
        (match && match_is_small_edit(match)))
      continue;
    count++;
    lost += (double)fates.lost;
    worst = fates.lost > most ? ir_profile_name(function) : worst;
    most = fates.lost > most ? fates.lost : most;
  }
  if (!count)
    return NULL;
  const char *others = count > 1 ? arena_printf(&loader->arena, " and %u more", count - 1) : "";
  double total = (double)loader->profile.summary.total_count;
  return arena_printf(
      &loader->arena,
      "has hot code that has changed too much for its profile: '%.*s'%s, with %.3g%% "
      "of all samples; record the profile again",
      STR_ARG(worst), others, lost < total ? 100 * lost / total : 100);
}

void warn_of_misfit(Loader *loader, const Options *options) {
  if (loader->already_annotated || !loader->profile.roots.count)
    return;
  const char *fault = wrong_kind(loader);
  fault = fault ? fault : lost_functions(loader);
  if (fault)
    warn(loader->run, options,
         arena_printf(&loader->arena, "%.*s %s", STR_ARG(ir_source_file(loader->run->module)),
                      fault));
}
