/* The decision records of a folder, as the plugin wrote them. docs/reference/json.md has the
 * format.
 *
 * Nothing is added up here: one function or call may be in many records. */
#ifndef AFDO_TOOLS_AFDO_REPORT_RECORDS_H
#define AFDO_TOOLS_AFDO_REPORT_RECORDS_H

#include "inliner/verdict.h"
#include "support/error.h"

typedef enum Stage {
  STAGE_COMPILE,
  STAGE_THIN_PRELINK,
  STAGE_FULL_PRELINK,
  STAGE_THIN_BACKEND,
  STAGE_FULL_LINK,
  STAGE_COUNT
} Stage;

typedef struct Place {
  Str file;
  uint64_t line, column; /* 0 without debug information */
} Place;

typedef struct Fates {
  uint64_t applied, recovered, lost;
} Fates;

/* One verdict. */
typedef struct Decision {
  const struct Visit *visit;
  const Node *callee; /* in Records.tree; its ancestors are the call's context */
  bool is_promotion, done, has_cost;
  Reason reason; /* REASON_COUNT for a code that a later plugin has added */
  Str code, detail;
  Place place;
  uint64_t count;
  uint64_t size; /* how much of the budget was spent by then */
  int64_t cost, threshold;
} Decision;

typedef struct Figure {
  Str name;
  Str value; /* a word, or a number in decimal */
} Figure;

/* A decision of any other transformation. The record explains it, so the report need not know it.
 */
typedef struct OtherDecision {
  const struct Visit *visit;
  Str action, subject, code, text, detail;
  bool done;
  Place place;
  uint64_t count;
  VEC(Figure) figures;
} OtherDecision;

/* One function in one record. */
typedef struct Visit {
  const struct Module *module;
  const Symbol *function;
  const Symbol *profiled_as; /* the same, unless it was renamed */
  Place place;
  Fates samples;
  bool stale, matched, is_noinline;
  uint64_t entry_count, size_before, size_after;
  uint64_t budget;         /* 0 if the inliner did not run */
  uint64_t spent;          /* of the budget; at least all of it, if that refused a call */
  VEC(Decision) decisions; /* in the order in which they were made */
  VEC(OtherDecision) others;
} Visit;

typedef struct Limits {
  bool known, inlines;
  uint64_t growth, min, max, frame;
  int64_t hot_threshold, cold_threshold;
} Limits;

/* One record. What an older plugin did not write is empty. */
typedef struct Module {
  Str source, folder, profile, profile_path, digest;
  Stage stage;
  int64_t time; /* of the file, in nanoseconds */
  bool reloading, has_samples, debug_info, by_lines;
  uint64_t total_samples, hot_count;
  Quality quality;
  Limits limits;
  VEC(Visit) visits;
} Module;

typedef VEC(const Module *) Modules;

/* Starts zeroed. The tree has no samples. It owns all the memory, and makes equal names and equal
 * contexts the same pointer. */
typedef struct Records {
  Profile tree;
  Modules modules; /* by file name */
} Records;

/* Fails if a record is damaged, or if there is none. The caller frees the tree either way. */
bool records_read(Records *records, const char *folder, Error *error);

/* The records' word for it. */
const char *stage_name(Stage stage);

static inline bool stage_is_link(Stage stage) {
  return stage == STAGE_THIN_BACKEND || stage == STAGE_FULL_LINK;
}

static inline bool stage_is_prelink(Stage stage) {
  return stage == STAGE_THIN_PRELINK || stage == STAGE_FULL_PRELINK;
}

/* Its reason, with any detail and figures, fit for a terminal. */
const char *records_explain(Arena *arena, const OtherDecision *decision);

/* FILE:LINE:COLUMN, as far as they are known, fit for a terminal. */
const char *place_label(Arena *arena, Place place);

#endif
