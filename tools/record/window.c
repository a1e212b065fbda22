#include "tools/record/window.h"

#include "support/clock.h"
#include "support/count.h"
#include "tools/profgen/binary/elf_file.h"
#include "tools/record/obstacles.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  /* Each time that the recorder wakes, it may push the program out of the processor's caches. */
  FIRST_PAUSE_MS = 25,
  LONGEST_PAUSE_MS = 400,
  EXACT_PERIOD_US = 1000,
  /* What making the profile takes for each step of a tally, as measured on CPython. */
  FINISHING_NS_PER_STEP = 3000,
  FIRST_BIRTH_ODDS = 256,
  MOST_LINES = 16,
  MOST_HELD_PROGRAMS = 64,
};

/* A service changes most as it starts, so the time between two scans of /proc grows up to this. */
static const uint64_t SHORTEST_SCAN_NS = 20000000, LONGEST_SCAN_NS = 1000000000;

/* --- Files --- */

static void hold_program(Window *window, const char *link) {
  enum { DELETED = sizeof " (deleted)" - 1 };
  struct stat status;
  if (window->programs.count == MOST_HELD_PROGRAMS || stat(link, &status) != 0 ||
      !S_ISREG(status.st_mode))
    return;
  for (uint32_t i = 0; i < window->programs.count; i++)
    if (window->programs.items[i].device == status.st_dev &&
        window->programs.items[i].inode == status.st_ino)
      return;
  char path[PATH_MAX];
  int file = open(link, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0
                            : readlink(arena_printf(&window->arena, "/proc/self/fd/%d", file), path,
                                       sizeof path);
  if (file < 0)
    return;
  length -= length > DELETED && !status.st_nlink ? DELETED : 0;
  vec_push(&window->arena, &window->programs,
           (HeldProgram){arena_string(&window->arena, path, length > 0 ? (size_t)length : 0), file,
                         status.st_dev, status.st_ino});
}

static bool is_held_as(const HeldProgram *held, Str path, BuildId id) {
  if (!build_id_is_known(id))
    return str_is(path, held->path);
  char again[64];
  snprintf(again, sizeof again, "/proc/self/fd/%d", held->file);
  ElfFile file;
  Error ignored;
  if (!elf_file_open(&file, again, &ignored))
    return false;
  bool is_same = build_id_equal(elf_file_build_id(&file), id);
  elf_file_close(&file);
  return is_same;
}

static int open_file(void *self, Str path, BuildId id) {
  const Window *window = self;
  for (uint32_t i = 0; i < window->programs.count; i++)
    if (is_held_as(&window->programs.items[i], path, id))
      return fcntl(window->programs.items[i].file, F_DUPFD_CLOEXEC, 0);
  return vantage_open_file(&window->reading->vantage, path.data);
}

/* --- The pace --- */

static void set_pace(Window *window) {
  uint64_t own_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - window->own_start_ns;
  Spending spending = {.running_ns = (double)window->reading_ns,
                       .fixed_ns = (double)(own_ns - window->reading_ns)};
  double branches = 0, executions = 0;
  for (uint32_t i = 0; i < window->lines.count; i++) {
    const ChannelReader *reader = &window->lines.items[i]->reader;
    spending.program_ns += (double)reader->channel->cpu_ns;
    spending.user_ns += (double)reader->totals.stands_for_ns;
    spending.bursts += (double)reader->totals.bursts;
    spending.running_ns += (double)reader->totals.cost_ns;
    spending.fixed_ns += (double)reader->tally.steps.count * FINISHING_NS_PER_STEP;
    branches += (double)reader->totals.branches;
    executions += reader->totals.executions;
  }
  const Recording *recording = window->recording;
  uint32_t fixed = recording->exact ? EXACT_PERIOD_US : recording->period_us;
  uint32_t period = fixed ? fixed : governor_period_us(&window->governor, spending);
  double odds =
      branches ? fmin(executions / branches / WEIGHT_SCALE + 1, UINT32_MAX) : FIRST_BIRTH_ODDS;
  for (uint32_t i = 0; i < window->lines.count; i++) {
    window->lines.items[i]->reader.channel->period_us = period;
    window->lines.items[i]->reader.channel->birth_odds = (uint32_t)odds;
  }
}

/* --- Lines --- */

void window_open(Window *window) {
  const Recording *recording = window->recording;
  window->profgen->open_file = open_file;
  window->profgen->self = window;
  window->profgen->quality.is_exact = recording->exact && recording->thinning <= 1;
  window->governor.share = recording->overhead;
  window->pause_ms = recording->exact ? 1 : FIRST_PAUSE_MS;
  window->started_ns = clock_ns(CLOCK_MONOTONIC);
  window->own_start_ns = recording->own_start_ns;
  family_renew(window->family);
}

/* A perf.data file has the addresses of one line, which is the first. */
static bool add_line(Window *window, Line *line, Error *error) {
  const Recording *recording = window->recording;
  line->reader.thinning = recording->thinning;
  channel_reader_start(&line->reader, window->profgen, recording->exact);
  vec_push(&window->arena, &window->lines, line);
  set_pace(window);
  if (!recording->perf_data || window->lines.count > 1)
    return true;
  PerfWriter *copy = NEW(&window->arena, PerfWriter);
  if (!perf_writer_start(copy, recording->perf_data, &line->reader.map, error))
    return false;
  window->copy = line->reader.copy = copy;
  return true;
}

bool window_open_direct(Window *window, const char **path, Error *error) {
  Line *line = NEW(&window->arena, Line);
  if (!line_open_direct(line, window->recording->exact, error))
    return false;
  window->direct = line;
  hold_program(window, window->recording->program);
  *path = arena_printf(&window->arena, "/proc/%d/fd/%d", getpid(), line->file);
  return add_line(window, line, error);
}

static bool is_line_for(const Line *line, Standing standing) {
  Standing own = line->vantage.standing;
  return own.user == standing.user && own.root == standing.root &&
         own.pid_namespace == standing.pid_namespace && line_can_invite(line);
}

static bool invite(Window *window, const Member *member, Error *error) {
  for (uint32_t i = 0; i < window->lines.count; i++)
    if (is_line_for(window->lines.items[i], member->standing))
      return line_invite(window->lines.items[i], member, error);
  if (window->lines.count == MOST_LINES)
    return fail(error, "a recording covers at most %d users and containers", MOST_LINES);
  Line *line = NEW(&window->arena, Line);
  return line_open_for(line, member, window->recording->exact, error) &&
         add_line(window, line, error) && line_invite(line, member, error);
}

static void attend(Window *window, Member *member) {
  Error error;
  bool is_awake =
      member->has_handlers && window->direct && member_maps(member, DIRECT_CHANNEL_NAME, false);
  member->is_attended =
      is_awake || (obstacles_check(member, &error) && invite(window, member, &error));
  window->attended_count += member->is_attended;
  if (member->is_attended) {
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/exe", member->pid);
    hold_program(window, link);
    member->obstacle = NULL;
  } else if (!member->obstacle || strcmp(member->obstacle, error.message) != 0) {
    member->obstacle = arena_printf(&window->arena, "%s", error.message);
  }
}

/* Or a stranger who is given a dead member's id would be woken. */
static void withdraw_from_dead(const Window *window) {
  Arena scratch = {0};
  Map alive = {0};
  for (uint32_t i = 0; i < window->family->members.count; i++)
    if (window->family->members.items[i].is_alive)
      map_slot(&scratch, &alive, (uint64_t)window->family->members.items[i].own_pid);
  for (uint32_t i = 0; i < window->lines.count; i++)
    line_keep_invitations(window->lines.items[i], &alive);
  arena_free(&scratch);
}

void window_attend(Window *window) {
  Family *family = window->family;
  family_scan(family);
  for (uint32_t i = 0; i < family->members.count; i++)
    if (family->members.items[i].is_alive && !family->members.items[i].is_attended)
      attend(window, &family->members.items[i]);
  withdraw_from_dead(window);
  uint64_t now = clock_ns(CLOCK_MONOTONIC);
  window->next_scan_ns =
      now + count_min(SHORTEST_SCAN_NS + (now - window->started_ns) / 4, LONGEST_SCAN_NS);
}

/* Returns the share of its slots that had filled. */
static double read_line(Window *window, Line *line) {
  if (!line_renew(line))
    for (uint32_t i = 0; i < window->family->members.count; i++)
      window->family->members.items[i].is_attended = false;
  window->reading = line;
  channel_reader_meet_files(&line->reader);
  uint64_t before = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  uint32_t taken = channel_reader_drain(&line->reader, clock_ns(CLOCK_MONOTONIC));
  window->reading_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before;
  return (double)taken / line->reader.slot_count;
}

/* The pause is what lets about a third of the slots fill. */
long window_listen(Window *window) {
  if (clock_ns(CLOCK_MONOTONIC) >= window->next_scan_ns)
    window_attend(window);
  double filled = 0;
  for (uint32_t i = 0; i < window->lines.count; i++)
    filled = fmax(filled, read_line(window, window->lines.items[i]));
  set_pace(window);
  double pause = (double)(window->pause_ms + 1) / fmax(3 * filled, 0.75);
  window->pause_ms = (long)fmin(pause, window->recording->exact ? 1 : LONGEST_PAUSE_MS);
  return window->pause_ms;
}

uint64_t window_burst_count(const Window *window) {
  uint64_t count = 0;
  for (uint32_t i = 0; i < window->lines.count; i++)
    count += window->lines.items[i]->reader.totals.bursts;
  return count;
}

/* --- The end --- */

bool window_finish(Window *window, Error *error) {
  Outcome outcome = {.recording = window->recording, .family = window->family};
  for (uint32_t i = 0; i < window->lines.count; i++)
    line_hang_up(window->lines.items[i]);
  family_scan(window->family);
  window->recording->added_ns = 0;
  for (uint32_t i = 0; i < window->lines.count; i++) {
    Line *line = window->lines.items[i];
    const Channel *channel = line->reader.channel;
    window->reading = line;
    channel_reader_finish(&line->reader);
    window->recording->added_ns += line->reader.totals.cost_ns;
    outcome.has_woken |= channel->process_count != 0;
    outcome.has_other_version |= channel->other_version != 0;
    outcome.problem = outcome.problem ? outcome.problem : channel->problem;
    outcome.gaps = count_add(outcome.gaps, channel->gaps);
    if (window->copy && !line->reader.copy && line->reader.totals.bursts)
      profgen_warn(window->profgen,
                   "%s lacks the samples of processes of another user or container",
                   window->recording->perf_data);
  }
  outcome.bursts = window_burst_count(window);
  outcome.has_invited = window->attended_count != 0;
  return obstacles_judge(&outcome, window->profgen, error);
}

bool window_close(Window *window, bool keeps_copy, Error *error) {
  bool is_copied = !window->copy || perf_writer_finish(window->copy, keeps_copy, error);
  for (uint32_t i = 0; i < window->lines.count; i++)
    line_close(window->lines.items[i]);
  for (uint32_t i = 0; i < window->programs.count; i++)
    close(window->programs.items[i].file);
  window->profgen->open_file = NULL;
  arena_free(&window->arena);
  return is_copied;
}
