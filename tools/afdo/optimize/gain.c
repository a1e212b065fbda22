#include "tools/afdo/optimize/gain.h"

#include "support/buffer.h"
#include "support/file.h"
#include "support/text.h"
#include "tools/compare/comparison.h"
#include "tools/profgen/binary/elf_file.h"

#include <fcntl.h>
#include <fts.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As `afdo compare` numbers its commands. A copy is named BUILD-INDEX. */
enum { PLAIN = 1, OPTIMIZED = 2 };

static const double PRECISION = 0.01;

static bool is_linked(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool is_it = elf_file_is_linked(file);
  close(file);
  return is_it;
}

static void consider(Arena *arena, const char *path, time_t since, Words *files) {
  char true_path[PATH_MAX];
  if (file_is_newer(path, since) && is_linked(path) && realpath(path, true_path) &&
      !words_have(files, true_path))
    words_add(arena, files, "%s", true_path);
}

/* Cargo, dub and many Makefiles copy what they have linked. */
static void consider_tree(const Workshop *workshop, time_t since, Words *files) {
  FTS *tree = fts_open((char *[]){(char *)workshop->root, NULL},
                       FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
  for (const FTSENT *entry; tree && (entry = fts_read(tree));)
    if (entry->fts_info == FTS_F && entry->fts_statp->st_mtime >= since)
      consider(workshop->arena, entry->fts_path, since, files);
  if (tree)
    fts_close(tree);
}

static const char *quoted(Arena *arena, const char *text) {
  Buffer out = {.arena = arena};
  for (; *text; text++)
    if (*text == '\'')
      buffer_text(&out, "'\\''");
    else
      buffer_byte(&out, *text);
  return arena_printf(arena, "'%.*s'", STR_ARG(buffer_contents(&out)));
}

/* Writes a script that runs `line` for each of the files that exists, with the variables `file`,
 * `index` and `copies`. Gives the command that starts it. */
static bool write_script(const Workshop *workshop, const char *name, const Words *files,
                         const char *line, const char **command, Error *error) {
  Arena *arena = workshop->arena;
  Buffer script = {.arena = arena};
  buffer_text(&script, arena_printf(arena, "set -e\ncopies=%s index=0\nfor file in",
                                    quoted(arena, workshop->folder)));
  for (uint32_t i = 0; i < files->count; i++)
    buffer_text(&script, arena_printf(arena, " \\\n%s", quoted(arena, files->items[i])));
  buffer_text(&script, arena_printf(arena, "\ndo\nindex=$((index + 1))\n%s\ndone\n", line));
  const char *path = workshop_path(workshop, name);
  *command = arena_printf(arena, "/bin/sh %s", quoted(arena, path));
  return file_write(path, buffer_contents(&script), error);
}

bool gain_keep_plain(Workshop *workshop, const WrappedBuild *plain, const Words *recorded,
                     Words *kept, Error *error) {
  const Words *made = &plain->journal.entries[ENTRY_MADE];
  for (uint32_t i = 0; i < made->count; i++)
    consider(workshop->arena, made->items[i], plain->since, kept);
  for (uint32_t i = 0; i < recorded->count; i++)
    consider(workshop->arena, recorded->items[i], plain->since, kept);
  consider_tree(workshop, plain->since, kept);
  if (!kept->count)
    return fail(error, "the plain build linked no program; %s", build_cleaning_advice(workshop));
  const char *command;
  return write_script(workshop, "keep", kept, "cp -a \"$file\" \"$copies/1-$index\"", &command,
                      error) &&
         workshop_run("copying the plain build", command, (Words){0}, error);
}

static void show_progress(const Comparison *so_far, void *context) {
  double *next_line = context;
  if (so_far->elapsed < *next_line)
    return;
  fprintf(stderr, "afdo: round %u, after %.0f s\n", so_far->rounds, so_far->elapsed);
  *next_line = so_far->elapsed + 15;
}

static void print_gain(const Comparison *comparison) {
  const Contender *plain = &comparison->contenders[0], *optimized = &comparison->contenders[1];
  Speedup speedup = optimized->speedup;
  double percent = 100 * fabs(speedup.ratio - 1);
  if (speedup.low > 1 || speedup.high < 1)
    printf("The optimised build is %.1f%% %s than the plain one.\n", percent,
           speedup.low > 1 ? "faster" : "slower");
  else
    puts("The optimised build cannot be told apart from the plain one.");
  double before = speedup_typical_time(plain->seconds.items, plain->seconds.count);
  printf("Speed-up %.3f, and with 95%% confidence between %.3f and %.3f.\n", speedup.ratio,
         speedup.low, speedup.high);
  printf("A run takes %.3f s %s, where it took %.3f s. That is from %u rounds.\n",
         speedup_typical_time(optimized->seconds.items, optimized->seconds.count),
         comparison->by_cpu_time ? "of CPU time" : "by the wall clock", before, comparison->rounds);
  if (comparison->ending == ENDING_TIME_LIMIT)
    puts("A higher --time-limit, or a quieter machine, narrows the interval.");
  if (before < 0.05)
    puts(
        "The test is so short that starting it is much of its time. Give it about half a second of "
        "work.");
}

bool gain_measure(Workshop *workshop, const Words *kept, bool *is_restored, Error *error) {
  Arena *arena = workshop->arena;
  /* With the same times, a test that runs the build tool finds either build up to date. */
  static const char KEEP[] = "[ ! -e \"$file\" ] || { cp -a \"$file\" \"$copies/2-$index\" && "
                             "touch -r \"$file\" \"$copies/1-$index\"; }";
  static const char PLACE[] = "[ ! -e \"$copies/2-$index\" ] || "
                              "cp -a --remove-destination \"$copies/$1-$index\" \"$file\"";
  const char *keep, *place;
  if (!write_script(workshop, "keep", kept, KEEP, &keep, error) ||
      !write_script(workshop, "place", kept, PLACE, &place, error) ||
      !workshop_run("copying the optimised build", keep, (Words){0}, error) ||
      !workshop_may_go_on(error))
    return false;
  char *commands[] = {(char *)workshop->request->test, (char *)workshop->request->test};
  ComparePlan plan = {.commands = commands,
                      .command_count = COUNT_OF(commands),
                      .preparation = arena_printf(arena, "%s $1", place),
                      .mode = COMPARE_TURNS,
                      .core = ANY_CORE,
                      .prefers_cpu_time = true,
                      .warm_ups = 1,
                      .precision = PRECISION,
                      .time_limit = workshop->request->time_limit};
  Comparison comparison;
  Error failure;
  bool is_measured =
      comparison_run(arena, &plan, show_progress, &(double){0}, &comparison, &failure);
  /* A second Ctrl-C must not stop this. */
  *is_restored = workshop_run(
      "putting the optimised build back",
      arena_printf(arena, "trap '' HUP INT QUIT TERM; %s %d", place, OPTIMIZED), (Words){0}, error);
  if (*is_restored && !is_measured)
    return fail(error, "--test, with the plain build as command %d and the optimised as %d: %s",
                PLAIN, OPTIMIZED, failure.message);
  if (is_measured)
    print_gain(&comparison);
  return *is_restored;
}
