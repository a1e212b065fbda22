/* What `afdo show` prints, and the four ways of printing it. docs/reference/inspecting.md
 * describes them. */
#ifndef AFDO_TOOLS_AFDO_INSPECT_SHOW_H
#define AFDO_TOOLS_AFDO_INSPECT_SHOW_H

#include "profile/analysis/call_tree.h"
#include "tools/afdo/output/listing.h"

typedef struct ShowRequest {
  const char *path;
  const char *function; /* NULL for the overview */
  const char *pprof;    /* the file to export to, or NULL */
  bool folded;
} ShowRequest;

/* Returns the exit status. The rest of this header is for the four forms of output. */
int show_run(Listing *listing, ShowRequest request);

typedef struct Overview {
  RankedFunctions functions;
  RankedContexts contexts;
  RankedCalls calls;
} Overview;

typedef struct FunctionView {
  const FunctionSamples *function;
  Calls callers;
  RankedContexts contexts;
  Branch tree;
  Blocks blocks;
  ValueSpan values;
  Calls calls;
} FunctionView;

void show_overview_text(Listing *listing, const FunctionTotals *totals, const Overview *overview);
void show_function_text(Listing *listing, const FunctionTotals *totals, const FunctionView *view);

/* The first two write members of an object that is open, and the last an element of an array. */
void show_summary_json(Listing *listing, const FunctionTotals *totals);
void show_overview_json(Listing *listing, const FunctionTotals *totals, const Overview *overview);
void show_function_json(Listing *listing, const FunctionTotals *totals, const FunctionView *view);

/* Prints every stack, or if there are `functions`, those that pass through one of them. */
void show_folded(Listing *listing, const Profile *profile, const RankedFunctions *functions);

/* Writes every stack to `request.pprof`. */
bool show_pprof(Listing *listing, const Profile *profile, ShowRequest request, Error *error);

#endif
