/* The discriminators in .debug_line. libdw keeps 24 bits of one and a probe's has 29, so it refuses
 * the line tables of a binary with probes. */
#ifndef AFDO_TOOLS_PROFGEN_LINE_ROWS_H
#define AFDO_TOOLS_PROFGEN_LINE_ROWS_H

#include "support/str.h"

typedef void RowVisitor(void *self, uint64_t start, uint64_t end, uint32_t discriminator);

/* Calls `visit` for each row that has a discriminator, with the addresses that it covers. A damaged
 * table is read as far as it goes. */
void line_rows_visit(Str section, RowVisitor *visit, void *self);

#endif
