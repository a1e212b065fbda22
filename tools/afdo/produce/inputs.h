/* The profiles that a command line names: files, folders and lists, each with a weight. */
#ifndef AFDO_TOOLS_AFDO_PRODUCE_INPUTS_H
#define AFDO_TOOLS_AFDO_PRODUCE_INPUTS_H

#include "profile/edit/sum.h"

typedef struct Inputs {
  Arena *arena;
  const char *output; /* a folder that holds it does not make it an input */
  Origins files;
} Inputs;

/* Splits [WEIGHT,]PATH. Fails if the weight is out of range. A file with the whole name wins. */
bool inputs_parse(const char *argument, Origin *input, Error *error);

/* Adds a file, or all that are in and below a folder, but for hidden and half-written ones. */
bool inputs_add(Inputs *inputs, Origin input, Error *error);

/* Adds what the lines of a file name. */
bool inputs_add_list(Inputs *inputs, const char *path, Error *error);

#endif
