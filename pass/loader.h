/* The state of the afdo-load pass: for the module, and for the function being visited. */
#ifndef AFDO_PASS_LOADER_H
#define AFDO_PASS_LOADER_H

#include "inliner/inliner.h"
#include "pass/ir/ir.h"
#include "pass/plugin.h"
#include "pass/report/dumps.h"
#include "pass/report/record.h"
#include "profile/stale/edits.h"

typedef struct Loader {
  const PassRun *run;
  Arena arena;
  Profile profile;
  Selection selection;
  Edits edits;
  Contexts contexts;
  InlinePolicy policy;
  bool inlines;
  bool cap_binds_llvm;          /* its regular inliner too */
  bool grows_once;              /* a link adds nothing to the cap of the compile */
  bool already_annotated;       /* an earlier stage of the build has applied the profile already */
  bool link_will_reload;        /* it will apply the profile again, to all of this code */
  bool keeps_probes;            /* the binary is to be recorded again by them */
  bool has_same_discriminators; /* as a line-based profile: LLVM gave those of both */
  Values definitions;
  Map checksums; /* by GUID, of all the code that the module holds; 0 where two differ */
  Map definition_by_guid;
  Map guids;             /* by function or subprogram */
  uint64_t bisect_limit; /* of inlines and promotions */
  uint64_t frame_limit;
  Map escaping_parameters; /* belongs to frame_budget.h */
  Dumps dumps;
  DecisionRecord *record; /* NULL unless one was asked for */
} Loader;

/* It belongs to frame_budget.h. */
typedef struct FrameBudget {
  uint64_t limit;
  bool is_users; /* from -finline-max-stacksize */
  Map growth;    /* by inlined context: the bytes of its variables and of those around it */
} FrameBudget;

typedef struct Visit {
  Loader *loader;
  Arena arena;
  LLVMValueRef function;
  Guid guid;
  Node *base;         /* may be NULL when already_annotated */
  Map frames;         /* by inlined call and callee */
  Map inlined;        /* the set of contexts inlined in this visit */
  Map stand_ins;      /* by indirect call: a context made from its value profile */
  Map guard_hits;     /* by the block that a guard of this visit leads to */
  Map guarded_shares; /* by the calls behind those guards */
  FrameBudget frame_budget;
} Visit;

#endif
