/* The afdo-load pass. It reads this module's part of the profile, and then takes each function in
 * turn, callers first: it gathers the function's contexts, runs the transformations, and writes its
 * counts.
 *
 * Under LTO it runs twice: before the link, and again on what has been imported or merged. */
#include "pass/instrument/pruning.h"
#include "pass/instrument/units.h"
#include "pass/ir/descriptors.h"
#include "pass/ir/prof.h"
#include "pass/layout/fs_profile.h"
#include "pass/lto/bitcode_matches.h"
#include "pass/lto/imports.h"
#include "pass/lto/prelink.h"
#include "pass/match/remapping.h"
#include "pass/report/dumps.h"
#include "pass/report/host_names.h"
#include "pass/session/bitcode_options.h"
#include "pass/transform/unsampled.h"

typedef struct Loader {
  const PassRun *run;
  Session *session;
  ModuleIndex index;
  TransformSettings settings;
  FrameBudget frame_budget;
  DecisionLog log;
  Dumps dumps;
} Loader;

static bool read_profile(Loader *loader, Error *error) {
  const Session *session = loader->session;
  ModuleIndex *index = &loader->index;
  const char *remapping = session->options.values[OPTION_REMAPPING_FILE].text;
  imports_reveal_targets(index->module);
  bitcode_matches_read(index->module, &index->checksums, &index->selection, &index->edits);
  if (remapping && !index->already_annotated && !remapping_apply(index, session, remapping, error))
    return false;
  if (loader->dumps.folder) { /* a failure comes again below */
    Profile selected = {0};
    if (session_peek(loader->session, &index->selection, &selected))
      dumps_write_profile(&loader->dumps, "1-selected.txt", &selected);
    profile_free(&selected);
  }
  UnitSource source = units_source(index->module);
  if (!staleness_read_profile(index, session, (Source){source.name, source.folder_and_name}, error))
    return false;
  dumps_write_profile(&loader->dumps, "2-matched.txt", &index->profile);
  return true;
}

static bool check_fit(const Loader *loader, Error *error) {
  LLVMModuleRef module = loader->run->module;
  const char *path = loader->session->path;
  if (prof_summary_kind(module) == SUMMARY_INSTRUMENTATION)
    return fail(error, "%s: %.*s already has an instrumentation profile; use one or the other",
                path, STR_ARG(ir_source_file(module)));
  if (loader->run->parameters && loader->index.profile.kind.probes && !descriptors_exist(module))
    return fail(error, "%s: %.*s has no probes; run afdo-probes before afdo-load", path,
                STR_ARG(ir_source_file(module)));
  return true;
}

static Tunable tunable(const Session *session, OptionId id) {
  return (Tunable){session->options.values[id].number, session->options.values[id].text != NULL};
}

static TransformSettings choose_settings(const Loader *loader) {
  const Session *session = loader->session;
  const Pipeline *pipeline = loader->run->pipeline;
  const OptionValue *values = session->options.values;
  bool has_probes_to_keep = !pruning_drops_all_now(session);
  TransformSettings settings = {
      .analyses = loader->run->analyses,
      .phase = pipeline->phase,
      .optimizing = pipeline->optimizing,
      .link_will_reload = phase_is_prelink(pipeline->phase) && !pipeline->fat && has_probes_to_keep,
      .keeps_probes = loader->index.profile.kind.probes && has_probes_to_keep &&
                      values[OPTION_PROBES].number != PROBES_NONE,
      .is_neutral = values[OPTION_UNSAMPLED].number == UNSAMPLED_NEUTRAL,
      .disabled = values[OPTION_DISABLE].text,
      .enabled = values[OPTION_ENABLE].text,
  };
  PolicyRequest request = {
      .inlines = transform_is_enabled(&settings, &inline_transformation) &&
                 values[OPTION_INLINER].number != INLINER_NONE,
      .promotes = transform_is_enabled(&settings, &promote_transformation),
      .is_link = phase_is_link(pipeline->phase),
      .may_import = pipeline->phase == PHASE_THIN_PRELINK && has_probes_to_keep,
      .replays = {values[OPTION_INLINER].number == INLINER_REPLAY,
                  values[OPTION_INLINER].text != NULL},
      .growth_limit = tunable(session, OPTION_GROWTH_LIMIT),
      .limit_min = tunable(session, OPTION_LIMIT_MIN),
      .limit_max = tunable(session, OPTION_LIMIT_MAX),
      .hot_threshold = tunable(session, OPTION_HOT_THRESHOLD),
      .cold_threshold = tunable(session, OPTION_COLD_THRESHOLD),
  };
  settings.policy = policy_choose(&request, &loader->index.profile);
  return settings;
}

static void write_counts(Loader *loader, Transform *transform) {
  const FunctionCounts *counts = transform_counts(transform);
  FunctionOutcome *outcome = transform->outcome;
  dumps_add_counts(&loader->dumps, transform->function, &counts->cfg, counts->samples,
                   counts->flow);
  counts_annotate(transform->profiled, counts);
  outcome->block_count = counts->cfg.graph.node_count;
  for (uint32_t block = 0; block < outcome->block_count; block++)
    outcome->sampled_block_count += counts->samples[block].known;
  /* With no sampled block the entry count is unknown, and zero would call the function cold. */
  if (!outcome->sampled_block_count)
    return;
  outcome->annotated = true;
  outcome->entry_count = counts->flow.blocks[0];
  if (unsampled_soften(transform))
    prof_set_entry_count(transform->arena, transform->function, outcome->entry_count);
}

/* Having no samples may only mean that a function is new. */
static bool is_known_cold(const ModuleIndex *index, LLVMValueRef function,
                          const Selected *selected) {
  return !index->profile.kind.partial && !index->already_annotated && selected &&
         !selected->mentioned && !ir_has_attribute(function, ATTR_HOT) &&
         (selected->in_binary || ir_has_attribute(function, ATTR_PROFILE_SAMPLE_ACCURATE));
}

static void load_function(Loader *loader, LLVMValueRef function, bool is_recursive) {
  ModuleIndex *index = &loader->index;
  FunctionProfile profiled = inline_stack_start(index, function);
  const Selected *selected = selection_find(&index->selection, profiled.guid);
  FunctionOutcome outcome = {.function = function,
                             .guid = profiled.guid,
                             .staleness = staleness_of(index, function),
                             .has_base = profiled.base};
  Transform transform = {.settings = &loader->settings,
                         .function = function,
                         .arena = &profiled.arena,
                         .profiled = &profiled,
                         .log = &loader->log,
                         .outcome = &outcome,
                         .frame_budget = &loader->frame_budget};
  log_staleness(&outcome, index->already_annotated);
  frame_budget_open(&loader->frame_budget, function, is_recursive);
  transform_run_all(&transform);
  frame_budget_close(&loader->frame_budget, function);
  if (profiled.base)
    write_counts(loader, &transform);
  else if (index->already_annotated && loader->settings.policy.inlines)
    counts_annotate_indirect_calls(&profiled);
  else if (is_known_cold(index, function, selected))
    unsampled_set_apart(&transform);
  if (loader->settings.policy.may_import && selected && selected->mentioned)
    imports_offer(&profiled.arena, function, profiled.guid);
  if (loader->settings.policy.may_import && outcome.staleness.rename)
    imports_offer_as(&profiled.arena, function, outcome.staleness.rename->from.guid);
  outcome.has_stand_ins = profiled.stand_ins.count;
  log_outcome(&loader->log, &outcome);
  arena_free(&profiled.arena);
}

static void load_module(Loader *loader) {
  ModuleIndex *index = &loader->index;
  unsampled_prepare_module(index, &loader->settings);
  CallOrder order = module_index_order_calls(index, loader->settings.policy.follows);
  staleness_warn(index, loader->session);
  dumps_write_module(&loader->dumps, "3-before.ll");
  for (uint32_t i = 0; i < index->definitions.count; i++)
    load_function(loader, index->definitions.items[order.functions[i]],
                  order.is_recursive[order.functions[i]]);
  dumps_write_profile(&loader->dumps, "4-contexts.txt", &index->profile);
  dumps_write_counts(&loader->dumps, "5-counts.txt");
  dumps_write_module(&loader->dumps, "6-after.ll");
}

static bool apply_profile(Loader *loader, Error *error) {
  Session *session = loader->session;
  ModuleIndex *index = &loader->index;
  const OptionValue *values = session->options.values;
  const char *report_dir = options_report_dir(&session->options);
  module_index_start(index, session->module, session_is_annotated(session));
  loader->dumps = (Dumps){session, values[OPTION_DUMP_DIR].text, .counts.arena = &index->arena};
  if (!transform_check_names(&index->arena, &session->options, error) ||
      !read_profile(loader, error) || !check_fit(loader, error))
    return false;
  /* A link may mix in bitcode that was compiled without the plugin. */
  if (index->profile.kind.probes && !descriptors_exist(index->module)) {
    staleness_warn(index, session);
    return true;
  }

  host_names_warn(session);
  loader->settings = choose_settings(loader);
  loader->frame_budget.module_limit = (uint64_t)values[OPTION_FRAME_LIMIT].number;
  loader->log.bisect_limit = (uint64_t)values[OPTION_STOP_AFTER].number;
  if (report_dir)
    loader->log.record = record_start(index, session, &loader->settings.policy);
  load_module(loader);
  fs_profile_share(session, &index->profile);
  if (phase_is_prelink(session->phase)) {
    bitcode_options_store(&index->arena, index->module, &session->options, session->file.bytes);
    bitcode_matches_store(index->module, &index->edits);
  }
  prelink_hold_back(loader->run, loader->settings.policy.hot_count);
  if (loader->dumps.failed)
    return fail(error, "%s", loader->dumps.error.message);
  return !report_dir || record_write(loader->log.record, report_dir, error);
}

bool load_profile(const PassRun *run) {
  Session *session = session_of(run);
  Loader loader = {.run = run, .session = session};
  bool changed = false;
  if (session_open_profile(session) && (!session->path || apply_profile(&loader, &session->error)))
    changed = pruning_prune_module(run, session) || session->path;
  else
    session_fail(run->module, session->phase, session->error.message);
  arena_free(&loader.frame_budget.arena);
  module_index_free(&loader.index);
  return changed;
}
