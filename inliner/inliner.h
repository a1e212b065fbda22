/* Inlines and promotes the calls of one function, those that gain most for their size first,
 * until the code that runs reaches its size cap.
 *
 * The inliner knows no IR: it works through a host. Each call is judged once, and each verdict is
 * reported. */
#ifndef AFDO_INLINER_INLINER_H
#define AFDO_INLINER_INLINER_H

#include "inliner/policy.h"

typedef struct InlineHost {
  void *self;
  uint64_t (*size_of)(void *self, Guid function); /* 0 if it is not defined */
  /* Where the callee has no context, this only explains a refusal, and need not find a number. */
  InlineCost (*cost)(void *self, const CallSite *site);
  /* Inlines the call and scales the inlinee's probes by the site's share. Appends the calls that
   * this exposes, with their probes as the callee had them, and adds the growth to `size`. Returns
   * NULL, or why it could not. */
  const char *(*inline_call)(void *self, const CallSite *site, CallSites *exposed, CodeSize *size);
  /* Puts a direct call to the target, taken `target.count` times out of `total`, in front of the
   * indirect one. `direct` comes as a copy of the site; sets its call and its callee's name, and
   * adds the growth to `size`. Returns false, with the reason and detail in `verdict`, if the
   * target does not fit. */
  bool (*promote)(void *self, const CallSite *site, CallTarget target, uint64_t total,
                  CallSite *direct, uint64_t *size, Verdict *verdict);
  void (*report)(void *self, const Verdict *verdict);
} InlineHost;

typedef struct InlineJob {
  const InlinePolicy *policy;
  const InlineHost *host;
  const Contexts *contexts;
  Guid function;
  CodeSize size;         /* kept up to date */
  uint64_t bisect_limit; /* of inlines and promotions; likewise */
  /* Results: */
  uint64_t cap, spent;
  Guids imports; /* functions that a ThinLTO back end will want; may repeat */
} InlineJob;

/* `sites` are the function's calls that have a probe and a context, in the order of its code. */
void inline_function(Arena *arena, InlineJob *job, CallSites sites);

#endif
