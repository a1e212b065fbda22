/* The rows of .debug_line. libdw keeps 24 bits of a discriminator, and refuses the line tables of a
 * binary whose probes or flow-sensitive discriminators need more. */
#ifndef AFDO_TOOLS_PROFGEN_LINE_ROWS_H
#define AFDO_TOOLS_PROFGEN_LINE_ROWS_H

#include "support/str.h"

typedef struct LineRow {
  uint64_t start, end;
  uint32_t line, discriminator;
} LineRow;

typedef void RowVisitor(void *self, LineRow row);

/* Calls `visit` for each row of code that was linked. A damaged table is read as far as it goes. */
void line_rows_visit(Str section, RowVisitor *visit, void *self);

#endif
