/* The rows of .debug_line.
 *
 * libdw's reader will not do. It refuses a table whose discriminators need more than 24 bits, as
 * probes and flow-sensitive ones do. And it sorts all rows of a unit together, so that those of
 * dropped or folded functions mingle with those of the code at their addresses. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_LINE_ROWS_H
#define AFDO_TOOLS_PROFGEN_BINARY_LINE_ROWS_H

#include "support/str.h"

typedef struct LineRow {
  uint64_t start, end;
  uint32_t line, discriminator;
  uint32_t sequence; /* counted within its table; the rows of one rise, and leave no gaps */
} LineRow;

typedef void RowVisitor(void *self, LineRow row);

/* Calls `visit` for each row of code that was linked. A damaged table is read as far as it goes. */
void line_rows_visit(Str section, RowVisitor *visit, void *self);

/* The part of the section that is one unit's table, which can be visited by itself; or nothing. */
Str line_rows_table_at(Str section, uint64_t offset);

#endif
