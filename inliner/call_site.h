/* A call in the IR, and what the profile says of it.
 *
 * Promotion splits an indirect call into direct ones and a fallback, which all carry its probe. The
 * profile itself says how the count divides among them: each direct call has its target's, and the
 * fallback the rest. So once it is divided, a share is relative to the copies with the same callee.
 */
#ifndef AFDO_INLINER_CALL_SITE_H
#define AFDO_INLINER_CALL_SITE_H

#include "probes/discriminator.h"
#include "profile/profile.h"

typedef VEC(Guid) Guids;

typedef struct CallSite {
  void *call, *location; /* the host's; the location outlives the call */
  Node *context;         /* of the function, or the inlinee, whose code makes the call */
  Location at;           /* in the context */
  Probe probe;           /* made up, for a line-based profile */
  double share;          /* set by call_sites_share() */
  uint32_t depth;        /* how many inlined calls it is inside */
  bool indirect;
  Guid callee;     /* of a direct call */
  Str callee_name; /* likewise */
  Guids promoted;  /* of an indirect call: the targets that no longer reach it */
} CallSite;

typedef VEC(CallSite) CallSites;

/* Sets the shares of a body's sites from their probes. `whole` is the share of that body. */
void call_sites_share(CallSites *sites, double whole);

/* How often this copy of the call ran. Returns false if that is unknown. */
bool call_site_count(const CallSite *site, uint64_t *count);

/* The same, but with the calls that promotion has taken from it. */
uint64_t call_site_original_count(const CallSite *site);

/* An indirect call's targets that still reach it, the most frequent first. */
CallTargets call_site_targets(Arena *arena, const CallSite *site);

/* The context that a callee has at this site, or NULL. */
Node *call_site_callee_context(const CallSite *site, Guid callee);

#endif
