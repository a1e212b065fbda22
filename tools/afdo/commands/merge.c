/* afdo merge: add profiles up, convert them, or make them smaller. */
#include "tools/afdo/produce/merge.h"
#include "support/count.h"
#include "support/parallel.h"
#include "tools/afdo/commands/shared_options.h"
#include "tools/afdo/produce/inputs.h"

#include <string.h>

enum { MOST_JOBS = 1024 };

typedef enum Conflicts { CONFLICTS_FAIL, CONFLICTS_HEAVIEST } Conflicts;

typedef struct Request {
  MergePlan plan;
  Conflicts conflicts;
  VEC(const char *) lists;
} Request;

static bool add_list(OptionUse use, void *field, Error *error) {
  (void)error;
  Request *request = field;
  vec_push(use.arena, &request->lists, use.text);
  return true;
}

static bool set_jobs(OptionUse use, void *field, Error *error) {
  uint64_t jobs;
  if (!str_to_number(str_from(use.text), MOST_JOBS, &jobs) || !jobs)
    return fail(error, "--jobs is from 1 to %d, not '%s'", MOST_JOBS, use.text);
  *(unsigned *)field = (unsigned)jobs;
  return true;
}

static bool set_layout(OptionUse use, void *field, Error *error) {
  (void)error;
  MergePlan *plan = field;
  bool is_context = strcmp(use.text, "context") == 0, is_flat = strcmp(use.text, "flat") == 0;
  plan->converts = true;
  plan->shape = (Shape){is_context ? LAYOUT_CONTEXT : LAYOUT_NESTED, is_flat ? FOLD_ALL : 0, {0}};
  return true;
}

static bool add_pattern(OptionUse use, void *field, Error *error) {
  return merge_add_pattern(use.arena, field, use.text, error);
}

static bool set_trim_below(OptionUse use, void *field, Error *error) {
  return str_to_number(str_from(use.text), UINT64_MAX, field) ||
         fail(error, "--trim-below is a number of samples, not '%s'", use.text);
}

/* A number of bytes, which may end in K, M or G. */
static bool parse_size(const char *text, uint64_t *size) {
  static const char UNITS[] = "KkMmGg";
  Str digits = str_from(text);
  const char *unit = digits.length ? strchr(UNITS, text[digits.length - 1]) : NULL;
  digits.length -= unit != NULL;
  if (!str_to_number(digits, UINT64_MAX, size))
    return false;
  *size = count_multiply(*size, unit ? (uint64_t)1024 << (unit - UNITS) / 2 * 10 : 1);
  return *size;
}

static bool set_size_limit(OptionUse use, void *field, Error *error) {
  return parse_size(use.text, field) ||
         fail(error, "--size-limit is a size such as 500000 or 20M, not '%s'", use.text);
}

static const Option OPTIONS[] = {
    {"output", "PROFILE", "the file to write, or `-` for standard output", STORES(plan.output),
     .letter = 'o'},
    {"input-list", "FILE", "also read the [WEIGHT,]PROFILE on each line of FILE", .take = add_list},
    {"by-time", NULL, "give each input the share of its CPU time, however densely it was sampled",
     SETS(plan.by_time)},
    {"skip-unreadable", NULL, "leave out a damaged input, with a warning",
     SETS(plan.skips_unreadable)},
    {"conflicts", NULL,
     "for a function with several checksums: fail, or keep the version with the most samples",
     CHOOSES(conflicts, [CONFLICTS_FAIL] = "fail", [CONFLICTS_HEAVIEST] = "heaviest"),
     .initial = "fail"},
    {"prefer", "PROFILE", "keep the versions that PROFILE has, and of other functions the heaviest",
     STORES(plan.preferred)},
    {"jobs", "N", "the number of threads (default: all cores)", .take = set_jobs,
     .offset = FIELD(unsigned, plan.write.threads), .letter = 'j'},
    FORMAT_OPTIONS(plan.write, .abbreviations = WORDS("f")),
    {"layout", NULL, "convert to this layout (default: that of the inputs)", .take = set_layout,
     .offset = FIELD(MergePlan, plan), .choices = WORDS("context", "nested", "flat")},
    {"md5-names", NULL, "store a hash of each name in its place", SETS(plan.write.md5_names)},
    {"compress", NULL, "compress the sections", SETS(plan.write.compress),
     .abbreviations = WORDS("c", "co")},
    {"function", "RE", "keep only the entries with a frame whose symbol matches; may be repeated",
     .take = add_pattern, .offset = FIELD(Patterns, plan.wanted)},
    {"exclude-function", "RE", "drop the entries with such a frame; may be repeated",
     .take = add_pattern, .offset = FIELD(Patterns, plan.excluded)},
    {"trim-cold", NULL, "add each cold context to its function's base profile",
     SETS(plan.trims_cold)},
    {"trim-below", "N", "do the same to each context with fewer than N samples",
     .take = set_trim_below, .offset = FIELD(uint64_t, plan.trim_below)},
    {"size-limit", "SIZE",
     "trim contexts, and drop the coldest functions, to fit SIZE bytes; it may end in K, M or G",
     .take = set_size_limit, .offset = FIELD(uint64_t, plan.size_limit)},
    {"no-symbol-list", NULL, "drop the list of the profiled binary's functions",
     SETS(plan.drops_symbol_list)},
    {0},
};

static int merge(Invocation *call, Request *request) {
  MergePlan *plan = &request->plan;
  plan->settles_versions = request->conflicts == CONFLICTS_HEAVIEST || plan->preferred;
  if (!plan->output)
    return command_refuse(call, "name the output with -o");
  if (!call->operand_count && !request->lists.count)
    return command_refuse(call, "name at least one profile to read");
  Error error;
  if (!options_check_format(plan->write, &error))
    return command_refuse(call, "%s", error.message);
  Inputs inputs = {&call->arena, plan->output, {0}};
  for (int i = 0; i < call->operand_count; i++) {
    Origin input;
    if (!inputs_parse(call->operands[i], &input, &error))
      return command_refuse(call, "%s", error.message);
    if (!inputs_add(&inputs, input, &error))
      return console_fail(&error);
  }
  for (uint32_t i = 0; i < request->lists.count; i++)
    if (!inputs_add_list(&inputs, request->lists.items[i], &error))
      return console_fail(&error);
  plan->inputs = inputs.files;
  return merge_run(plan, &error) ? EXIT_DONE : console_fail(&error);
}

static int run(Invocation *call) {
  Request request = {.plan.write.threads = parallel_cores()};
  int status = command_parse(call, &request) ? merge(call, &request) : call->status;
  merge_free_patterns(&request.plan);
  return status;
}

const Command MERGE_COMMAND = {
    .name = "merge",
    .summary = "add profiles up, convert them, or make them smaller",
    .usages = WORDS("-o PROFILE [OPTION]... [WEIGHT,]PROFILE..."),
    .description = "Adds up profiles of one kind, each times its weight. A folder stands for all "
                   "the files below it.",
    .example = WORDS("afdo merge -o week.afdo --trim-cold 5,weekday.afdo 2,weekend/"),
    .options = OPTIONS,
    .run = run,
};
