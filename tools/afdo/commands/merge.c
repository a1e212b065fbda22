#include "tools/afdo/produce/merge.h"
#include "support/count.h"
#include "support/parallel.h"
#include "tools/afdo/commands/command.h"
#include "tools/afdo/produce/inputs.h"

#include <getopt.h>
#include <string.h>

enum { MOST_JOBS = 1024 };

typedef struct Request {
  Arena arena;
  MergePlan plan;
  VEC(const char *) lists;
} Request;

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

static int add_pattern(const Command *command, Arena *arena, Patterns *patterns) {
  Pattern *pattern = NEW(arena, Pattern);
  pattern->text = optarg;
  int status = regcomp(&pattern->regex, optarg, REG_EXTENDED | REG_NOSUB);
  if (status == 0) {
    vec_push(arena, patterns, pattern);
    return GO_ON;
  }
  char cause[200];
  regerror(status, &pattern->regex, cause, sizeof cause);
  return usage_error(command, "'%s' is not a regular expression: %s", optarg, cause);
}

static int set_layout(const Command *command, MergePlan *plan) {
  bool is_context = strcmp(optarg, "context") == 0, is_flat = strcmp(optarg, "flat") == 0;
  if (!is_context && !is_flat && strcmp(optarg, "nested") != 0)
    return usage_error(command, "--layout is context, nested or flat, not '%s'", optarg);
  plan->converts = true;
  plan->shape = (Shape){is_context ? LAYOUT_CONTEXT : LAYOUT_NESTED, is_flat ? FOLD_ALL : 0, {0}};
  return GO_ON;
}

/* The options whose values can be wrong. */
static int take_value(const Command *command, Request *request, int option, char **argv) {
  MergePlan *plan = &request->plan;
  uint64_t jobs;
  switch (option) {
  case 'f':
  case 'g':
    return format_option(command, option, &plan->write);
  case 'L':
    return set_layout(command, plan);
  case 'w':
    return add_pattern(command, &request->arena, &plan->wanted);
  case 'x':
    return add_pattern(command, &request->arena, &plan->excluded);
  case 'C':
    plan->settles_versions = strcmp(optarg, "heaviest") == 0;
    return plan->settles_versions || strcmp(optarg, "fail") == 0
               ? GO_ON
               : usage_error(command, "--conflicts is fail or heaviest, not '%s'", optarg);
  case 'T':
    return str_to_number(str_from(optarg), UINT64_MAX, &plan->trim_below)
               ? GO_ON
               : usage_error(command, "--trim-below is a number of samples, not '%s'", optarg);
  case 'S':
    return parse_size(optarg, &plan->size_limit)
               ? GO_ON
               : usage_error(command, "--size-limit is a size such as 500000 or 20M, not '%s'",
                             optarg);
  case 'j':
    if (!str_to_number(str_from(optarg), MOST_JOBS, &jobs) || !jobs)
      return usage_error(command, "--jobs is from 1 to %d, not '%s'", MOST_JOBS, optarg);
    plan->write.threads = (unsigned)jobs;
    return GO_ON;
  default:
    return other_option(command, option, argv);
  }
}

static int take_option(const Command *command, Request *request, int option, char **argv) {
  MergePlan *plan = &request->plan;
  if (option == 'o')
    plan->output = optarg;
  else if (option == 'l')
    vec_push(&request->arena, &request->lists, optarg);
  else if (option == 'm')
    plan->write.md5_names = true;
  else if (option == 'c')
    plan->write.compress = true;
  else if (option == 'k')
    plan->skips_unreadable = true;
  else if (option == 'p')
    plan->preferred = optarg;
  else if (option == 't')
    plan->trims_cold = true;
  else if (option == 'n')
    plan->drops_symbol_list = true;
  else
    return take_value(command, request, option, argv);
  return GO_ON;
}

static int parse(const Command *command, int argc, char **argv, Request *request) {
  static const struct option OPTIONS[] = {
      {"output", required_argument, NULL, 'o'},
      {"format", required_argument, NULL, 'f'},
      {"gcov-version", required_argument, NULL, 'g'},
      {"md5-names", no_argument, NULL, 'm'},
      {"compress", no_argument, NULL, 'c'},
      {"input-list", required_argument, NULL, 'l'},
      {"skip-unreadable", no_argument, NULL, 'k'},
      {"conflicts", required_argument, NULL, 'C'},
      {"prefer", required_argument, NULL, 'p'},
      {"layout", required_argument, NULL, 'L'},
      {"function", required_argument, NULL, 'w'},
      {"exclude-function", required_argument, NULL, 'x'},
      {"trim-cold", no_argument, NULL, 't'},
      {"trim-below", required_argument, NULL, 'T'},
      {"size-limit", required_argument, NULL, 'S'},
      {"no-symbol-list", no_argument, NULL, 'n'},
      {"jobs", required_argument, NULL, 'j'},
      /* Abbreviations that were once unambiguous. */
      {"f", required_argument, NULL, 'f'},
      {"c", no_argument, NULL, 'c'},
      {"co", no_argument, NULL, 'c'},
      {"help", no_argument, NULL, 'h'},
      {0},
  };
  for (int option; (option = getopt_long(argc, argv, ":o:j:h", OPTIONS, NULL)) != -1;) {
    int status = take_option(command, request, option, argv);
    if (status != GO_ON)
      return status;
  }
  MergePlan *plan = &request->plan;
  plan->settles_versions |= plan->preferred != NULL;
  if (!plan->output)
    return usage_error(command, "name the output with -o");
  if (optind == argc && !request->lists.count)
    return usage_error(command, "name at least one profile to read");
  return check_format(command, plan->write);
}

static int merge(const Command *command, Request *request, char **arguments, int count) {
  Inputs inputs = {&request->arena, request->plan.output, {0}};
  Error error;
  for (int i = 0; i < count; i++) {
    Origin input;
    if (!inputs_parse(arguments[i], &input, &error))
      return usage_error(command, "%s", error.message);
    if (!inputs_add(&inputs, input, &error))
      return console_fail(&error);
  }
  for (uint32_t i = 0; i < request->lists.count; i++)
    if (!inputs_add_list(&inputs, request->lists.items[i], &error))
      return console_fail(&error);
  request->plan.inputs = inputs.files;
  return merge_run(&request->plan, &error) ? EXIT_DONE : console_fail(&error);
}

static void free_patterns(const Patterns *patterns) {
  for (uint32_t i = 0; i < patterns->count; i++)
    regfree(&patterns->items[i]->regex);
}

static int run(const Command *command, int argc, char **argv) {
  Request request = {.plan.write.threads = parallel_cores()};
  int status = parse(command, argc, argv, &request);
  if (status == GO_ON)
    status = merge(command, &request, argv + optind, argc - optind);
  free_patterns(&request.plan.wanted);
  free_patterns(&request.plan.excluded);
  arena_free(&request.arena);
  return status;
}

const Command MERGE_COMMAND = {
    "merge",
    "add profiles up, convert them, or make them smaller",
    "Usage: afdo merge -o PROFILE [OPTION]... [WEIGHT,]PROFILE...\n"
    "\n"
    "Adds up profiles of one kind, each times its weight. A folder stands for all the\n"
    "files below it.\n"
    "\n"
    "  -o, --output PROFILE       the file to write, or - for standard output\n"
    "      --input-list FILE      also read the [WEIGHT,]PROFILE on each line of FILE\n"
    "      --skip-unreadable      leave out a damaged input, with a warning\n"
    "      --conflicts RULE       for a function with several checksums: fail (the\n"
    "                             default), or keep the heaviest version\n"
    "      --prefer PROFILE       keep the versions that PROFILE has, else the heaviest\n"
    "  -j, --jobs N               the number of threads (default: all cores)\n"
    "\n"
    "      --format F             extbinary (the default), text, or gcov for GCC\n"
    "      --gcov-version N       2 (the default) for GCC 12 and later, else 1\n"
    "      --layout L             context, nested or flat (default: the inputs')\n"
    "      --md5-names            store a hash of each name in its place\n"
    "      --compress             compress the sections\n"
    "\n"
    "      --function RE          keep only entries with a frame whose symbol matches\n"
    "      --exclude-function RE  drop those; both may be repeated\n"
    "      --trim-cold            add each cold context to its function's base profile\n"
    "      --trim-below N         likewise, each with fewer than N samples\n"
    "      --size-limit SIZE      trim, and drop the coldest functions, to fit SIZE\n"
    "                             bytes; it may end in K, M or G\n"
    "      --no-symbol-list       drop the list of the profiled binary's functions\n"
    "\n"
    "Example: afdo merge -o week.afdo --trim-cold 5,weekday.afdo 2,weekend/\n",
    run,
};
