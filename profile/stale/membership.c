#include "profile/stale/membership.h"

#include "profile/stale/checksum.h"

void membership_ask(Selection *selection, const Bodies *bodies, Source source) {
  Arena scratch = {0};
  for (uint32_t i = 0, count = selection->functions.count; i < count; i++)
    provenance_ask(selection, provenance_existed(&scratch, selection->functions.items[i]->guid));
  for (uint32_t i = 0; i < bodies->count; i++)
    if (!bodies->items[i].is_shared)
      provenance_ask_source(selection, bodies->items[i].function.guid, source);
  provenance_ask(selection, str_from(PROVENANCE_IS_LISTED));
  arena_free(&scratch);
}

void membership_note_existed(Selection *selection) {
  Arena scratch = {0};
  bool has_provenance = provenance_is_found(selection, str_from(PROVENANCE_IS_LISTED));
  for (uint32_t i = 0; has_provenance && i < selection->functions.count; i++) {
    Selected *selected = selection->functions.items[i];
    selected->existed =
        provenance_is_found(selection, provenance_existed(&scratch, selected->guid));
  }
  arena_free(&scratch);
}

typedef struct Evidence {
  Arena arena;
  const Selection *selection;
  Source source;
  bool has_provenance;
  bool is_own;                 /* some function is surely the profiled one */
  bool is_listed;              /* the program had some function of that name, which did not run */
  bool has_difference;         /* some function is new, or calls nothing that it called */
  bool shares_other;           /* than `main` */
  uint32_t fitting, unfitting; /* of the functions that have samples */
} Evidence;

/* An edit seldom makes a large function half or twice its size, and a stub is far smaller. */
static bool has_kept_size(const Body *body, const Outline *old) {
  uint32_t is = checksum_edges(body->checksum), was = checksum_edges(old->checksum);
  return is >= TELLING_EDGES && was >= TELLING_EDGES && is < 2 * was && was < 2 * is;
}

/* Every program has a `main`, and many have it in a main.c. */
static void compare_version(Evidence *evidence, const Body *body, const Outline *old) {
  bool is_main = str_is(body->function.name, "main"), fits = old->checksum == body->checksum;
  Whereabouts was =
      provenance_whereabouts(evidence->selection, body->function.guid, evidence->source);
  Match match = match_probes(&evidence->arena, body, old, evidence->selection);
  bool has_other_calls = !fits && match.call_count && !match.same_call_count;
  evidence->is_own |= match.same_call_count || was == WAS_IN_THIS_FILE ||
                      (was == WAS_IN_NAMESAKE_FILE && !(is_main && has_other_calls)) ||
                      (fits && !evidence->has_provenance) || (!is_main && has_kept_size(body, old));
  evidence->has_difference |= has_other_calls;
  evidence->fitting += fits;
  evidence->unfitting += !fits;
  evidence->shares_other |= !is_main;
}

Membership membership_judge(const Selection *selection, const Bodies *bodies, Source source,
                            const Profile *profile, const Outlines *outlines) {
  Evidence evidence = {.selection = selection,
                       .source = source,
                       .has_provenance =
                           provenance_is_found(selection, str_from(PROVENANCE_IS_LISTED))};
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
  if (evidence.is_own || (evidence.fitting > 1 && evidence.fitting > evidence.unfitting))
    return MEMBERSHIP_MEMBER;
  /* Without provenance, any other function may just have been rewritten. */
  if (evidence.unfitting && evidence.has_difference &&
      (evidence.has_provenance || !evidence.shares_other))
    return MEMBERSHIP_FOREIGN;
  return evidence.is_listed ? MEMBERSHIP_MEMBER : MEMBERSHIP_UNKNOWN;
}
