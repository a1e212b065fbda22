/* Adds up any number of profile files, on several threads.
 *
 * The sum does not depend on the order of the files or on the threads. Files stream into it, so it
 * needs memory for the result, and on each thread for one file's tables. */
#ifndef AFDO_PROFILE_EDIT_SUM_H
#define AFDO_PROFILE_EDIT_SUM_H

#include "profile/edit/versions.h"
#include "profile/formats/builder.h"

typedef VEC(Origin) Origins;

typedef struct SumOptions {
  unsigned threads;
  bool mixes_layouts; /* or else inputs of two layouts are an error */
  /* With any of these, a thread has one whole file in memory at a time. */
  const Versions *versions; /* to settle each file by */
  bool skips_unreadable;
  bool removes_copies; /* as profile/analysis/copies.h does */
  bool by_time;        /* scales each file by quality_time_scale(), and refuses one that has none */
} SumOptions;

/* A zeroed Sum is empty. The caller frees it, after a failure too. */
typedef struct Sum {
  Profile by_layout[2];  /* without summaries */
  const char **skipped;  /* for each input: NULL, or why it was left out */
  bool has_two_versions; /* that is why it failed */
  bool mixes_copies;     /* so it is wrong, and has to be made again without them */
  bool mixes_preinlined; /* nested inputs with and without stored decisions */
  Arena arena;
} Sum;

bool sum_files(Sum *sum, const Origins *inputs, SumOptions options, Error *error);
void sum_free(Sum *sum);

/* Counts the versions in each file that can be read. */
void sum_versions(Versions *versions, const Origins *inputs, unsigned threads, bool by_time);

/* Adds one profile to another of its layout, and fails if they disagree on a checksum. */
bool profile_add(Profile *profile, const Profile *other, Error *error);

#endif
