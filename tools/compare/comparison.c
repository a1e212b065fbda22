#include "tools/compare/comparison.h"

#include "support/file.h"
#include "support/text.h"
#include "tools/compare/jobs.h"

#include <math.h>

/* In seconds: between looks at a command's threads, and otherwise. */
static const double GLANCE = 0.004, LONG_WAIT = 1;

/* A command that keeps more threads busy than the first, or fewer than the second, is one whose CPU
 * time does not tell how long it takes. */
static const double MANY_THREADS = 1.3, FEW_THREADS = 0.7;
enum { FEWEST_GLANCES = 5 };

/* The jobs of one command. Without a preparation or a client, that job's command is NULL. */
typedef struct Lane {
  Job preparation, command, client;
  unsigned glances, threads_seen;
  double last_cpu_seconds;
} Lane;

typedef struct Track {
  Arena *arena;
  const ComparePlan *plan;
  Comparison *comparison;
  Jobs *jobs;
  Lane *lanes;
  cpu_set_t shared_core, other_cores;
  uint64_t expected_output; /* a digest */
  bool has_expected_output;
} Track;

static bool choose_cores(Track *track, Error *error) {
  int core = track->plan->core == ANY_CORE ? sched_getcpu() : track->plan->core;
  if (sched_getaffinity(0, sizeof track->other_cores, &track->other_cores) != 0 || core < 0)
    return fail_errno(error, "this process", "find the cores of");
  if (!CPU_ISSET(core, &track->other_cores))
    return fail(error, "--core: this process may not use core %d", core);
  CPU_SET(core, &track->shared_core);
  if (CPU_COUNT(&track->other_cores) > 1)
    CPU_CLR(core, &track->other_cores);
  return true;
}

static Lane new_lane(Track *track, unsigned number) {
  const ComparePlan *plan = track->plan;
  Arena *arena = track->arena;
  const char *command = plan->commands[number - 1];
  const char *title =
      arena_printf(arena, "command %u (%s)", number, text_printable(arena, str_from(command)));
  const cpu_set_t *aside = plan->mode == COMPARE_TOGETHER ? &track->other_cores : NULL;
  return (Lane){
      .preparation = {.command = plan->preparation,
                      .title = arena_printf(arena, "--prepare for %s", title),
                      .number = number},
      .command = {.command = command,
                  .title = title,
                  .number = number,
                  .keeps_output = plan->needs_same_output && !plan->client},
      .client = {.command = plan->client,
                 .title = arena_printf(arena, "--client for %s", title),
                 .number = number,
                 .cores = aside,
                 .keeps_output = plan->needs_same_output},
  };
}

static bool is_busy(const Lane *lane) {
  return lane->command.is_running || lane->client.is_running;
}

/* Waits a while, and stops each server whose client is done. */
static bool advance(Track *track, double seconds, Error *error) {
  if (!jobs_wait(track->jobs, seconds, error))
    return false;
  for (uint32_t i = 0; track->plan->client && i < track->plan->command_count; i++) {
    Job *server = &track->lanes[i].command;
    if (!track->lanes[i].client.is_running)
      job_stop(server);
    else if (server->shell_has_ended)
      return fail(error, "%s ended before its client; a server must stay in the foreground",
                  server->title);
  }
  return true;
}

static bool prepare(Track *track, Lane *lane, Error *error) {
  bool done = !track->plan->preparation || jobs_start(track->jobs, &lane->preparation, error);
  while (done && lane->preparation.is_running)
    done = advance(track, LONG_WAIT, error);
  return done;
}

static bool start(Track *track, Lane *lane, const cpu_set_t *cores, Error *error) {
  lane->command.cores = cores;
  return jobs_start(track->jobs, &lane->command, error) &&
         (!track->plan->client || jobs_start(track->jobs, &lane->client, error));
}

static bool finish(Track *track, Lane *lane, bool counts_threads, Error *error) {
  while (is_busy(lane)) {
    if (!advance(track, counts_threads ? GLANCE : LONG_WAIT, error))
      return false;
    if (counts_threads && lane->command.is_running) {
      lane->glances++;
      lane->threads_seen += job_runnable_threads(&lane->command);
    }
  }
  return true;
}

/* The first run of all is the baseline's, and sets what the others must print. */
static bool check_output(Track *track, const Lane *lane, Error *error) {
  const Job *job = track->plan->client ? &lane->client : &lane->command;
  if (!job->keeps_output)
    return true;
  InputFile output;
  if (!file_open_descriptor(&output, job->output, job->title, error))
    return false;
  uint64_t digest = file_digest(output.bytes);
  file_close(&output);
  if (!track->has_expected_output)
    track->expected_output = digest;
  track->has_expected_output = true;
  if (digest == track->expected_output)
    return true;
  if (lane == track->lanes)
    return fail(error, "the output of %s differs from one run to the next", job->title);
  return fail(error, "the output of %s differs from that of %s", job->title,
              track->lanes->command.title);
}

static bool run_alone(Track *track, Lane *lane, bool counts_threads, Error *error) {
  return prepare(track, lane, error) && start(track, lane, NULL, error) &&
         finish(track, lane, counts_threads, error) && check_output(track, lane, error);
}

/* On a crowded machine any command gets little CPU for its time, so that alone proves no waiting.
 */
static Habit habit_of(const Lane *lane) {
  if (lane->glances < FEWEST_GLANCES)
    return HABIT_UNKNOWN;
  double threads = fmax((double)lane->threads_seen / lane->glances,
                        lane->command.cpu_seconds / lane->command.wall_seconds);
  if (threads > MANY_THREADS)
    return HABIT_THREADS;
  if (threads >= FEW_THREADS)
    return HABIT_ONE_BUSY_THREAD;
  return lane->client.command ? HABIT_UNKNOWN : HABIT_WAITING;
}

static bool warm_up(Track *track, Error *error) {
  for (uint32_t round = 0; round < track->plan->warm_ups; round++) {
    for (uint32_t i = 0; i < track->plan->command_count; i++) {
      if (!run_alone(track, &track->lanes[i], true, error))
        return false;
      track->comparison->contenders[i].habit = habit_of(&track->lanes[i]);
      track->lanes[i].last_cpu_seconds = track->lanes[i].command.cpu_seconds;
    }
  }
  return true;
}

static bool goes_by_cpu_time(const Comparison *comparison) {
  const ComparePlan *plan = comparison->plan;
  bool suits = plan->prefers_cpu_time;
  for (uint32_t i = 0; i < plan->command_count; i++)
    suits &= comparison->contenders[i].habit == HABIT_ONE_BUSY_THREAD;
  return suits || plan->mode == COMPARE_TOGETHER;
}

static void note_time(Track *track, Lane *lane) {
  Contender *contender = &track->comparison->contenders[lane - track->lanes];
  const Job *timed = track->plan->client ? &lane->client : &lane->command;
  double seconds = track->comparison->by_cpu_time ? lane->command.cpu_seconds : timed->wall_seconds;
  vec_push(track->arena, &contender->seconds, fmax(seconds, 1e-6));
  lane->last_cpu_seconds = lane->command.cpu_seconds;
  contender->wall_seconds = timed->wall_seconds;
  contender->left_processes |= lane->command.has_leftovers;
}

/* Each round starts with another command, so that no place in the order is any one's. */
static Lane *in_order(const Track *track, uint32_t place) {
  return &track->lanes[(track->comparison->rounds + place) % track->plan->command_count];
}

static bool take_turns(Track *track, Error *error) {
  for (uint32_t place = 0; place < track->plan->command_count; place++) {
    if (!run_alone(track, in_order(track, place), false, error))
      return false;
    note_time(track, in_order(track, place));
  }
  return true;
}

/* Waits until only one lane is busy, and returns it, or NULL if the last ones ended together. */
static bool await_straggler(Track *track, Lane **straggler, Error *error) {
  for (;;) {
    uint32_t busy = 0;
    *straggler = NULL;
    for (uint32_t i = 0; i < track->plan->command_count; i++) {
      busy += is_busy(&track->lanes[i]);
      *straggler = is_busy(&track->lanes[i]) ? &track->lanes[i] : *straggler;
    }
    if (busy <= 1)
      return true;
    if (!advance(track, LONG_WAIT, error))
      return false;
  }
}

/* A command that is left alone has the core's caches to itself, as the others never had. If that
 * would last for over a twentieth of its run, returns the next slowest, to run again. */
static Lane *company_for(const Track *track, const Lane *straggler) {
  Lane *next = NULL;
  for (uint32_t place = 0; place < track->plan->command_count; place++) {
    Lane *lane = in_order(track, place);
    if (lane != straggler && (!next || lane->last_cpu_seconds > next->last_cpu_seconds))
      next = lane;
  }
  return next && straggler->last_cpu_seconds > 1.05 * next->last_cpu_seconds ? next : NULL;
}

static bool run_together(Track *track, Error *error) {
  uint32_t count = track->plan->command_count;
  bool done = true;
  for (uint32_t place = 0; done && place < count; place++)
    done = prepare(track, in_order(track, place), error);
  for (uint32_t place = 0; done && place < count; place++)
    done = start(track, in_order(track, place), &track->shared_core, error);
  Lane *straggler;
  if (!done || !await_straggler(track, &straggler, error))
    return false;
  for (uint32_t i = 0; i < count; i++)
    if (&track->lanes[i] != straggler)
      note_time(track, &track->lanes[i]);

  Lane *company = straggler ? company_for(track, straggler) : NULL;
  while (done && company && is_busy(straggler))
    done = check_output(track, company, error) && prepare(track, company, error) &&
           start(track, company, &track->shared_core, error) &&
           finish(track, company, false, error);
  for (uint32_t i = 0; done && i < count; i++)
    done = finish(track, &track->lanes[i], false, error) &&
           check_output(track, &track->lanes[i], error);
  if (done && straggler)
    note_time(track, straggler);
  return done;
}

static Ending take_stock(Comparison *comparison) {
  const ComparePlan *plan = comparison->plan;
  Contender *baseline = comparison->contenders;
  bool is_settled = true;
  baseline->speedup = (Speedup){1, 1, 1, comparison->rounds};
  for (Contender *each = baseline + 1; each < baseline + plan->command_count; each++) {
    each->speedup =
        speedup_estimate(baseline->seconds.items, each->seconds.items, comparison->rounds);
    is_settled &= speedup_is_settled(each->speedup, plan->precision);
  }
  if (plan->rounds ? comparison->rounds == plan->rounds : is_settled)
    return plan->rounds ? ENDING_ROUNDS : ENDING_PRECISION;
  bool has_interval = comparison->rounds > 1;
  return has_interval && comparison->elapsed >= plan->time_limit ? ENDING_TIME_LIMIT : ENDING_NONE;
}

bool comparison_run(Arena *arena, const ComparePlan *plan, CompareProgress *progress, void *context,
                    Comparison *comparison, Error *error) {
  uint32_t count = plan->command_count;
  *comparison = (Comparison){.plan = plan, .contenders = NEW_ARRAY(arena, Contender, count)};
  Jobs jobs;
  Track track = {.arena = arena, .plan = plan, .comparison = comparison, .jobs = &jobs};
  if (!choose_cores(&track, error))
    return false;
  track.lanes = NEW_ARRAY(arena, Lane, count);
  for (uint32_t i = 0; i < count; i++) {
    comparison->contenders[i].command = plan->commands[i];
    track.lanes[i] = new_lane(&track, i + 1);
  }

  jobs_open(&jobs);
  double started = jobs_clock();
  bool done = warm_up(&track, error);
  comparison->by_cpu_time = goes_by_cpu_time(comparison);
  while (done && !comparison->ending) {
    done = plan->mode == COMPARE_TOGETHER ? run_together(&track, error) : take_turns(&track, error);
    if (!done)
      break;
    comparison->rounds++;
    comparison->elapsed = jobs_clock() - started;
    comparison->ending = take_stock(comparison);
    progress(comparison, context);
  }
  jobs_close(&jobs);
  return done;
}
