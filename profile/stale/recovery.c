#include "profile/stale/recovery.h"

#include "profile/formats/flow_sensitive.h"
#include "profile/stale/gcc_names.h"
#include "profile/stale/membership.h"
#include "profile/stale/renames.h"

/* A round follows a chain of renamed callers one call further. */
enum { MOST_ROUNDS = 12, MOST_VERSIONS = 4 };

typedef struct Loading {
  const Recovery *recovery;
  Profile *profile;
  Outlines outlines; /* of the profile as it is */
} Loading;

static void renew(Loading *loading) {
  const Recovery *recovery = loading->recovery;
  arena_free(&loading->outlines.arena);
  edits_apply(recovery->edits, recovery->selection, loading->profile);
  loading->outlines =
      recovery->bodies.count ? outlines_make(loading->profile, recovery->selection) : (Outlines){0};
}

static bool read_again(Loading *loading, Error *error) {
  const Recovery *recovery = loading->recovery;
  profile_free(loading->profile);
  if (!profile_parse(loading->profile, recovery->path, recovery->file, recovery->selection, error))
    return false;
  profile_join_copies(loading->profile);
  renew(loading);
  return true;
}

static bool hear_names(const Recovery *recovery, void *self, void (*hear)(void *, Guid, Str),
                       Error *error) {
  Profile nothing = {0};
  bool read = profile_parse(&nothing, recovery->path, recovery->file,
                            &(Selection){.listener = {self, hear}}, error);
  profile_free(&nothing);
  return read;
}

static bool find_renames(Loading *loading, RenameSearch *search, Error *error) {
  const Edits *edits = loading->recovery->edits;
  if (renames_want_names(search, loading->profile) &&
      !hear_names(loading->recovery, search, renames_hear, error))
    return false;
  for (unsigned round = 0; round < MOST_ROUNDS; round++) {
    uint32_t known = edits->renames.count;
    renames_propose(search, loading->profile, &loading->outlines);
    if (search->needs_reading && !read_again(loading, error))
      return false;
    search->needs_reading = false;
    renames_judge(search, &loading->outlines);
    if (edits->renames.count == known)
      break;
    renew(loading);
  }
  return true;
}

static void match_versions(const Loading *loading) {
  const Recovery *recovery = loading->recovery;
  Edits found = {.arena = recovery->edits->arena};
  for (uint32_t i = 0; i < recovery->bodies.count; i++) {
    const Body *body = &recovery->bodies.items[i];
    OutlineList versions = outlines_of(&loading->outlines, body->function.guid);
    for (uint32_t v = 0; v < versions.count && v < MOST_VERSIONS; v++) {
      if (versions.items[v]->checksum == body->checksum)
        continue;
      Match match = match_probes(found.arena, body, versions.items[v], recovery->selection);
      match.leads = v == 0;
      edits_add_match(&found, match);
      edits_add_match(recovery->edits, match);
    }
  }
  edits_apply(&found, recovery->selection, loading->profile);
}

static bool find_gcc_names(Loading *loading, Error *error) {
  const Recovery *recovery = loading->recovery;
  Arena scratch = {0};
  Renames guesses = gcc_names_select(&scratch, &recovery->bodies, recovery->selection);
  bool read = !guesses.count || read_again(loading, error);
  for (uint32_t i = 0; read && i < guesses.count; i++)
    if (selection_find(recovery->selection, guesses.items[i].from.guid)->mentioned)
      edits_add_rename(recovery->edits, recovery->selection, guesses.items[i]);
  if (read && guesses.count)
    renew(loading);
  arena_free(&scratch);
  return read;
}

/* Sets `is_member` if any are found. The marks cannot tell, as a crate's units are renamed too. */
static bool find_rust_versions(Loading *loading, bool *is_member, Error *error) {
  const Recovery *recovery = loading->recovery;
  RustSearch search = {.selection = recovery->selection};
  bool read = !rust_versions_want_names(&search, &recovery->rust) ||
              hear_names(recovery, &search, rust_versions_hear, error);
  *is_member = read && rust_versions_select(&search);
  read = read && (!*is_member || read_again(loading, error));
  if (read && *is_member) {
    rust_versions_rename(&search, &loading->outlines, recovery->edits);
    renew(loading);
  }
  arena_free(&search.arena);
  return read;
}

bool recover_profile(Recovery *recovery, Profile *profile, Error *error) {
  Loading loading = {recovery, profile, {.arena = {0}}};
  RenameSearch search =
      renames_start(&recovery->bodies, recovery->selection, recovery->edits, recovery->source);
  bool has_probes = recovery->bodies.count && recovery->bodies.items[0].checksum;
  if (has_probes)
    membership_ask(recovery->selection, &recovery->bodies, recovery->source);
  bool read = read_again(&loading, error);
  if (has_probes)
    membership_note_existed(recovery->selection);
  read = read && find_rust_versions(&loading, &search.is_member, error);
  if (read && profile->kind.from_gcc) {
    read = find_gcc_names(&loading, error);
  } else if (read && has_probes && profile->kind.probes) {
    Membership membership = search.is_member
                                ? MEMBERSHIP_MEMBER
                                : membership_judge(recovery->selection, &recovery->bodies,
                                                   recovery->source, profile, &loading.outlines);
    recovery->is_foreign = membership == MEMBERSHIP_FOREIGN;
    search.is_member = membership == MEMBERSHIP_MEMBER;
    read = recovery->is_foreign || find_renames(&loading, &search, error);
    if (read && !recovery->is_foreign)
      match_versions(&loading);
  }
  arena_free(&loading.outlines.arena);
  arena_free(&search.arena);
  return read;
}
