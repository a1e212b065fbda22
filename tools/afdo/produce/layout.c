#include "support/file.h"
#include "support/json.h"
#include "tools/afdo/commands/command.h"
#include "tools/layout/layout_files.h"
#include "tools/profgen/readers/recording.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef VEC(const char *) Paths;

typedef struct Request {
  Arena arena;
  const char *binary, *debug_file, *order, *clusters;
  Linker linker;
  Paths startup, recordings;
  bool as_json;
} Request;

static bool read_all(Profgen *profgen, const Paths *paths, Error *error) {
  for (uint32_t i = 0; i < paths->count; i++)
    if (!recording_read(profgen, paths->items[i], error))
      return false;
  return true;
}

/* Recordings of the start say only what ran first. Their counts are not those of a typical run. */
static bool measure(const Request *request, Profgen *profgen, Activity *activity, Error *error) {
  profgen->observer = (SampleObserver){activity, activity_observe};
  if (!read_all(profgen, &request->startup, error))
    return false;
  profgen_forget_samples(profgen);
  if (!read_all(profgen, &request->recordings, error))
    return false;
  const Steps *steps = &profgen->unwinder.without_probes;
  if (!steps->steps.count)
    return profgen_fail_without_samples(profgen, error);
  bool points = !profgen->unwinder.branch_count;
  if (points && request->clusters)
    return fail(error,
                "%s: the recording has no branches, so blocks cannot be ordered; use 'afdo record "
                "--perf-data' or 'perf record -b'",
                request->recordings.items[0]);
  profgen_warn_of_bogus_branches(profgen);
  activity_add_steps(activity, steps, points);
  return true;
}

typedef struct Sizes {
  uint64_t hot, cold;
} Sizes;

static Sizes add_up(const Clusters *clusters) {
  Sizes sizes = {0};
  for (uint32_t i = 0; i < clusters->all.count; i++) {
    sizes.hot += clusters->all.items[i].bytes;
    sizes.cold += clusters->all.items[i].cold_bytes;
  }
  return sizes;
}

static void print_json(Request *request, const FunctionOrder *order, const Clusters *clusters) {
  Buffer out = {.arena = &request->arena};
  Json json = {.out = &out};
  json_open(&json, NULL, '{');
  json_number(&json, "hot_functions", order->hot.count);
  json_number(&json, "startup_functions", order->startup.count);
  if (request->clusters) {
    json_number(&json, "clusters", clusters->all.count);
    json_number(&json, "hot_bytes", add_up(clusters).hot);
    json_number(&json, "cold_bytes", add_up(clusters).cold);
    json_number(&json, "taken_before", clusters->taken_before);
    json_number(&json, "taken_after", clusters->taken_after);
  }
  json_close(&json, '}');
  printf("%.*s\n", STR_ARG(buffer_contents(&out)));
}

static void print_text(const Request *request, const FunctionOrder *order,
                       const Clusters *clusters) {
  if (request->order)
    printf("%s: %" PRIu32 " hot functions, then %" PRIu32 " in the order of their first run\n",
           request->order, order->hot.count, order->startup.count);
  if (request->clusters)
    printf("%s: %" PRIu32 " functions, of which %" PRIu64 " bytes ran and %" PRIu64
           " go to cold pieces; %" PRIu64 " of the recorded jumps would be taken, in place of "
           "%" PRIu64 "\n",
           request->clusters, clusters->all.count, add_up(clusters).hot, add_up(clusters).cold,
           clusters->taken_after, clusters->taken_before);
}

static bool write_files(Request *request, const Activity *activity, Error *error) {
  Arena *arena = &request->arena;
  const Binary *binary = activity->binary;
  Clusters clusters = request->clusters ? clusters_make(arena, activity) : (Clusters){0};
  FunctionOrder order = function_order_make(arena, activity, &clusters);
  if (request->clusters && !clusters.all.count && !clusters.namesakes)
    return fail(error, "%s: none of the functions that ran is in its map of blocks", binary->path);
  if ((request->clusters &&
       !file_write(request->clusters, layout_cluster_file(arena, binary, &clusters), error)) ||
      (request->order &&
       !file_write(request->order, layout_order_file(arena, binary, &order, request->linker),
                   error)))
    return false;
  if (clusters.namesakes)
    console_warn("%" PRIu32 " functions have no cluster, as others have the same name; give static "
                 "functions unique names",
                 clusters.namesakes);
  if (request->as_json)
    print_json(request, &order, &clusters);
  else
    print_text(request, &order, &clusters);
  return true;
}

static bool lay_out(Request *request, Profgen *profgen, Activity *activity, Error *error) {
  if (!profgen_add_binary(profgen, request->binary, request->debug_file, error))
    return false;
  activity_start(activity, &profgen->binaries);
  if (request->clusters && !activity_read_block_map(activity, error))
    return false;
  if (request->clusters && !activity->map.blocks.count)
    return fail(error,
                "%s: it has no map of its blocks; build it with 'afdo flags --block-map', which "
                "gives -fbasic-block-address-map, and record that build",
                request->binary);
  return (!request->order || console_check_output(request->order, error)) &&
         (!request->clusters || console_check_output(request->clusters, error)) &&
         measure(request, profgen, activity, error) && write_files(request, activity, error);
}

static int choose_linker(const Command *command, Request *request) {
  static const char *const NAMES[] = {"lld", "gold", "bfd"};
  for (request->linker = 0; request->linker < COUNT_OF(NAMES); request->linker++)
    if (strcmp(optarg, NAMES[request->linker]) == 0)
      return GO_ON;
  return usage_error(command, "--linker is lld, gold or bfd, not '%s'", optarg);
}

static int parse(const Command *command, int argc, char **argv, Request *request) {
  static const struct option OPTIONS[] = {
      {"binary", required_argument, NULL, 'b'},
      {"debug-file", required_argument, NULL, 'd'},
      {"order", required_argument, NULL, 'o'},
      {"linker", required_argument, NULL, 'l'},
      {"startup", required_argument, NULL, 's'},
      {"clusters", required_argument, NULL, 'c'},
      {"json", no_argument, NULL, 'j'},
      {"help", no_argument, NULL, 'h'},
      {0},
  };
  for (int option; (option = getopt_long(argc, argv, ":h", OPTIONS, NULL)) != -1;) {
    int status = GO_ON;
    if (option == 'b' && request->binary)
      status = usage_error(command, "a layout is of one binary");
    else if (option == 'b')
      request->binary = optarg;
    else if (option == 'd')
      request->debug_file = optarg;
    else if (option == 'o')
      request->order = optarg;
    else if (option == 'c')
      request->clusters = optarg;
    else if (option == 's')
      vec_push(&request->arena, &request->startup, optarg);
    else if (option == 'j')
      request->as_json = true;
    else
      status =
          option == 'l' ? choose_linker(command, request) : other_option(command, option, argv);
    if (status != GO_ON)
      return status;
  }
  for (int i = optind; i < argc; i++)
    vec_push(&request->arena, &request->recordings, argv[i]);
  if (!request->binary)
    return usage_error(command, "name the recorded program with --binary");
  if (!request->order && !request->clusters)
    return usage_error(command, "name a file to write, with --order or --clusters");
  if (request->order && request->clusters && strcmp(request->order, request->clusters) == 0)
    return usage_error(command, "--order and --clusters name one file");
  return request->recordings.count ? GO_ON : usage_error(command, "name at least one recording");
}

static int run(const Command *command, int argc, char **argv) {
  Request request = {0};
  int status = parse(command, argc, argv, &request);
  if (status == GO_ON) {
    Profgen profgen;
    profgen_start(&profgen);
    profgen.unwinder.for_layout = true;
    Activity activity = {0};
    Error error;
    bool done = lay_out(&request, &profgen, &activity, &error);
    for (uint32_t i = 0; i < profgen.warnings.count; i++)
      console_warn("%s", profgen.warnings.items[i]);
    status = done ? EXIT_DONE : console_fail(&error);
    arena_free(&activity.arena);
    profgen_free(&profgen);
  }
  arena_free(&request.arena);
  return status;
}

const Command LAYOUT_COMMAND = {
    "layout",
    "order a binary's functions and blocks for its next link",
    "Usage: afdo layout --binary B [--order FILE] [--clusters FILE] [OPTION]... RECORDING...\n"
    "\n"
    "Reads recordings of an optimised binary, of any kind that 'afdo convert' takes, and\n"
    "writes the files with which the same code is laid out anew.\n"
    "\n"
    "      --binary B           the recorded program or library\n"
    "      --debug-file F       its separate debug file\n"
    "      --order FILE         write the order of functions: the hot ones by their calls, then\n"
    "                           the others that ran, by their first run\n"
    "      --linker L           whose format that has: lld (the default), gold or bfd\n"
    "      --startup RECORDING  one that only says what ran first, as of 'afdo record --exact'\n"
    "      --clusters FILE      write the order of blocks; B needs 'afdo flags --block-map'\n"
    "      --json               print JSON\n"
    "\n"
    "Example: flags='afdo flags --thinlto --profile app.afdo'\n"
    "         clang-22 $($flags --block-map clang-22) -O2 *.o -o app\n"
    "         afdo record -o /dev/null --perf-data app.data -- ./app\n"
    "         afdo layout --binary app --order app.order --clusters app.clusters app.data\n"
    "         clang-22 $($flags --order app.order --clusters app.clusters clang-22) -O2 *.o -o "
    "app\n",
    run,
};
