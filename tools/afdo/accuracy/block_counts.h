/* The block counts of one module, as the plugin's afdo-counts pass writes them.
 * pass/report/block_counts.c has the format. */
#ifndef AFDO_TOOLS_AFDO_ACCURACY_BLOCK_COUNTS_H
#define AFDO_TOOLS_AFDO_ACCURACY_BLOCK_COUNTS_H

#include "support/error.h"
#include "support/str.h"
#include "support/vec.h"

typedef struct CountedBlock {
  uint64_t count;
  uint32_t line;
  Indexes probes; /* at least one; more if blocks were merged */
  Str label;
} CountedBlock;

typedef struct CountedFunction {
  uint32_t number; /* the same in every annotation of the module */
  bool local, counted;
  Str symbol, file;
  VEC(CountedBlock) blocks;
} CountedFunction;

typedef VEC(CountedFunction) ModuleCounts;

/* The result points into `text`. `path` is for the error. */
bool block_counts_parse(Arena *arena, const char *path, Str text, ModuleCounts *counts,
                        Error *error);

/* The result lives in the arena. */
bool block_counts_read(Arena *arena, const char *path, ModuleCounts *counts, Error *error);

/* Replaces the counts by those that -pgo-view-raw-counts=text printed. Frequencies are only an
 * estimate where a loop is irreducible, or is left by exit or longjmp. */
bool block_counts_take_raw(Arena *arena, ModuleCounts *counts, Str printed, Error *error);

#endif
