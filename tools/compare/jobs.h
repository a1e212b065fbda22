/* Shell commands that run side by side, with the CPU time of all their processes.
 *
 * Each job is a session of its own, and this process adopts its orphans. So a job can be counted
 * and stopped whole. Between jobs_open() and jobs_close(), a signal that would end this process
 * makes jobs_wait() fail instead, and takes effect once no job is left. */
#ifndef AFDO_TOOLS_COMPARE_JOBS_H
#define AFDO_TOOLS_COMPARE_JOBS_H

#include "support/error.h"
#include "support/vec.h"

#include <sched.h>
#include <signal.h>

/* Set the first five fields, and zero the rest. A job can be started again once it has ended. */
typedef struct Job {
  const char *command;
  const char *title;      /* for errors */
  unsigned number;        /* the command's $1 */
  const cpu_set_t *cores; /* or NULL for any */
  bool keeps_output;

  bool is_running, has_files;
  int output, errors; /* files in memory, which last until the next start */
  double started, wall_seconds, cpu_seconds;
  bool has_leftovers; /* its shell ended first, and the others were stopped */

  pid_t session;
  bool shell_has_ended;
  int status;
  double kill_time; /* 0 until it is asked to stop */
} Job;

typedef struct Jobs {
  Arena arena;
  VEC(Job *) known;
  sigset_t watched, old_mask;
  sighandler_t old_child_handler;
  int interruption; /* a signal, or 0 */
} Jobs;

/* In seconds, from no particular time. */
double jobs_clock(void);

void jobs_open(Jobs *jobs);

/* Stops what still runs, and closes the jobs' files. */
void jobs_close(Jobs *jobs);

/* The job must stay in place until jobs_close(). */
bool jobs_start(Jobs *jobs, Job *job, Error *error);

/* Waits until a process ends, or that long. Fails if a job has failed, and names it. */
bool jobs_wait(Jobs *jobs, double seconds, Error *error);

/* Sends SIGTERM to the job's processes. Ending by that is then no failure. */
void job_stop(Job *job);

/* How many of its threads have a core, or wait for one. */
unsigned job_runnable_threads(const Job *job);

#endif
