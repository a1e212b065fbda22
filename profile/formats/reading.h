/* One file on its way into a builder: what the readers of all formats share. */
#ifndef AFDO_PROFILE_FORMATS_READING_H
#define AFDO_PROFILE_FORMATS_READING_H

#include "profile/formats/builder.h"
#include "profile/formats/selection.h"

typedef struct Reading {
  Origin origin;
  Builder *builders[2]; /* by Layout; they may be one */
  unsigned threads;
  bool is_mapped;        /* the file's pages may be let go once they are read */
  const Selection *only; /* NULL for all; extbinary alone can leave the rest unread */
  Arena *arena;          /* for the summary */

  /* What the file says of itself. */
  ProfileKind kind;
  Quality quality;
  Summary summary; /* it has no entries if the format stores none */
} Reading;

/* Recognises the format by its content. Errors name the file. */
bool reading_run(Reading *reading, Str bytes, Error *error);

/* Whether a file that starts so is taken for anything but text in UTF-8. */
bool reading_has_magic(Str start);

#define NO_SAMPLES "the file holds no samples; record the profile again"
#define NO_BURSTS "the recording has no bursts, and is not exact"

/* Far above any real profile, and below what would take the machine down. */
#define MAX_INFLATED_BYTES ((size_t)4 << 30)

#endif
