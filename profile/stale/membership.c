#include "profile/stale/membership.h"

#include "profile/stale/checksum.h"
#include "profile/stale/provenance.h"

void membership_ask(Selection *selection, const Bodies *bodies, Guid source) {
  Arena scratch = {0};
  for (uint32_t i = 0, count = selection->functions.count; i < count; i++)
    provenance_ask(selection, provenance_existed(&scratch, selection->functions.items[i]->guid));
  for (uint32_t i = 0; i < bodies->count; i++)
    if (!bodies->items[i].is_shared)
      provenance_ask(selection,
                     provenance_in_source(&scratch, bodies->items[i].function.guid, source));
  provenance_ask(selection, str_from(PROVENANCE_IS_LISTED));
  arena_free(&scratch);
}

typedef struct Evidence {
  Arena arena;
  const Selection *selection;
  Guid source;
  bool has_provenance;
  bool is_own;         /* some function is surely the profiled one */
  bool is_listed;      /* the program had some function of that name, which did not run */
  bool has_difference; /* some function is new, or calls nothing that it called */
  bool shares_main, shares_other;
} Evidence;

static void compare_version(Evidence *evidence, const Body *body, const Outline *old) {
  bool is_main = str_is(body->function.name, "main"), fits = old->checksum == body->checksum;
  bool was_here = provenance_is_found(
      evidence->selection,
      provenance_in_source(&evidence->arena, body->function.guid, evidence->source));
  Match match = match_probes(&evidence->arena, body, old, evidence->selection);
  bool has_other_calls = !fits && match.call_count && !match.same_call_count;
  evidence->is_own |=
      match.same_call_count ||
      (fits && (!evidence->has_provenance || (!is_main && checksum_is_telling(body->checksum)))) ||
      (was_here && !(is_main && has_other_calls)); /* many a program has a main.c */
  evidence->has_difference |= has_other_calls;
  evidence->shares_main |= is_main;
  evidence->shares_other |= !is_main;
}

Membership membership_judge(Selection *selection, const Bodies *bodies, Guid source,
                            const Profile *profile, const Outlines *outlines) {
  Evidence evidence = {.selection = selection,
                       .source = source,
                       .has_provenance =
                           provenance_is_found(selection, str_from(PROVENANCE_IS_LISTED))};
  for (uint32_t i = 0; evidence.has_provenance && i < selection->functions.count; i++) {
    Selected *selected = selection->functions.items[i];
    selected->existed =
        provenance_is_found(selection, provenance_existed(&evidence.arena, selected->guid));
  }
  for (const Body *body = bodies->items; !evidence.is_own && body < bodies->items + bodies->count;
       body++) {
    if (body->is_shared)
      continue;
    bool is_new = selection_is_new(selection, body->function.guid);
    OutlineList versions = outlines_of(outlines, body->function.guid);
    evidence.is_own |= !is_new && name_is_uniqued(body->function.name);
    evidence.is_listed |= !is_new && !versions.count && !str_is(body->function.name, "main");
    evidence.has_difference |= is_new && profile->kind.lists_symbols;
    if (versions.count)
      compare_version(&evidence, body, versions.items[0]);
  }
  arena_free(&evidence.arena);
  if (evidence.is_own)
    return MEMBERSHIP_MEMBER;
  /* Without provenance, any other function may just have been rewritten. */
  if (evidence.has_difference &&
      (evidence.shares_other ? evidence.has_provenance : evidence.shares_main))
    return MEMBERSHIP_FOREIGN;
  return evidence.is_listed ? MEMBERSHIP_MEMBER : MEMBERSHIP_UNKNOWN;
}
