#include "profile/analysis/copies.h"

#include "profile/analysis/function_totals.h"
#include "support/count.h"

typedef struct Debit {
  uint64_t *count, amount;
} Debit;

/* A base profile has marked inlinees of its own, so nothing changes until all have been read. */
typedef struct Ledger {
  Arena arena;
  Profile *profile;
  bool all_copied; /* marked or not */
  bool has_copies;
  VEC(Debit) debits;
  Nodes bases;
} Ledger;

static void debit(Ledger *ledger, const uint64_t *count, uint64_t amount) {
  if (amount)
    vec_push(&ledger->arena, &ledger->debits, (Debit){(uint64_t *)count, amount});
}

static void debit_record(Ledger *ledger, const Record *base, const Record *copied) {
  debit(ledger, &base->count, copied->count);
  for (uint32_t i = 0; i < copied->targets.count; i++) {
    const CallTarget *target = record_find_target(base, copied->targets.items[i].callee->guid);
    if (target)
      debit(ledger, &target->count, copied->targets.items[i].count);
  }
}

static void debit_subtree(Ledger *ledger, Node *base, const Node *copied) {
  if (!base)
    return;
  if (node_samples(copied))
    vec_push(&ledger->arena, &ledger->bases, base);
  debit(ledger, &base->total, copied->total);
  debit(ledger, &base->head, profile_context_entries(ledger->profile, copied));
  for (uint32_t i = 0; i < copied->body.count; i++) {
    const Record *record = node_find_record(base, copied->body.items[i].at);
    if (record)
      debit_record(ledger, record, &copied->body.items[i]);
  }
  for (uint32_t i = 0; i < copied->children.count; i++) {
    const Node *child = copied->children.items[i];
    debit_subtree(ledger, node_find_child(base, child->site, child->function->guid), child);
  }
}

/* Only the outermost mark counts: the copy of that inlinee has the inner marks again. */
static void find_marks(Ledger *ledger, const Node *node) {
  for (uint32_t i = 0; i < node->children.count; i++) {
    const Node *child = node->children.items[i];
    bool is_copied = ledger->all_copied || child->attributes & ATTRIBUTE_COPIED_TO_BASE;
    ledger->has_copies |= is_copied;
    if (is_copied)
      debit_subtree(ledger, profile_find_root(ledger->profile, child->function->guid), child);
    else
      find_marks(ledger, child);
  }
}

/* If the inlinees have no samples, this is true as well, and harmless. */
static bool summary_skips_inlinees(const Profile *profile) {
  Total samples = 0;
  for (uint32_t i = 0; i < profile->roots.count; i++)
    samples += node_samples(profile->roots.items[i]);
  return samples < UINT64_MAX && samples == profile->summary.total_count;
}

/* A node that is left with nothing of its own stays if it leads to others. */
static void sweep(Profile *profile, Nodes *nodes) {
  uint32_t kept = 0;
  for (uint32_t i = 0; i < nodes->count; i++) {
    Node *node = nodes->items[i];
    sweep(profile, &node->children);
    node->attributes &= ~(uint32_t)ATTRIBUTE_COPIED_TO_BASE;
    node->sampled |= node->children.count != 0;
    if (node->sampled)
      nodes->items[kept++] = node;
    else if (!node->parent)
      map_find(&profile->root_by_guid, node->function->guid)->pointer = NULL;
  }
  nodes->count = kept;
}

void profile_remove_copies(Profile *profile) {
  if (profile->kind.layout != LAYOUT_NESTED)
    return;
  Ledger ledger = {.profile = profile, .all_copied = summary_skips_inlinees(profile)};
  for (uint32_t i = 0; i < profile->roots.count; i++)
    find_marks(&ledger, profile->roots.items[i]);
  for (uint32_t i = 0; i < ledger.debits.count; i++) {
    Debit entry = ledger.debits.items[i];
    *entry.count = count_subtract(*entry.count, entry.amount);
  }
  for (uint32_t i = 0; i < ledger.bases.count; i++)
    ledger.bases.items[i]->sampled = node_samples(ledger.bases.items[i]) != 0;
  if (ledger.has_copies)
    sweep(profile, &profile->roots);
  arena_free(&ledger.arena);
}
