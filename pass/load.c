/* The afdo-load pass. It reads this module's part of the profile, then visits each function,
 * callers first: it gathers the function's contexts, inlines and promotes its calls, and writes its
 * counts.
 *
 * Under LTO it runs twice: before the link, and again on what has been imported or merged. */
#include "pass/forced_calls.h"
#include "pass/instrument/pruning.h"
#include "pass/instrument/units.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/locations.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/layout/fs_profile.h"
#include "pass/lto/bitcode_matches.h"
#include "pass/lto/imports.h"
#include "pass/match/inline_stack.h"
#include "pass/match/module_index.h"
#include "pass/match/remapping.h"
#include "pass/match/staleness.h"
#include "pass/pipeline.h"
#include "pass/report/remarks.h"
#include "pass/samples.h"
#include "pass/session/bitcode_options.h"
#include "pass/session/session.h"
#include "pass/transform/counts.h"
#include "pass/transform/frame_budget.h"
#include "pass/transform/inline.h"
#include "pass/warnings.h"
#include "profile/stale/coroutines.h"
#include "profile/stale/recovery.h"

/* Where the back end would fail on them, they cannot wait for a link that may lack the plugin. */
static bool loses_probes_now(const PassRun *run, const Options *options) {
  return descriptors_exist(run->module) && options->values[OPTION_PROBES].number != PROBES_ALL &&
         !pruning_target_keeps_probes(run->module);
}

static InlinePolicy choose_policy(const Loader *loader, const Options *options) {
  const OptionValue *values = options->values;
  InlinePolicy policy = {
      .hot_count = summary_hot_count(&loader->profile.summary),
      .growth_limit = (uint64_t)values[OPTION_GROWTH_LIMIT].number,
      .limit_min = (uint64_t)values[OPTION_LIMIT_MIN].number,
      .limit_max = (uint64_t)values[OPTION_LIMIT_MAX].number,
      .hot_threshold = (int)values[OPTION_HOT_THRESHOLD].number,
      .cold_threshold = (int)values[OPTION_COLD_THRESHOLD].number,
      .may_import = loader->run->pipeline->phase == PHASE_THIN_PRELINK &&
                    !loses_probes_now(loader->run, options),
  };
  /* All that a nested line-based profile knows of contexts is what was inlined. */
  ProfileKind kind = loader->profile.kind;
  bool is_classic = !kind.probes && kind.layout == LAYOUT_NESTED && !kind.preinlined;
  if (values[OPTION_INLINER].text ? values[OPTION_INLINER].number == INLINER_REPLAY : is_classic)
    policy.follows = EXPECT_REPLAYED;
  else if (loader->inlines && kind.preinlined)
    policy.follows = EXPECT_PREINLINED;
  policy.replays_by_total = policy.follows == EXPECT_REPLAYED && !kind.probes;

  if (policy.follows == EXPECT_NOTHING && !values[OPTION_HOT_THRESHOLD].text)
    policy.full_price_count = policy_full_price_count(&loader->profile.summary);

  /* A pre-inliner has had a budget of its own, so only the user's limits apply to its decisions. */
  if (policy.follows == EXPECT_PREINLINED && !values[OPTION_GROWTH_LIMIT].text)
    policy.growth_limit = UINT32_MAX;
  if (policy.follows == EXPECT_PREINLINED && !values[OPTION_LIMIT_MAX].text)
    policy.limit_max = UINT32_MAX;
  return policy;
}

/* Without LTO a function grows only once, and the default cap is then too tight for a small
 * wrapper: holding LLVM to it cost nlohmann/json 4%. */
static bool cap_binds_llvm(const PassRun *run, const Options *options) {
  const OptionValue *values = options->values;
  return phase_is_link(run->pipeline->phase) || values[OPTION_GROWTH_LIMIT].text ||
         values[OPTION_LIMIT_MIN].text || values[OPTION_LIMIT_MAX].text;
}

/* A growth limit that the user has set covers the compile and the link together. The default was
 * tuned with a fresh cap at the link, which leaves a small wrapper room for what it imports. */
static InlinePolicy policy_for_function(Visit *visit, uint64_t size) {
  const Loader *loader = visit->loader;
  InlinePolicy policy = loader->policy;
  uint64_t first_size;
  if (!prof_first_size(&visit->arena, visit->function, &first_size)) {
    if (phase_is_prelink(loader->run->pipeline->phase))
      prof_set_first_size(visit->function, size);
  } else if (loader->grows_once) {
    policy.limit_max = policy_cap(&policy, first_size);
  }
  return policy;
}

static void inline_calls(Visit *visit, FunctionOutcome *outcome) {
  FOR_EACH_IN_FUNCTION (instruction, visit->function)
    outcome->size_before += ir_instruction_size(instruction);
  InlinePolicy policy = policy_for_function(visit, outcome->size_before);
  InlineHost host = inline_host(visit);
  InlineJob job = {.policy = &policy,
                   .host = &host,
                   .contexts = &visit->loader->contexts,
                   .function = visit->guid,
                   .size = outcome->size_before,
                   .bisect_limit = visit->loader->bisect_limit};
  inline_function(&visit->arena, &job, inline_stack_call_sites(visit));
  forced_calls_protect(visit);
  visit->loader->bisect_limit = job.bisect_limit;
  outcome->size_after = job.size;
  outcome->cap = job.cap;
  imports_want(visit->loader->run->module, &job.imports);
}

static void apply_profile(Visit *visit, FunctionOutcome *outcome) {
  if (visit->loader->inlines)
    inline_calls(visit, outcome);
  Annotation annotation = annotate_function(visit);
  /* With no sampled block the entry count is unknown, and zero would call the function cold. */
  if (!annotation.sampled_block_count)
    return;
  prof_set_entry_count(&visit->arena, visit->function, annotation.entry_count);
  remark_annotated(visit->function, annotation);
  outcome->annotated = true;
  outcome->entry_count = annotation.entry_count;
}

static bool is_mentioned(const Visit *visit) {
  const Selected *selected = selection_find(&visit->loader->selection, visit->guid);
  return selected && selected->mentioned;
}

/* Having no samples may only mean that a function is new. */
static bool is_known_cold(const Visit *visit) {
  const Loader *loader = visit->loader;
  const Selected *selected = selection_find(&loader->selection, visit->guid);
  return !loader->profile.kind.partial && !loader->already_annotated && selected &&
         !selected->mentioned && !ir_has_attribute(visit->function, "hot") &&
         (selected->in_binary || ir_has_attribute(visit->function, "profile-sample-accurate"));
}

static FunctionOutcome report_staleness(const Visit *visit) {
  const Loader *loader = visit->loader;
  FunctionOutcome outcome = {.function = visit->function,
                             .guid = visit->guid,
                             .rename = edits_find_rename(&loader->edits, visit->guid),
                             .match = edits_find_match(&loader->edits, visit->guid),
                             .samples = sample_fates(loader, visit->function, visit->guid)};
  uint64_t checksum;
  outcome.stale = !samples_are_disowned(visit->function) &&
                  contexts_stale_checksum(&loader->contexts, visit->guid, &checksum);
  if (outcome.stale)
    remark_stale(visit->function, checksum, visit->base != NULL);
  if (!loader->already_annotated)
    remark_edits(visit->function, outcome.rename, outcome.match);
  return outcome;
}

static void visit_function(Loader *loader, LLVMValueRef function, bool is_recursive) {
  Visit visit = {
      .loader = loader, .function = function, .guid = module_index_function_guid(loader, function)};
  visit.base = contexts_visit(&loader->contexts, visit.guid);
  FunctionOutcome outcome = report_staleness(&visit);
  frame_budget_open(&visit, is_recursive);
  if (visit.base) {
    apply_profile(&visit, &outcome);
  } else if (loader->already_annotated && loader->inlines) {
    inline_calls(&visit, &outcome);
    annotate_indirect_calls(&visit);
  } else if (is_known_cold(&visit)) {
    prof_set_entry_count(&visit.arena, function, 0);
    /* The verifier allows neither beside it. */
    if (!ir_has_attribute(function, "optnone") && !ir_has_attribute(function, "optdebug"))
      ir_set_attribute(function, "optsize", true);
    outcome.annotated = true;
  }
  frame_budget_close(&visit);
  if (loader->policy.may_import && is_mentioned(&visit))
    imports_offer(&visit.arena, function, visit.guid);
  if (loader->record && (visit.base || outcome.stale || outcome.match || outcome.samples.applied ||
                         outcome.samples.recovered || outcome.annotated || visit.stand_ins.count))
    record_function(loader->record, &outcome);
  arena_free(&visit.arena);
}

static bool check_fit(const Loader *loader, const char *path, Error *error) {
  LLVMModuleRef module = loader->run->module;
  if (prof_summary_kind(module) == SUMMARY_INSTRUMENTATION)
    return fail(error, "%s: %.*s already has an instrumentation profile; use one or the other",
                path, STR_ARG(ir_source_file(module)));
  if (loader->run->parameters && loader->profile.kind.probes && !descriptors_exist(module))
    return fail(error, "%s: %.*s has no probes; run afdo-probes before afdo-load", path,
                STR_ARG(ir_source_file(module)));
  return true;
}

static bool read_profile(Loader *loader, const ProfileChoice *choice, Error *error) {
  const OptionValue *values = choice->options.values;
  const char *remapping = loader->already_annotated ? NULL : values[OPTION_REMAPPING_FILE].text;
  module_index_list_functions(loader);
  loader->edits.arena = &loader->arena;
  bitcode_matches_read(loader);
  if (remapping && !remapping_apply(loader, choice, remapping, error))
    return false;
  if (loader->dumps.folder) { /* a failure comes again below */
    Profile selected = {0};
    if (profile_parse(&selected, choice->path, &choice->file, &loader->selection, error))
      dumps_write_profile(&loader->dumps, "1-selected.txt", &selected);
    profile_free(&selected);
  }
  Arena scratch = {0};
  UnitSource source = units_source(loader->run->module);
  Recovery recovery = {.path = choice->path,
                       .file = &choice->file,
                       .selection = &loader->selection,
                       .edits = &loader->edits,
                       .source = {source.name, source.folder_and_name}};
  if (!loader->already_annotated && values[OPTION_STALE].number == STALE_MATCH)
    recovery.bodies = describe_bodies(&scratch, loader);
  bool read = recover_profile(&recovery, &loader->profile, error);
  arena_free(&scratch);
  if (recovery.is_foreign)
    samples_disown(loader);
  coroutine_join_parts(&loader->profile);
  if (read)
    dumps_write_profile(&loader->dumps, "2-matched.txt", &loader->profile);
  return read;
}

static void visit_module(Loader *loader, const Options *options) {
  const PassRun *run = loader->run;
  if (prof_summary_kind(run->module) == SUMMARY_NONE)
    prof_add_summary(&loader->arena, run->module, &loader->profile.summary,
                     loader->profile.kind.partial);
  shim_refresh_summary(run->analyses, run->module);
  CallOrder order = module_index_order_calls(loader);
  warn_of_misfit(loader, options);
  dumps_write_module(&loader->dumps, "3-before.ll");
  for (uint32_t i = 0; i < loader->definitions.count; i++)
    visit_function(loader, loader->definitions.items[order.functions[i]],
                   order.is_recursive[order.functions[i]]);
  dumps_write_profile(&loader->dumps, "4-contexts.txt", &loader->profile);
  dumps_write_counts(&loader->dumps, "5-counts.txt");
  dumps_write_module(&loader->dumps, "6-after.ll");
}

static bool load(Loader *loader, const ProfileChoice *choice, Error *error) {
  const PassRun *run = loader->run;
  const Options *options = &choice->options;
  const char *report_dir = options->values[OPTION_REPORT_DIR].text;
  loader->already_annotated = choice->already_annotated;
  loader->dumps =
      (Dumps){run, options->values[OPTION_DUMP_DIR].text, .counts.arena = &loader->arena};
  if (!read_profile(loader, choice, error) || !check_fit(loader, choice->path, error))
    return false;
  /* A link may mix in bitcode that was compiled without the plugin. */
  ProfileKind kind = loader->profile.kind;
  if (kind.probes && !descriptors_exist(run->module)) {
    warn_of_misfit(loader, options);
    return true;
  }

  loader->has_same_discriminators =
      !kind.probes && !kind.from_gcc && locations_have_discriminators(run->module);
  loader->inlines =
      run->pipeline->optimizing && options->values[OPTION_INLINER].number != INLINER_NONE;
  loader->link_will_reload = phase_is_prelink(run->pipeline->phase) && !run->pipeline->fat &&
                             !loses_probes_now(run, options);
  loader->keeps_probes = kind.probes && options->values[OPTION_PROBES].number != PROBES_NONE &&
                         !loses_probes_now(run, options);
  loader->policy = choose_policy(loader, options);
  loader->bisect_limit = (uint64_t)options->values[OPTION_STOP_AFTER].number;
  loader->frame_limit = (uint64_t)options->values[OPTION_FRAME_LIMIT].number;
  loader->cap_binds_llvm = cap_binds_llvm(run, options);
  loader->grows_once = options->values[OPTION_GROWTH_LIMIT].text != NULL;
  loader->contexts = (Contexts){.profile = &loader->profile, .expectation = loader->policy.follows};
  if (report_dir)
    loader->record =
        record_start(&loader->arena, run,
                     (RecordHeader){choice, &loader->profile, &loader->policy, loader->inlines});
  visit_module(loader, options);
  fs_profile_share(loader, choice);
  if (phase_is_prelink(run->pipeline->phase)) {
    bitcode_options_store(&loader->arena, run->module, options, choice->file.bytes);
    bitcode_matches_store(loader);
  }
  pipeline_hold_back(run, loader->policy.hot_count);
  if (loader->dumps.failed)
    return fail(error, "%s", loader->dumps.error.message);
  return !report_dir || record_write(loader->record, report_dir, error);
}

/* With a profile, probes must last until the build's final load. Without, the compile decides.
 * Named by the user, the pass removes none unasked. */
static bool prune(const PassRun *run, const ProfileChoice *choice) {
  const OptionValue *kept = &choice->options.values[OPTION_PROBES];
  if (!descriptors_exist(run->module) || (run->parameters && !kept->text))
    return false;
  if (loses_probes_now(run, &choice->options)) {
    prune_module(run->module, PROBES_NONE);
    return true;
  }
  bool is_time = choice->path ? !run->pipeline->holding_back : !phase_is_link(run->pipeline->phase);
  if (is_time || run->pipeline->holding_back)
    pruning_announce(run->module, (KeptProbes)kept->number);
  if (is_time)
    prune_module(run->module, (KeptProbes)kept->number);
  return is_time;
}

bool load_profile(const PassRun *run) {
  Loader loader = {.run = run};
  ProfileChoice choice;
  Error error;
  bool changed = false;
  if (choose_profile(&loader.arena, run, &choice, &error) &&
      (!choice.path || load(&loader, &choice, &error)))
    changed = prune(run, &choice) || choice.path;
  else
    pipeline_fail(run, error.message);
  file_close(&choice.file);
  profile_free(&loader.profile);
  arena_free(&loader.arena);
  return changed;
}
