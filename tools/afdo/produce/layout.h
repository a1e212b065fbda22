/* `afdo layout`: recordings of a binary become the files that order its next link. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_LAYOUT_H
#define AFDO_TOOLS_AFDO_PRODUCE_LAYOUT_H

#include "tools/layout/layout_files.h"

typedef struct LayoutRequest {
  BinaryPath binary;
  const char *layout, *order, *clusters; /* the files to write; all but one may be NULL */
  Linker linker;
  RecordingPaths startup, recordings;
  bool as_json;
} LayoutRequest;

/* Prints what it wrote. Returns the exit status. */
int layout_run(Arena *arena, const LayoutRequest *request);

#endif
