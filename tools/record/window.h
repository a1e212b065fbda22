/* One stretch of recording with our own sampler, which ends in one profile.
 *
 * It wakes the samplers of a family of processes, reads their bursts, sets their pace, and names
 * what it could not follow. */
#ifndef AFDO_TOOLS_RECORD_WINDOW_H
#define AFDO_TOOLS_RECORD_WINDOW_H

#include "tools/record/governor.h"
#include "tools/record/line.h"
#include "tools/record/obstacles.h"

/* A program's file, kept open in case another takes its name. */
typedef struct HeldProgram {
  const char *path;
  int file;
  dev_t device;
  ino_t inode;
} HeldProgram;

/* Start one with its first three fields. */
typedef struct Window {
  Recording *recording;
  Family *family;
  Profgen *profgen;

  Arena arena;
  VEC(Line *) lines;
  const Line *direct, *reading; /* the second is the one whose files are being opened */
  VEC(HeldProgram) programs;
  PerfWriter *copy;
  Governor governor;
  BurstTotals past; /* with the next two, of the lines that have been read to their ends */
  uint64_t past_cpu_ns;
  Outcome outcome;
  uint64_t started_ns, next_scan_ns, own_start_ns, reading_ns;
  long pause_ms;
  uint32_t attended_count;
} Window;

void window_open(Window *window);

/* Opens the line of a command that is about to start, and returns the path by which it finds that.
 */
bool window_open_direct(Window *window, const char **path, Error *error);

/* Wakes the members that are still asleep. Each that cannot be woken gets its `obstacle`. */
void window_attend(Window *window);

/* Does all that is due, and returns the milliseconds until it should be called again. */
long window_listen(Window *window);

uint64_t window_burst_count(const Window *window);

/* Sends the samplers to sleep, and hands their samples to the profile in the making. Fails, with
 * the cause, if there are none. */
bool window_finish(Window *window, Error *error);

/* Fails only if --perf-data could not be written. */
bool window_close(Window *window, bool keeps_copy, Error *error);

#endif
