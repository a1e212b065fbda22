/* Our own section of an extbinary file, which LLVM skips. It tells a compile which blocks of the
 * other tables mention its functions, so that it need not look at the rest.
 *
 * A block is INDEX_BLOCK names or entries in a row. A file with an index lists its entries in one
 * order in all its tables. docs/reference/formats.md has the layout. */
#ifndef AFDO_PROFILE_FORMATS_EXTBINARY_INDEX_H
#define AFDO_PROFILE_FORMATS_EXTBINARY_INDEX_H

#include "support/buffer.h"
#include "support/cursor.h"
#include "support/name.h"
#include "support/vec.h"

enum { INDEX_BLOCK = 32, INDEX_NO_NAME = INT32_MAX };

/* The tables whose blocks it locates. */
typedef enum Indexed {
  INDEXED_NAMES,
  INDEXED_CONTEXTS,
  INDEXED_OFFSETS,
  INDEXED_METADATA,
  INDEXED_COUNT
} Indexed;

typedef struct IndexedFunction {
  Guid guid;
  uint32_t name;  /* its place in the name table, or INDEX_NO_NAME */
  bool in_binary; /* the symbol list has it */
  Indexes blocks; /* the entries' blocks that have it in some frame, ascending */
} IndexedFunction;

typedef VEC(IndexedFunction) IndexedFunctions;

typedef struct IndexedChecksum {
  uint64_t checksum;
  uint32_t name;
} IndexedChecksum;

typedef VEC(uint64_t) Positions;

typedef struct IndexDraft {
  uint64_t digest; /* of the other sections */
  uint32_t entry_count;
  Positions starts[INDEXED_COUNT]; /* of each block; none for a table that is empty */
  /* In any order, and with repeats. A clone is listed under its origin's GUID too. */
  IndexedFunctions functions;
  VEC(IndexedChecksum) checksums;
} IndexDraft;

void index_write(IndexDraft *draft, Buffer *out);

/* The reader's view. Damage is recorded in the cursor, as usual. */
typedef struct Index {
  Cursor cursor;
  uint64_t digest;
  uint32_t entry_count;
  Str starts[INDEXED_COUNT], functions, blocks, checksums;
} Index;

/* Returns false if it is damaged. So it does, with no problem in the cursor, for a version that we
 * do not know: the file does without. */
bool index_open(Index *index, Str section);

/* Appends what is listed under a GUID. */
void index_find(Index *index, Arena *arena, Guid guid, IndexedFunctions *found);

/* Appends the places in the name table of the functions with a checksum, unless it is common. */
void index_find_checksum(Index *index, Arena *arena, uint64_t checksum, Indexes *names);

uint64_t index_block_start(Index *index, Indexed table, uint32_t block);

#endif
