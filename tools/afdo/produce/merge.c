#include "tools/afdo/produce/merge.h"

#include "profile/edit/filter.h"
#include "profile/edit/size_limit.h"
#include "support/count.h"
#include "tools/afdo/output/console.h"

#include <inttypes.h>
#include <sys/stat.h>

static const char SETTLE[] = "keep one version of each with --conflicts heaviest or --prefer";

static const char *describe_dispute(Arena *arena, const Versions *versions) {
  const char *name = symbol_label(arena, &versions_worst(versions)->function);
  if (versions->disputed.count == 1)
    return arena_printf(arena, "'%s' has several checksums", name);
  return arena_printf(arena, "'%s' and %" PRIu32 " more functions have several checksums", name,
                      versions->disputed.count - 1);
}

static double share_lost(const Versions *versions, const Profile *kept) {
  double lost = 0;
  for (uint32_t i = 0; i < versions->disputed.count; i++) {
    const Versioned *function = versions->disputed.items[i];
    const Version *winner = versioned_winner(function);
    for (const Version *version = function->versions.items;
         version < function->versions.items + function->versions.count; version++)
      lost += version == winner ? 0 : (double)version->samples;
  }
  return lost > 0 ? lost / (lost + (double)kept->summary.total_count) : 0;
}

static bool check_no_pipes(const MergePlan *plan, const char *work, Error *error) {
  for (uint32_t i = 0; i < plan->inputs.count; i++) {
    struct stat status;
    if (stat(plan->inputs.items[i].path, &status) == 0 && S_ISFIFO(status.st_mode))
      return fail(error, "%s: %s reads each input twice, so it takes no pipe",
                  plan->inputs.items[i].path, work);
  }
  return true;
}

static bool count_versions(const MergePlan *plan, Versions *versions, Error *error) {
  if (!check_no_pipes(plan, "choosing between versions", error))
    return false;
  Profile preferred = {0};
  bool read = !plan->preferred || profile_read(&preferred, plan->preferred, NULL, error);
  if (read && plan->preferred && !preferred.kind.probes)
    read = fail(error, "%s: it is line-based, so it has no versions to prefer", plan->preferred);
  versions_add(versions, &preferred, 0, true);
  profile_free(&preferred);
  if (read)
    sum_versions(versions, &plan->inputs, plan->write.threads, plan->by_time);
  return read;
}

static bool add_inputs(const MergePlan *plan, const Versions *versions, Sum *sum, Error *error) {
  SumOptions options = {
      plan->write.threads,    plan->converts, plan->settles_versions ? versions : NULL,
      plan->skips_unreadable, plan->converts, plan->by_time};
  bool added = sum_files(sum, &plan->inputs, options, error);
  if (added && sum->mixes_copies) {
    sum_free(sum);
    *sum = (Sum){0};
    options.removes_copies = true;
    added =
        check_no_pipes(plan, "merging inlinees that are copied to their base profiles with others",
                       error) &&
        sum_files(sum, &plan->inputs, options, error);
  }
  if (!added && sum->has_two_versions)
    error_set(error, "%s; %s", arena_printf(&sum->arena, "%s", error->message), SETTLE);
  if (!added)
    return false;
  if (sum->mixes_preinlined)
    console_warn(
        "only some inputs are pre-inlined, so a compile inlines only what those have marked");
  uint32_t skipped = 0;
  for (uint32_t i = 0; i < plan->inputs.count; i++) {
    skipped += sum->skipped[i] != NULL;
    if (sum->skipped[i])
      console_warn("left out %s", sum->skipped[i]);
  }
  return skipped < plan->inputs.count || fail(error, "none of the inputs could be read");
}

/* Contexts of two versions can stand side by side, as a compile checks each. They cannot be added
 * up into one base profile. */
static bool check_versions(const MergePlan *plan, Sum *sum, Error *error) {
  const Profile *nested = &sum->by_layout[LAYOUT_NESTED],
                *contexts = &sum->by_layout[LAYOUT_CONTEXT];
  if (!(nested->roots.count && contexts->roots.count) && !versions_differ(nested) &&
      !versions_differ(contexts))
    return true;
  Versions versions = {0};
  for (size_t i = 0; i < COUNT_OF(sum->by_layout); i++)
    versions_add(&versions, &sum->by_layout[i], 1, false);
  const char *dispute = versions.disputed.count ? describe_dispute(&sum->arena, &versions) : NULL;
  arena_free(&versions.arena);
  if (dispute && (plan->converts || plan->trims_cold || plan->trim_below || plan->size_limit))
    return fail(error, "%s, and contexts of different versions cannot be added up; %s", dispute,
                SETTLE);
  if (dispute)
    console_warn("%s, each in contexts of its own; a compile uses those that fit its code",
                 dispute);
  return true;
}

/* Leaves one of the sum's profiles with all the samples. */
static bool unite(const MergePlan *plan, Sum *sum, Profile **result, Error *error) {
  Profile *nested = &sum->by_layout[LAYOUT_NESTED], *contexts = &sum->by_layout[LAYOUT_CONTEXT];
  for (Profile *part = sum->by_layout; plan->converts && part <= contexts; part++)
    if (part->kind.layout != plan->shape.layout || plan->shape.fold_below)
      profile_reshape(part, plan->shape);
  *result = nested->roots.count ? nested : contexts;
  return !nested->roots.count || !contexts->roots.count || profile_add(nested, contexts, error);
}

/* Where there is only an MD5, a pattern can match only by being the name, or the number. */
static const bool *find_matches(Arena *arena, const Profile *profile, const Patterns *patterns) {
  bool *matches = patterns->count ? NEW_ARRAY(arena, bool, profile->symbols.count) : NULL;
  for (uint32_t p = 0; p < patterns->count; p++) {
    const Pattern *pattern = patterns->items[p];
    Guid named = name_guid(str_from(pattern->text)), numbered = 0;
    bool is_number = str_to_number(str_from(pattern->text), UINT64_MAX, &numbered), is_used = false;
    for (uint32_t i = 0; i < profile->symbols.count; i++) {
      const Symbol *symbol = profile->symbols.items[i];
      if (symbol->guid == named || (is_number && symbol->guid == numbered) ||
          (symbol->name.length && regexec(&pattern->regex, symbol->name.data, 0, NULL, 0) == 0))
        matches[i] = is_used = true;
    }
    if (!is_used)
      console_warn("no function's symbol matches '%s'", pattern->text);
  }
  return matches;
}

/* Two digits, and never an exponent for a large share. */
static const char *percentage(Arena *arena, double share) {
  return arena_printf(arena, share < 0.1 ? "%.2g%%" : "%.0f%%", 100 * share);
}

static bool fit(const MergePlan *plan, Arena *arena, Profile *profile, Error *error) {
  double lost;
  if (!profile_fit(profile, plan->write, plan->size_limit, &lost, error))
    return fail_within(error, "%s: cannot keep to %" PRIu64 " bytes", plan->output,
                       plan->size_limit);
  if (lost > 0)
    console_warn("the size limit leaves out the coldest functions, with %s of the samples",
                 percentage(arena, lost));
  return true;
}

/* Names that the file will not keep must not decide its order, or a merge of merges would differ.
 */
static void forget_unkept_names(const MergePlan *plan, Profile *profile) {
  bool has_md5 = plan->write.md5_names;
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    has_md5 |= plan->write.format == FORMAT_EXTBINARY && !profile->symbols.items[i]->name.length;
  for (uint32_t i = 0; has_md5 && i < profile->symbols.count; i++)
    profile->symbols.items[i]->name = (Str){"", 0};
}

static bool narrow(const MergePlan *plan, Arena *arena, Profile *profile, Error *error) {
  if (plan->wanted.count || plan->excluded.count) {
    const bool *wanted = find_matches(arena, profile, &plan->wanted);
    profile_filter(profile, wanted, find_matches(arena, profile, &plan->excluded));
    profile_summarize(profile);
  }
  if (!profile->roots.count)
    return fail(error, "no samples are left to write");
  forget_unkept_names(plan, profile);
  if (plan->drops_symbol_list)
    profile->binary_symbols.count = 0;
  uint64_t threshold = count_max(
      plan->trim_below, plan->trims_cold ? summary_count_at(&profile->summary, TRIM_CUTOFF) : 0);
  if (threshold) {
    profile_reshape(profile, (Shape){profile->kind.layout, threshold, {0}});
    profile_summarize(profile);
  }
  return !plan->size_limit || fit(plan, arena, profile, error);
}

bool merge_run(const MergePlan *plan, Error *error) {
  Versions versions = {0};
  Sum sum = {0};
  Profile *profile = NULL;
  bool done = console_check_output(plan->output, error) &&
              (!plan->settles_versions || count_versions(plan, &versions, error)) &&
              add_inputs(plan, &versions, &sum, error) && check_versions(plan, &sum, error) &&
              unite(plan, &sum, &profile, error);
  if (done)
    profile_summarize(profile);
  if (done && versions.disputed.count)
    console_warn("%s; the versions that were left out have %s of the samples",
                 describe_dispute(&sum.arena, &versions),
                 percentage(&sum.arena, share_lost(&versions, profile)));
  done = done && narrow(plan, &sum.arena, profile, error) &&
         console_save_profile(profile, plan->output, plan->write, error);
  sum_free(&sum);
  arena_free(&versions.arena);
  return done;
}

bool merge_add_pattern(Arena *arena, Patterns *patterns, const char *text, Error *error) {
  Pattern *pattern = NEW(arena, Pattern);
  pattern->text = text;
  int status = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);
  if (status == 0) {
    vec_push(arena, patterns, pattern);
    return true;
  }
  char cause[200];
  regerror(status, &pattern->regex, cause, sizeof cause);
  return fail(error, "'%s' is not a regular expression: %s", text, cause);
}

static void free_patterns(const Patterns *patterns) {
  for (uint32_t i = 0; i < patterns->count; i++)
    regfree(&patterns->items[i]->regex);
}

void merge_free_patterns(MergePlan *plan) {
  free_patterns(&plan->wanted);
  free_patterns(&plan->excluded);
}
