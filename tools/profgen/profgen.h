/* Makes one profile from any number of recordings: samples → stacks → counts → probes or lines.
 *
 * Samples are added up as they come. Memory is bounded however many there are: the sums are emptied
 * into the profile when they grow large, and its coldest contexts are then merged. */
#ifndef AFDO_TOOLS_PROFGEN_PROFGEN_H
#define AFDO_TOOLS_PROFGEN_PROFGEN_H

#include "tools/profgen/attribute/probe_profile.h"
#include "tools/profgen/attribute/unwinder.h"
#include "tools/profgen/binary/body_names.h"
#include "tools/profgen/raw/raw_samples.h"

/* Sees each sample, in the order of the recording. */
typedef struct SampleObserver {
  void *self;
  void (*observe)(void *self, const Sample *sample);
} SampleObserver;

typedef struct Profgen {
  Binaries binaries;
  BodyNames body_names;
  Unwinder unwinder;
  ProbeAttribution probes;
  SampleObserver observer; /* may be zero */
  Quality quality;         /* the readers and the recorder fill it in */
  double unit; /* if above 1, the steps' counts are weighted, and this much is 1 in the profile */
  double executions; /* the branches of our own sampler times their weights, which gives `unit` */
  /* If set, it opens each file that is to be adopted. It returns a descriptor, which is taken over,
   * or -1 with errno set. The path ends in a NUL. */
  int (*open_file)(void *self, Str path, BuildId id);
  void *self;
  /* Take each file with probes, and each program with debug information, as it is met. */
  bool adopts_binaries;
  bool for_gcc; /* the profile must be line-based, so binaries with probes are not taken */
  /* What our own sampler saw of stripped programs, where binaries are adopted. With `is_raw` it is
   * all that it saw, and no file is opened. */
  RawSamples raw;
  bool is_raw;
  bool is_empty;              /* it has failed only because no sample counts for anything */
  VEC(const char *) warnings; /* for the user */
} Profgen;

void profgen_start(Profgen *profgen);
void profgen_free(Profgen *profgen);

/* Opens and loads a binary, as binary_open() does. */
bool profgen_add_binary(Profgen *profgen, const char *path, const char *debug_path, Error *error);

/* Before a program is recorded: fails if it is plain already that it would not be adopted. */
bool profgen_check_program(const Profgen *profgen, const char *path, Error *error);

/* As binaries_identify(), but it may adopt the file. */
SeenFile *profgen_identify(Profgen *profgen, Str path, BuildId build_id);

void profgen_add_sample(Profgen *profgen, const Sample *sample);

/* Does the work for the samples so far, which otherwise waits for profgen_finish(). */
void profgen_catch_up(Profgen *profgen);

/* The same, and then frees the steps with probes and their stacks, to bound the memory. */
void profgen_empty_steps(Profgen *profgen);

__attribute__((format(printf, 2, 3))) void profgen_warn(Profgen *profgen, const char *format, ...);

/* For callers that use the steps themselves, in place of profgen_finish(). */
void profgen_forget_samples(Profgen *profgen);
void profgen_warn_of_bogus_branches(Profgen *profgen);

/* Always fails, with a message that says where the samples are instead. */
bool profgen_fail_without_samples(Profgen *profgen, Error *error);

/* Fills an empty profile, for the caller to free: with contexts and probes if any binary with
 * probes has samples, and otherwise with lines. Fails if no binary has any. */
bool profgen_finish(Profgen *profgen, Profile *profile, Error *error);

/* Its two halves. The first may leave the profile empty; the second adds the quality, and warns. */
bool profgen_make_profile(Profgen *profgen, Profile *profile, Error *error);
void profgen_judge(Profgen *profgen, Profile *profile);

#endif
