/* Recording with our own sampler: of a command that we start, or of a process that is running, in
 * one window or in many. */
#ifndef AFDO_TOOLS_RECORD_SOFTWARE_H
#define AFDO_TOOLS_RECORD_SOFTWARE_H

#include "tools/record/child.h"
#include "tools/record/window.h"

/* Start one with its recording. */
typedef struct Recorder {
  Recording *recording;
  Family family;
  Child child;
  Window window;
  uint64_t next_window_ns;
  uint64_t patience_ns; /* if not 0, when a wait for a daemon ends, unless one shows itself */
  bool has_started, has_child, has_daemon;
  bool is_over; /* the processes have ended, or a signal has told us to stop */
} Recorder;

/* Fails with the reason if it is plain already that the sampler cannot be used for the command. */
bool software_check(const Recording *recording, Error *error);

/* Records one window, and adds its samples. Whether or not that fails, recorder_end_window() must
 * follow, once the profile is made. It fails if --perf-data could not be written. */
bool recorder_take_window(Recorder *recorder, Profgen *profgen, Error *error);
bool recorder_end_window(Recorder *recorder, bool keeps_copy, Error *error);

/* Waits for the time of the next window. Returns false if there is to be none. */
bool recorder_await_next(Recorder *recorder);

/* Waits for the command to end, if there is one. */
void recorder_stop(Recorder *recorder);

#endif
