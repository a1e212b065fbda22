#include "tools/record/window.h"

#include "support/clock.h"
#include "support/count.h"
#include "tools/profgen/binary/elf_file.h"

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

static void add_totals(BurstTotals *sum, const BurstTotals *part) {
  sum->bursts += part->bursts;
  sum->branches += part->branches;
  sum->stands_for_ns = count_add(sum->stands_for_ns, part->stands_for_ns);
  sum->cost_ns = count_add(sum->cost_ns, part->cost_ns);
  sum->executions += part->executions;
}

static BurstTotals totals_so_far(const Window *window) {
  BurstTotals totals = window->past;
  for (uint32_t i = 0; i < window->lines.count; i++)
    add_totals(&totals, &window->lines.items[i]->reader.totals);
  return totals;
}

static void set_pace(Window *window) {
  uint64_t own_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - window->own_start_ns;
  BurstTotals totals = totals_so_far(window);
  Spending spending = {.program_ns = (double)window->past_cpu_ns,
                       .user_ns = (double)totals.stands_for_ns,
                       .bursts = (double)totals.bursts,
                       .running_ns = (double)window->reading_ns + (double)totals.cost_ns,
                       .fixed_ns = (double)(own_ns - window->reading_ns)};
  for (uint32_t i = 0; i < window->lines.count; i++) {
    const ChannelReader *reader = &window->lines.items[i]->reader;
    spending.program_ns += (double)reader->channel->cpu_ns;
    spending.fixed_ns += (double)reader->tally.steps.count * FINISHING_NS_PER_STEP;
  }
  const Recording *recording = window->recording;
  uint32_t fixed = recording->exact ? EXACT_PERIOD_US : recording->period_us;
  uint32_t period = fixed ? fixed : governor_period_us(&window->governor, spending);
  double odds =
      totals.branches
          ? fmin(totals.executions / (double)totals.branches / WEIGHT_SCALE + 1, UINT32_MAX)
          : FIRST_BIRTH_ODDS;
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
  window->outcome = (Outcome){.recording = recording, .family = window->family};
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
  Line *line = line_open_direct(window->recording->exact, error);
  if (!line)
    return false;
  /* A whole run is one's own experiment, whose workers may have no way to another line. */
  line->reader.channel->outlasts_user = !window->recording->duration_ns;
  window->direct = line;
  hold_program(window, window->recording->program);
  *path = arena_printf(&window->arena, "/proc/%d/fd/%d", getpid(), line->file);
  return add_line(window, line, error);
}

/* Hands the rest of its samples to the profile in the making. It must have been hung up. */
static void finish_line(Window *window, Line *line) {
  const Channel *channel = line->reader.channel;
  Outcome *outcome = &window->outcome;
  window->reading = line;
  channel_reader_finish(&line->reader);
  add_totals(&window->past, &line->reader.totals);
  window->past_cpu_ns = count_add(window->past_cpu_ns, channel->cpu_ns);
  outcome->has_woken |= channel->process_count != 0;
  outcome->has_other_version |= channel->other_version != 0;
  outcome->problem = outcome->problem ? outcome->problem : channel->problem;
  outcome->gaps = count_add(outcome->gaps, channel->gaps);
}

/* Or a stranger who is given a dead member's id would be woken. A line that is left without guests
 * is closed, as workers may come and go for ever, each in a container of its own. */
static void withdraw_from_dead(Window *window) {
  Arena scratch = {0};
  Map alive = {0};
  for (uint32_t i = 0; i < window->family->members.count; i++) {
    Member *member = &window->family->members.items[i];
    if (member->is_alive)
      map_slot(&scratch, &alive, member_key(member))->pointer = member;
  }
  for (uint32_t i = window->lines.count; i-- > 0;) {
    Line *line = window->lines.items[i];
    line_keep_invitations(line, &alive);
    if (line->invitations.count || line == window->direct || line->reader.copy)
      continue;
    line_hang_up(line);
    finish_line(window, line);
    line_close(line);
    vec_remove(&window->lines, i);
  }
  arena_free(&scratch);
}

/* --- Inviting --- */

static bool suits(const Line *line, const Member *member) {
  const Standing *own = &line->vantage.standing, *other = &member->standing;
  return own->user == other->user && own->root == other->root &&
         own->pid_namespace == other->pid_namespace && line_can_invite(line);
}

static Line *line_for(Window *window, const Member *member, const char *folder, Error *error) {
  for (uint32_t i = 0; i < window->lines.count; i++) {
    Line *line = window->lines.items[i];
    if (suits(line, member) && strcmp(line->folder_name, folder) == 0)
      return line;
  }
  if (window->lines.count == MOST_LINES) {
    error_set(error, "a recording covers at most %d users and containers at once", MOST_LINES);
    return NULL;
  }
  Line *line = line_open_for(member, folder, window->recording->exact, error);
  return line && add_line(window, line, error) ? line : NULL;
}

static bool invite_in(Window *window, const Vantage *vantage, const Member *member,
                      const char *folder, Error *error) {
  Invitation invitation;
  if (!invitation_choose(vantage, folder, member, &invitation, error))
    return false;
  Line *line = line_for(window, member, folder, error);
  return line && line_invite(line, &invitation, error);
}

static bool invite(Window *window, const Member *member, Error *error) {
  static const char *const FOLDERS[] = {INVITATION_FOLDERS};
  for (uint32_t i = 0; i < window->lines.count; i++)
    if (suits(window->lines.items[i], member) && line_has_invited(window->lines.items[i], member))
      return true;
  Vantage vantage = vantage_of(member);
  Error first, second;
  bool is_invited =
      invitation_check_rivals(&vantage, member, error) &&
      (invite_in(window, &vantage, member, FOLDERS[0], &first) ||
       invite_in(window, &vantage, member, FOLDERS[1], &second) ||
       fail(error, "no file for its samples can be made in its %s (%s) or its %s (%s)", FOLDERS[0],
            first.message, FOLDERS[1], second.message));
  vantage_close(&vantage);
  return is_invited;
}

/* One that has changed its user may be about to leave. */
static bool stays_on_direct_line(const Window *window, const Member *member) {
  return window->direct && member->has_handlers &&
         (member->standing.user == geteuid() || !window->recording->duration_ns) &&
         member_maps(member, DIRECT_CHANNEL_NAME, false);
}

/* A sampler drops its channel for a moment at mlockall. One that could not open the direct line
 * again needs an invitation as well. */
static void attend(Window *window, Member *member) {
  Error error;
  bool is_awake = stays_on_direct_line(window, member);
  member->is_attended = (is_awake && member_has_our_rights(member)) ||
                        (obstacles_check(member, &error) && invite(window, member, &error)) ||
                        is_awake;
  window->attended_count += member->is_attended;
  if (member->is_attended) {
    hold_program(window, member_program(member).path);
    member->obstacle = NULL;
  } else if ((!member->obstacle || strcmp(member->obstacle, error.message) != 0) &&
             member_is_readable(member)) {
    member->obstacle = arena_printf(&window->arena, "%s", error.message);
  }
}

static void scan_family(Window *window) {
  for (uint32_t i = 0; i < window->lines.count; i++)
    if (window->lines.items[i] != window->direct) /* a command's orphans become our children */
      line_report_births(window->lines.items[i], window->family);
  family_scan(window->family);
}

/* The last member may have ended before its daemon could tell of its birth. */
static void await_successor(Window *window) {
  do {
    usleep(SHORTEST_SCAN_NS / 1000);
    scan_family(window);
  } while (!window->family->alive_count && family_may_grow(window->family));
}

void window_attend(Window *window) {
  Family *family = window->family;
  scan_family(window);
  if (!family->alive_count && window->recording->pid)
    await_successor(window);
  for (uint32_t i = 0; i < family->members.count; i++)
    if (family->members.items[i].is_alive && !family->members.items[i].is_attended)
      attend(window, &family->members.items[i]);
  withdraw_from_dead(window);
  uint64_t now = clock_ns(CLOCK_MONOTONIC);
  window->next_scan_ns =
      now + count_min(SHORTEST_SCAN_NS + (now - window->started_ns) / 4, LONGEST_SCAN_NS);
}

/* --- Listening --- */

/* Returns the share of its slots that had filled. */
static double read_line(Window *window, Line *line) {
  line_renew(line);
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
  return totals_so_far(window).bursts;
}

/* --- The end --- */

bool window_finish(Window *window, Error *error) {
  for (uint32_t i = 0; i < window->lines.count; i++)
    line_hang_up(window->lines.items[i]);
  scan_family(window);
  for (uint32_t i = 0; i < window->lines.count; i++)
    finish_line(window, window->lines.items[i]);
  if (window->copy && window->past.bursts > window->lines.items[0]->reader.totals.bursts)
    profgen_warn(window->profgen,
                 "%s lacks the samples of some processes, such as another user's or container's",
                 window->recording->perf_data);
  window->recording->added_ns = window->past.cost_ns;
  window->outcome.bursts = window->past.bursts;
  window->outcome.has_invited = window->attended_count != 0;
  return obstacles_judge(&window->outcome, window->profgen, error);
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
