#include "tools/afdo/inspect/speed.h"

#include "support/json.h"
#include "support/text.h"
#include "tools/afdo/output/console.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* Starting a shell takes about a millisecond, and a time slice several. */
static const double SHORT_RUN = 0.05;

/* Seconds between the lines of progress in a log. */
enum { LOG_INTERVAL = 5 };

typedef enum Verdict { VERDICT_BASELINE, VERDICT_FASTER, VERDICT_SLOWER, VERDICT_UNCLEAR } Verdict;

typedef struct Progress {
  bool is_quiet, is_terminal, has_open_line;
  double next_line;
} Progress;

typedef VEC(const char *) Sentences;

static double percent(double ratio) {
  return 100 * fabs(ratio - 1);
}

/* Of the widest interval, on either side. */
static double uncertainty(const Comparison *comparison) {
  double widest = 1;
  for (uint32_t i = 0; i < comparison->plan->command_count; i++) {
    Speedup speedup = comparison->contenders[i].speedup;
    widest = fmax(widest, speedup.high / speedup.ratio);
  }
  return percent(widest);
}

static void show_progress(const Comparison *so_far, void *context) {
  Progress *progress = context;
  if (progress->is_quiet || so_far->elapsed < progress->next_line)
    return;
  fprintf(stderr, "%safdo: round %u, after %.0f s", progress->is_terminal ? "\r\033[K" : "",
          so_far->rounds, so_far->elapsed);
  if (uncertainty(so_far) < 100)
    fprintf(stderr, ": known to within %.1f%%", uncertainty(so_far));
  progress->has_open_line = progress->is_terminal;
  if (!progress->is_terminal) {
    fputc('\n', stderr);
    progress->next_line = so_far->elapsed + LOG_INTERVAL;
  }
}

static Verdict verdict_of(const Comparison *comparison, const Contender *contender) {
  if (contender == comparison->contenders)
    return VERDICT_BASELINE;
  if (contender->speedup.low > 1)
    return VERDICT_FASTER;
  return contender->speedup.high < 1 ? VERDICT_SLOWER : VERDICT_UNCLEAR;
}

static double typical_time(const Contender *contender) {
  return speedup_typical_time(contender->seconds.items, contender->seconds.count);
}

static const char *advice_on(const Comparison *comparison, const Contender *contender) {
  bool is_together = comparison->plan->mode == COMPARE_TOGETHER;
  if (contender->left_processes)
    return "left processes running, which were stopped. To time them too, end it with 'wait'.";
  if (is_together && contender->habit == HABIT_THREADS)
    return "keeps several cores busy, so its CPU time on one does not tell how long it takes. For "
           "that, use --mode turns.";
  if (is_together && contender->habit == HABIT_WAITING)
    return "spends much of its time waiting, which CPU time leaves out. To count that, use --mode "
           "turns.";
  uint32_t at_once = is_together ? comparison->plan->command_count : 1;
  if (typical_time(contender) < SHORT_RUN && contender->wall_seconds < at_once * SHORT_RUN)
    return "is so short that starting it is much of its time. Give it about half a second of work.";
  return NULL;
}

static Sentences gather_advice(Arena *arena, const Comparison *comparison) {
  Sentences advice = {0};
  const ComparePlan *plan = comparison->plan;
  bool suits_one_core = plan->mode == COMPARE_TURNS;
  for (uint32_t i = 0; i < plan->command_count; i++) {
    const char *text = advice_on(comparison, &comparison->contenders[i]);
    if (text)
      vec_push(arena, &advice, arena_printf(arena, "Command %u %s", i + 1, text));
    suits_one_core &= comparison->contenders[i].habit == HABIT_ONE_BUSY_THREAD;
  }
  if (suits_one_core)
    vec_push(arena, &advice,
             "Each command keeps one core busy, so --mode together would be more precise.");
  if (comparison->ending == ENDING_TIME_LIMIT)
    vec_push(arena, &advice,
             "The time limit ended the comparison. A higher --time-limit narrows the intervals.");
  return advice;
}

static void print_verdict(const Comparison *comparison, const Contender *contender) {
  Speedup speedup = contender->speedup;
  Verdict verdict = verdict_of(comparison, contender);
  if (verdict == VERDICT_BASELINE) {
    puts("   This is the baseline.");
    return;
  }
  if (comparison->rounds == 1) {
    printf("   Speed-up %.3f, but one round cannot tell it apart from the baseline.\n",
           speedup.ratio);
    return;
  }
  if (verdict == VERDICT_UNCLEAR)
    printf("   Cannot be told apart from the baseline: between %.1f%% slower and %.1f%% faster.\n",
           percent(speedup.low), percent(speedup.high));
  else
    printf("   %.1f%% %s than the baseline: the same work takes %.1f%% %s %s.\n",
           percent(speedup.ratio), verdict == VERDICT_FASTER ? "faster" : "slower",
           percent(1 / speedup.ratio), verdict == VERDICT_FASTER ? "less" : "more",
           comparison->plan->mode == COMPARE_TOGETHER ? "CPU time" : "time");
  printf("   Speed-up %.3f, and with 95%% confidence between %.3f and %.3f.\n", speedup.ratio,
         speedup.low, speedup.high);
}

static void print_words(Arena *arena, const Comparison *comparison, Sentences advice) {
  const ComparePlan *plan = comparison->plan;
  bool is_together = plan->mode == COMPARE_TOGETHER;
  for (uint32_t i = 0; i < plan->command_count; i++) {
    const Contender *contender = &comparison->contenders[i];
    printf("%u. %s\n   A run takes %.3f s%s.\n", i + 1,
           text_printable(arena, str_from(contender->command)), typical_time(contender),
           is_together ? " of CPU time" : "");
    print_verdict(comparison, contender);
  }
  printf("\nFrom %u round%s, %s.%s\n", comparison->rounds, comparison->rounds == 1 ? "" : "s",
         is_together ? "with all commands at once on one core" : "in turns, by the wall clock",
         plan->needs_same_output ? " The outputs were equal." : "");
  for (uint32_t i = 0; i < advice.count; i++)
    puts(advice.items[i]);
}

static void write_result(Json *json, const Comparison *comparison, const Contender *contender) {
  static const char *const VERDICTS[] = {"baseline", "faster", "slower", "unclear"};
  json_open(json, NULL, '{');
  json_text(json, "command", str_from(contender->command));
  json_real(json, "speedup", contender->speedup.ratio);
  json_real(json, "low", contender->speedup.low);
  json_real(json, "high", contender->speedup.high);
  json_text(json, "verdict", str_from(VERDICTS[verdict_of(comparison, contender)]));
  json_real(json, "seconds", typical_time(contender));
  json_open(json, "times", '[');
  for (uint32_t i = 0; i < contender->seconds.count; i++)
    json_real(json, NULL, contender->seconds.items[i]);
  json_close(json, ']');
  json_close(json, '}');
}

static void print_json(Arena *arena, const Comparison *comparison, Sentences advice) {
  static const char *const ENDINGS[] = {[ENDING_PRECISION] = "precision",
                                        [ENDING_ROUNDS] = "rounds",
                                        [ENDING_TIME_LIMIT] = "time-limit"};
  const ComparePlan *plan = comparison->plan;
  Buffer out = {.arena = arena};
  Json json = {.out = &out};
  json_open(&json, NULL, '{');
  json_text(&json, "mode", str_from(plan->mode == COMPARE_TOGETHER ? "together" : "turns"));
  json_number(&json, "rounds", comparison->rounds);
  json_text(&json, "ended_by", str_from(ENDINGS[comparison->ending]));
  json_open(&json, "results", '[');
  for (uint32_t i = 0; i < plan->command_count; i++)
    write_result(&json, comparison, &comparison->contenders[i]);
  json_close(&json, ']');
  json_open(&json, "advice", '[');
  for (uint32_t i = 0; i < advice.count; i++)
    json_text(&json, NULL, str_from(advice.items[i]));
  json_close(&json, ']');
  json_close(&json, '}');
  printf("%.*s\n", STR_ARG(buffer_contents(&out)));
}

static bool gains_enough(Arena *arena, const SpeedRequest *request, const Comparison *comparison,
                         uint32_t index, Error *error) {
  const Contender *contender = &comparison->contenders[index];
  const char *command = text_printable(arena, str_from(contender->command));
  if (!request->has_mode &&
      (contender->habit == HABIT_THREADS || contender->habit == HABIT_WAITING))
    return fail(error,
                "--min-speedup needs a --mode here, since the CPU time of command %u (%s) is not "
                "the time that it takes",
                index + 1, command);
  return !index || contender->speedup.ratio >= request->min_speedup ||
         fail(error, "command %u (%s) has a speed-up of %.3f, and --min-speedup is %g", index + 1,
              command, contender->speedup.ratio, request->min_speedup);
}

int speed_compare(Arena *arena, const SpeedRequest *request) {
  Progress progress = {.is_quiet = request->is_quiet, .is_terminal = isatty(STDERR_FILENO)};
  Comparison comparison;
  Error error;
  bool done = comparison_run(arena, &request->plan, show_progress, &progress, &comparison, &error);
  if (progress.has_open_line)
    fputs("\r\033[K", stderr);
  if (!done)
    return console_fail(&error);
  (request->as_json ? print_json : print_words)(arena, &comparison,
                                                gather_advice(arena, &comparison));
  fflush(stdout);
  int status = EXIT_DONE;
  for (uint32_t i = 0; request->min_speedup > 0 && i < request->plan.command_count; i++)
    if (!gains_enough(arena, request, &comparison, i, &error))
      status = console_fail(&error);
  return status;
}
