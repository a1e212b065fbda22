/* Hands out a profile's contexts to the functions of one module.
 *
 * Functions are visited callers first. A caller claims the contexts that it inlines. When a
 * function's turn comes, all its unclaimed contexts are promoted: each leaves its caller, with its
 * whole subtree, and merges into the function's base profile. So each sample describes one copy of
 * the code, and none is lost.
 *
 * This rewrites the profile's tree, which must be private to the module. */
#ifndef AFDO_PROFILE_CONTEXTS_H
#define AFDO_PROFILE_CONTEXTS_H

#include "profile/profile.h"

/* Which stored marks announce that a context will be inlined. */
typedef enum Expectation { EXPECT_NOTHING, EXPECT_PREINLINED, EXPECT_REPLAYED } Expectation;

/* Start one as `(Contexts){.profile = …, .expectation = …}`. It lives in the profile's arena. */
typedef struct Contexts {
  Profile *profile;
  Expectation expectation;
  Map functions;     /* by GUID */
  Map inlined_calls; /* a set of (caller, site, callee) */
} Contexts;

/* First describe the module: the checksum of every function whose probes it holds (0 fits no
 * samples), which of them will be visited, and which calls an earlier stage of the build has
 * inlined already. */
void contexts_set_checksum(Contexts *contexts, Guid function, uint64_t checksum);
void contexts_will_visit(Contexts *contexts, Guid function);
void contexts_note_inlined(Contexts *contexts, Guid caller, Location site, Guid callee);

/* Then prepare the tree. This drops the samples that were taken from another version of a
 * function, and makes each call's record count all its callees, inlined or not. */
void contexts_prepare(Contexts *contexts);

/* Promotes the function's contexts. Returns its base profile, claimed, or NULL if it has none. */
Node *contexts_visit(Contexts *contexts, Guid function);

/* Keeps a context from promotion, as it describes inlined code. */
void contexts_claim(Node *context);

/* A checksum that the profile has for the function and that differs from the module's. */
bool contexts_stale_checksum(const Contexts *contexts, Guid function, uint64_t *checksum);

typedef struct SampleTally {
  uint64_t fitting, stale;
} SampleTally;

/* A function's samples in all its contexts, as they were before the tree was prepared. */
SampleTally contexts_tally(const Contexts *contexts, Guid function);

bool contexts_was_visited(const Contexts *contexts, Guid function);

#endif
