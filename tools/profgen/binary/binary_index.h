/* Binaries and their separate debug files, by build id, whatever they are called. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_BINARY_INDEX_H
#define AFDO_TOOLS_PROFGEN_BINARY_BINARY_INDEX_H

#include "tools/profgen/binary/binary.h"

/* The best files of one build: those that have most of what a profile needs. */
typedef struct IndexedBuild {
  const char *code, *symbols; /* the first is NULL if there is only a debug file */
  unsigned code_rank, symbols_rank;
} IndexedBuild;

/* A zeroed one is empty. Free its arena. */
typedef struct BinaryIndex {
  Arena arena;
  Map builds;
} BinaryIndex;

/* Passes over what is not an ELF file with a build id. */
void binary_index_add_file(BinaryIndex *index, const char *path);

/* Adds all in and below a folder, and follows links. Fails only if the folder cannot be read. */
bool binary_index_add_folder(BinaryIndex *index, const char *path, Error *error);

/* What to give binary_open(). Either path, or both, may be NULL. */
BinaryPath binary_index_find(const BinaryIndex *index, BuildId id);

#endif
