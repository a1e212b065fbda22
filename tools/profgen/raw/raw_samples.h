/* Samples that are added up by file and offset, with no look at the files.
 *
 * They are steps like any others, but the number in an Address is that of a RawFile, and the rest
 * is an offset in it. A count is in WEIGHT_SCALE parts of an execution, whatever the rate of
 * sampling was. So a plain sum of windows weights each by its CPU time. */
#ifndef AFDO_TOOLS_PROFGEN_RAW_RAW_SAMPLES_H
#define AFDO_TOOLS_PROFGEN_RAW_RAW_SAMPLES_H

#include "profile/quality.h"
#include "tools/profgen/attribute/steps.h"

/* Weights are in these parts of an execution. */
enum { WEIGHT_SCALE = 16 };

enum {
  RAW_MOST_FILES = 65535,
  RAW_OFFSET_BITS = 40,
  /* The most steps in the file of a sampled window, in any other file, and in memory. */
  RAW_WINDOW_STEPS = 250000,
  RAW_FILE_STEPS = 800000,
  RAW_MEMORY_STEPS = 2000000,
};

typedef struct RawFile {
  Str path; /* ends in a NUL */
  BuildId build_id;
  uint32_t machine; /* as in an ELF header */
  bool is_program;
  uint64_t first_seen_ns; /* since 1970 */
  uint64_t executions;    /* the sum of its steps' counts but for values, as a raw file states it */
} RawFile;

/* A zeroed one is empty. */
typedef struct RawSamples {
  Arena arena;
  VEC(RawFile) files; /* file n is at n - 1 */
  Map file_by_key;
  Steps steps;
  Quality quality; /* without seen_ns, which raw_quality() works out */
  uint64_t windows;
  uint64_t executions; /* the branches of `quality` times their weights */
} RawSamples;

void raw_free(RawSamples *raw);

static inline Address raw_address(uint32_t file, uint64_t offset) {
  return (uint64_t)file << ADDRESS_BITS | offset;
}

static inline uint64_t raw_offset(Address address) {
  return address & ~(UINT64_MAX << ADDRESS_BITS);
}

/* Without the folder, or the mark of a deleted file. */
Str raw_file_name(Str path);

/* Equal for files of one build id; without one, for files of one name. */
uint64_t raw_file_key(const RawFile *file);

/* The C library, the dynamic linker and the sampler, which nobody rebuilds with a profile. */
bool raw_is_runtime(Str path);

/* Returns the number of the file or of its equal, or 0 if there are too many. */
uint32_t raw_add_file(RawSamples *raw, RawFile file);

/* Sets each file's `executions`. */
void raw_weigh_files(RawSamples *raw);

/* Adds all of a window but its files and steps. */
void raw_add_totals(RawSamples *sum, const RawSamples *window);

/* The count that stands for one branch that was seen; at least 1. */
double raw_unit(const RawSamples *raw);
Quality raw_quality(const RawSamples *raw);

/* Leaves at most so many steps and stacks together. The rarest stacks lose all but their innermost
 * frame, and then that too. Only if that is not enough are the rarest steps dropped. */
void raw_fold(RawSamples *raw, uint32_t most);

/* To be called now and then while steps are added. */
void raw_bound_memory(RawSamples *raw);

#endif
