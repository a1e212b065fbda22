#include "profile/merge.h"
#include "tools/afdo/command.h"

#include <getopt.h>
#include <unistd.h>

typedef struct Input {
  const char *path;
  uint64_t weight;
} Input;

/* Returns false if the weight is out of range. A file that has the argument's whole name wins. */
static bool parse_input(const char *argument, Input *input) {
  Str rest = str_from(argument), weight = str_take_until(&rest, ",");
  *input = (Input){argument, 1};
  if (!rest.length || !str_is_digits(weight) || access(argument, F_OK) == 0)
    return true;
  input->path = rest.data;
  return str_to_number(weight, UINT64_MAX, &input->weight) && input->weight;
}

static bool add_input(Profile *sum, Input input, Error *error) {
  if (!sum->roots.count && input.weight == 1)
    return profile_read(sum, input.path, NULL, error);
  Profile profile = {0};
  bool added =
      profile_read(&profile, input.path, NULL, error) &&
      (profile_merge(sum, &profile, input.weight, error) || fail_within(error, "%s", input.path));
  profile_free(&profile);
  return added;
}

static int merge(const Command *command, char **arguments, int count, const char *output,
                 WriteOptions options) {
  Input input;
  for (int i = 0; i < count; i++)
    if (!parse_input(arguments[i], &input))
      return usage_error(command, "the weight in '%s' must be from 1 to 2^64 - 1", arguments[i]);

  Profile sum = {0};
  Error error;
  bool done = true;
  for (int i = 0; done && i < count; i++)
    done = parse_input(arguments[i], &input) && add_input(&sum, input, &error);
  profile_summarize(&sum);
  done = done && save_profile(&sum, output, options, &error);
  profile_free(&sum);
  return done ? EXIT_DONE : report_failure(&error);
}

static int run(const Command *command, int argc, char **argv) {
  static const struct option OPTIONS[] = {
      {"output", required_argument, NULL, 'o'}, {"format", required_argument, NULL, 'f'},
      {"md5-names", no_argument, NULL, 'm'},    {"compress", no_argument, NULL, 'c'},
      {"help", no_argument, NULL, 'h'},         {0},
  };
  const char *output = NULL, *format = "extbinary";
  WriteOptions options = {0};
  for (int option; (option = getopt_long(argc, argv, ":o:h", OPTIONS, NULL)) != -1;) {
    if (option == 'o')
      output = optarg;
    else if (option == 'f')
      format = optarg;
    else if (option == 'm')
      options.md5_names = true;
    else if (option == 'c')
      options.compress = true;
    else
      return other_option(command, option, argv);
  }
  if (!parse_format(format, &options.format))
    return usage_error(command, "--format is extbinary or text, not '%s'", format);
  if (options.format != FORMAT_EXTBINARY && (options.md5_names || options.compress))
    return usage_error(command, "--md5-names and --compress need --format extbinary");
  if (!output)
    return usage_error(command, "name the output with -o");
  if (optind == argc)
    return usage_error(command, "name at least one profile to read");
  return merge(command, argv + optind, argc - optind, output, options);
}

const Command MERGE_COMMAND = {
    "merge",
    "add profiles up, or convert one to another format",
    "Usage: afdo merge -o PROFILE [OPTION]... [WEIGHT,]PROFILE...\n"
    "\n"
    "Adds up profiles of one kind, each times its weight.\n"
    "\n"
    "  -o, --output PROFILE  the file to write, or - for standard output\n"
    "      --format F        extbinary (the default) or text\n"
    "      --md5-names       store a hash of each name in its place\n"
    "      --compress        compress the sections\n"
    "\n"
    "Example: afdo merge -o week.afdo 5,weekday.afdo 2,weekend.afdo\n",
    run,
};
