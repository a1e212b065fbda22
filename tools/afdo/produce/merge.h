/* What afdo merge was asked for, and doing it. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_MERGE_H
#define AFDO_TOOLS_AFDO_PRODUCE_MERGE_H

#include "profile/edit/reshape.h"
#include "profile/edit/sum.h"
#include "profile/formats/formats.h"

#include <regex.h>

typedef struct Pattern {
  regex_t regex;
  const char *text;
} Pattern;

typedef VEC(Pattern *) Patterns;

typedef struct MergePlan {
  Origins inputs;
  const char *output;
  WriteOptions write; /* its threads are those of every step */
  bool skips_unreadable;
  bool by_time;
  bool settles_versions;
  const char *preferred; /* a profile whose versions win, or NULL */
  bool converts;
  Shape shape; /* to convert to */
  Patterns wanted, excluded;
  bool trims_cold, drops_symbol_list;
  uint64_t trim_below, size_limit; /* 0 for none */
} MergePlan;

/* Prints notes and warnings as it goes. */
bool merge_run(const MergePlan *plan, Error *error);

/* Fails if the text is no regular expression. merge_free_patterns() must follow. */
bool merge_add_pattern(Arena *arena, Patterns *patterns, const char *text, Error *error);
void merge_free_patterns(MergePlan *plan);

#endif
