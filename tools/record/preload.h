/* The environment that makes the dynamic linker load the sampler into a command. */
#ifndef AFDO_TOOLS_RECORD_PRELOAD_H
#define AFDO_TOOLS_RECORD_PRELOAD_H

#include "tools/record/family.h"

bool preload_find_sampler(Arena *arena, const char **path, Error *error);

/* For a command that we stay beside. Gives "LD_PRELOAD=…", which holds for as long as we run. */
bool preload_while_we_run(Arena *arena, char **variable, Error *error);

/* The same for any library, which becomes the last of the list. */
bool preload_library(Arena *arena, const char *path, char **variable, Error *error);

/* For a command that we become. Changes our own environment, unless it fails. */
bool preload_for_good(Error *error);

/* Fails if a process's environment names a sampler that it cannot open, and says why. */
bool preload_check_reach(const Member *member, Error *error);

#endif
