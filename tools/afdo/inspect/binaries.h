/* The programs and libraries of a build, from the files and folders that a user names.
 *
 * A named file must be fit to compare with the profile. A folder holds all kinds of things, so of
 * what is in and below it only those that are fit are taken. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_BINARIES_H
#define AFDO_TOOLS_AFDO_INSPECT_BINARIES_H

#include "tools/afdo/inspect/fit.h"

typedef VEC(const char *) BinaryNames;

/* Zero all but the first two. */
typedef struct Binaries {
  Arena *arena;
  bool needs_probes;       /* or else debug information */
  BinaryList list;         /* loaded, each file once */
  BinaryNames taken;       /* their paths */
  BinaryNames passed_over; /* in folders: stripped, or without what the profile needs */
  bool has_folder;
  Map seen; /* a set of files, by device and inode */
} Binaries;

/* Whether the path is a folder or an ELF file. It reads no pipe. */
bool binaries_is_build(const char *path);

/* `named` is not empty. Fails if no binary is found. The caller closes them either way. */
bool binaries_open(Binaries *binaries, const BinaryPaths *named, Error *error);
void binaries_close(Binaries *binaries);

/* What they must have: "probes" or "debug information". */
const char *binaries_need(const Binaries *binaries);

#endif
