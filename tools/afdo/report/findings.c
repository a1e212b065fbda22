#include "tools/afdo/report/findings.h"

#include "support/text.h"

#include <inttypes.h>

/* In percent of all samples. Two unrelated programs still share main and some inline functions. */
enum {
  NEARLY_NOTHING = 5,
  MUCH_UNMATCHED = 20,
  MUCH_LOST = 5,
  MUCH_CHANGED = 80,
  MUCH_UNLINKED = 1
};

typedef struct Examiner {
  Arena *arena;
  const Build *build;
  Names *names;
  Findings findings;
} Examiner;

static void add(Examiner *examiner, const char *code, const char *problem, const char *remedy) {
  vec_push(examiner->arena, &examiner->findings, (Finding){code, problem, remedy});
}

static double percent(const Build *build, Total part) {
  return 100 * total_share(part, build->total);
}

static const char *list_sources(Arena *arena, const Modules *modules) {
  enum { NAMED = 3 };
  Buffer list = {.arena = arena};
  for (uint32_t i = 0; i < modules->count && i < NAMED; i++) {
    buffer_text(&list, i ? ", " : "");
    buffer_append(&list, modules->items[i]->source);
  }
  if (modules->count > NAMED)
    buffer_text(&list, arena_printf(arena, " and %" PRIu32 " more", modules->count - NAMED));
  return text_printable(arena, buffer_contents(&list));
}

/* How a file without samples was compiled makes no difference. */
static bool may_have_samples(const Module *module) {
  bool has_any = !module->has_samples;
  for (uint32_t i = 0; !has_any && i < module->visits.count; i++)
    has_any = fates_sum(module->visits.items[i].samples);
  return has_any && !module->reloading;
}

static Modules without_debug_info(Arena *arena, const Build *build) {
  Modules bare = {0};
  for (uint32_t i = 0; i < build->history.current.count; i++) {
    const Module *module = build->history.current.items[i];
    if (!module->debug_info && may_have_samples(module))
      vec_push(arena, &bare, module);
  }
  return bare;
}

static bool uses_a_function(const Build *build) {
  for (uint32_t i = 0; i < build->functions.count; i++) {
    const Visit *origin = function_origin(build->functions.items[i]);
    if (origin->entry_count || origin->budget)
      return true;
  }
  return false;
}

static bool check_match(Examiner *examiner) {
  Arena *arena = examiner->arena;
  const Build *build = examiner->build;
  const Module *profile = history_profile(&build->history);
  Total used = build->applied + build->recovered;
  if (build->has_samples ? percent(build, used) >= NEARLY_NOTHING : uses_a_function(build))
    return true;
  const char *path = text_printable(arena, profile->profile);
  const char *problem =
      used ? arena_printf(arena,
                          "Almost nothing matched: this build uses %.2g%% of the samples of %s.",
                          percent(build, used), path)
           : arena_printf(arena, "Nothing matched: this build uses no sample of %s.", path);
  const char *remedy = "It is probably another program's profile, or that of a very different "
                       "version. Record this program with 'afdo record', and build with that.";
  if (profile->has_samples && !profile->total_samples)
    remedy = "The profile is empty. Record a longer run.";
  else if (profile->by_lines && build->lost && without_debug_info(arena, build).count)
    remedy = "A line-based profile needs debug information; see below.";
  add(examiner, "nothing-matched", problem, remedy);
  return false;
}

static void check_profiles(Examiner *examiner) {
  Arena *arena = examiner->arena;
  const History *history = &examiner->build->history;
  if (history->profiles.count == 1)
    return;
  Buffer text = {.arena = arena};
  buffer_text(&text,
              arena_printf(arena, "The folder has records of %" PRIu32 " different profiles:",
                           history->profiles.count));
  for (uint32_t i = 0; i < history->profiles.count; i++) {
    ProfileUse use = history->profiles.items[i];
    buffer_text(&text, arena_printf(arena, "%s %.*s (%.*s%s%" PRIu32 " record%s)", i ? "," : "",
                                    STR_ARG(use.newest->profile), STR_EXCERPT(use.newest->digest),
                                    use.newest->digest.length ? ", " : "", use.records,
                                    plural(use.records)));
  }
  buffer_text(&text, ". This report covers only the first.");
  add(examiner, "several-profiles", text_printable(arena, buffer_contents(&text)),
      "Empty the folder and rebuild every file. If the build is meant to use several profiles, "
      "choose one with --profile.");
}

static void check_quality(Examiner *examiner) {
  Arena *arena = examiner->arena;
  const Build *build = examiner->build;
  bool may_be_exact = !quality_is_known(history_profile(&build->history)->quality);
  if (build->verdict.shortfall > 1)
    add(examiner, "too-few-samples",
        arena_printf(arena,
                     "The recorded run was too short: with so few samples, chance decides what "
                     "is inlined. A count of %" PRIu64 " already passes for hot.",
                     build->hot_count),
        arena_printf(
            arena, "Record a run at least %" PRIu64 " times as long, or merge that many.%s",
            build->verdict.shortfall,
            may_be_exact ? " Counts from 'afdo record --exact' are right as they are." : ""));
  if (build->verdict.lost_share > 0)
    add(examiner, "lossy-recording",
        arena_printf(arena,
                     "The samples of %.0f%% of the CPU time were lost while recording, so "
                     "the code that ran then may look cold.",
                     100 * build->verdict.lost_share),
        "Record the profile again, and see what 'afdo record' warns of.");
}

#define LINK_FLAGS                                                                                 \
  "-fuse-ld=lld -Wl,--load-pass-plugin=afdo.so, as 'afdo flags --link' prints them with "          \
  "--thinlto or --full-lto; -fpass-plugin does not reach the linker."

/* A build often compiles files that no program uses. Those have no samples, or only those of
 * functions that a linked file has too. */
static Modules missed_by_link(Arena *arena, const Build *build, Total *samples) {
  const Modules *unlinked = &build->history.unlinked;
  Map held = {0};
  for (uint32_t i = 0; i < build->functions.count; i++) {
    const Function *function = build->functions.items[i];
    if (!function->again)
      map_slot(arena, &held, key_of(function->first->module))->number +=
          total_as_count(fates_sum(function->samples));
  }
  Modules missed = {0};
  for (uint32_t i = 0; i < unlinked->count; i++) {
    uint64_t own = map_number(&held, key_of(unlinked->items[i]));
    *samples += own;
    if (own || !build->has_samples)
      vec_push(arena, &missed, unlinked->items[i]);
  }
  return missed;
}

static void check_link(Examiner *examiner) {
  Arena *arena = examiner->arena;
  const History *history = &examiner->build->history;
  uint32_t compiled = history->by_stage[STAGE_THIN_PRELINK] + history->by_stage[STAGE_FULL_PRELINK];
  if (!history->unlinked.count)
    return;
  Total samples = 0;
  Modules missed = missed_by_link(arena, examiner->build, &samples);
  const char *sources = list_sources(arena, missed.count ? &missed : &history->unlinked);
  if (history->earlier_links)
    add(examiner, "link-is-older",
        arena_printf(arena,
                     "The plugin has not run at a link since the last compile of %s: the link's "
                     "records are older.",
                     sources),
        "Link again, with " LINK_FLAGS " A module from the ThinLTO cache writes no new record.");
  else if (history->unlinked.count == compiled)
    add(examiner, "no-plugin-at-link",
        arena_printf(arena,
                     "The plugin did not run at the link: there is no link record for %s, compiled "
                     "for LTO. Nothing was inlined across files with its context.",
                     sources),
        "Link with " LINK_FLAGS);
  else if (!examiner->build->has_samples || percent(examiner->build, samples) >= MUCH_UNLINKED)
    add(examiner, "partly-linked",
        arena_printf(arena, "There is no link record for %s, compiled for LTO.", sources),
        "That is right for a file that came from the ThinLTO cache. Otherwise its link "
        "needs " LINK_FLAGS);
}

static void check_debug_info(Examiner *examiner) {
  Modules bare = without_debug_info(examiner->arena, examiner->build);
  if (bare.count)
    add(examiner, "no-debug-info",
        arena_printf(examiner->arena, "There is no debug information in %s, so %s.",
                     list_sources(examiner->arena, &bare),
                     bare.items[0]->by_lines ? "a line-based profile cannot be placed there"
                                             : "calls there have no source lines"),
        "Compile with -gline-tables-only or -g, and with no -g0 after it.");
}

static void check_shares(Examiner *examiner) {
  const Build *build = examiner->build;
  const Function *worst = NULL;
  Total changed = 0;
  for (uint32_t i = 0; i < build->functions.count; i++) {
    const Function *function = build->functions.items[i];
    if (!function_origin(function)->stale)
      continue;
    changed += fates_sum(function->samples);
    if (!worst || function->samples.lost > worst->samples.lost)
      worst = function;
  }
  if (worst && worst->samples.lost && percent(build, build->lost) >= MUCH_LOST)
    add(examiner, "stale",
        arena_printf(examiner->arena,
                     "%.1f%% of the samples are lost, as their code has changed; most in '%s'.",
                     percent(build, build->lost),
                     names_label(examiner->names, function_origin(worst)->function)),
        "Record the profile again.");
  else if (percent(build, changed) >= MUCH_CHANGED) /* any main is matched to any other */
    add(examiner, "mostly-changed",
        arena_printf(examiner->arena,
                     "%.1f%% of the samples are of functions whose code differs from the "
                     "profile's, so their places are guesses.",
                     percent(build, changed)),
        "It may be another program's profile, or an old one. Record this program with 'afdo "
        "record', and build with that.");
  if (percent(build, build->unmatched) >= MUCH_UNMATCHED)
    add(examiner, "unmatched",
        arena_printf(examiner->arena,
                     "%.1f%% of the samples are of functions that are in no record.",
                     percent(build, build->unmatched)),
        "Compile every file with the plugin, the profile and report-dir; a file from a compiler "
        "cache writes no record. 'afdo check' lists the functions that the program lacks.");
}

static void check_inliner(Examiner *examiner) {
  const Modules *modules = &examiner->build->history.current;
  Modules idle = {0};
  for (uint32_t i = 0; i < modules->count; i++)
    if (!modules->items[i]->limits.inlines && may_have_samples(modules->items[i]))
      vec_push(examiner->arena, &idle, modules->items[i]);
  if (idle.count)
    add(examiner, "inliner-off",
        arena_printf(examiner->arena, "The plugin's inliner did not run in %s.",
                     list_sources(examiner->arena, &idle)),
        "Compile with -O1 or more, and without inliner=none.");
}

Findings findings_of(Arena *arena, const Build *build, Names *names) {
  Examiner examiner = {arena, build, names, {0}};
  bool matches = check_match(&examiner);
  check_profiles(&examiner);
  check_link(&examiner);
  check_debug_info(&examiner);
  check_quality(&examiner);
  if (matches && build->has_samples)
    check_shares(&examiner);
  check_inliner(&examiner);
  return examiner.findings;
}
