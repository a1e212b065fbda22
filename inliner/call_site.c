#include "inliner/call_site.h"

#include "support/count.h"

static const Record *record_of(const CallSite *site) {
  return node_find_record(site->context, site->at);
}

static uint64_t target_count(const Record *record, Guid callee) {
  const CallTarget *target = record_find_target(record, callee);
  return target ? target->count : 0;
}

static uint64_t count_of_all_targets(const Record *record) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < record->targets.count; i++)
    sum = count_add(sum, record->targets.items[i].count);
  return count_max(sum, record->count);
}

static uint64_t class_key(const CallSite *site) {
  return key_extend(
      key_extend(key_of(site->context), (uint64_t)site->at.discriminator << 32 | site->at.id),
      site->indirect ? 0 : site->callee);
}

enum { FULL_WEIGHT = 1000 };

/* Never zero: a rarely taken target's copies all round to a factor of 0. */
static uint64_t weight_in_class(const CallSite *site) {
  return count_max(count_share(FULL_WEIGHT, site->probe.factor), 1);
}

void call_sites_share(CallSites *sites, double whole) {
  Arena scratch = {0};
  Map class_weight = {0};
  for (uint32_t i = 0; i < sites->count; i++)
    if (sites->items[i].probe.kind == PROBE_INDIRECT_CALL)
      map_slot(&scratch, &class_weight, class_key(&sites->items[i]))->number +=
          weight_in_class(&sites->items[i]);
  for (uint32_t i = 0; i < sites->count; i++) {
    CallSite *site = &sites->items[i];
    double part = site->probe.factor;
    if (site->probe.kind == PROBE_INDIRECT_CALL) {
      uint64_t all = map_number(&class_weight, class_key(site));
      /* Until promotion divides it, a factor is of the whole call, and other copies may be in other
       * functions. */
      bool is_divided = !site->indirect || site->promoted.count;
      part =
          (double)weight_in_class(site) / (double)(is_divided ? all : count_max(all, FULL_WEIGHT));
    }
    site->share = whole * part;
  }
  arena_free(&scratch);
}

bool call_site_count(const CallSite *site, uint64_t *count) {
  const Record *record = record_of(site);
  if (!record)
    return false;
  uint64_t calls;
  if (site->indirect) {
    calls = count_of_all_targets(record);
    for (uint32_t i = 0; i < site->promoted.count; i++)
      calls = count_subtract(calls, target_count(record, site->promoted.items[i]));
  } else {
    calls = target_count(record, site->callee);
    /* A call through an alias has an indirect probe too, and may name no target at all. */
    if (site->probe.kind == PROBE_DIRECT_CALL || !record->targets.count)
      calls = count_max(calls, record->count);
  }
  *count = count_share(calls, site->share);
  return true;
}

uint64_t call_site_original_count(const CallSite *site) {
  const Record *record = record_of(site);
  return record ? count_share(count_of_all_targets(record), site->share) : 0;
}

static bool was_promoted(const CallSite *site, Guid target) {
  for (uint32_t i = 0; i < site->promoted.count; i++)
    if (site->promoted.items[i] == target)
      return true;
  return false;
}

CallTargets call_site_targets(Arena *arena, const CallSite *site) {
  CallTargets targets = {0};
  const Record *record = record_of(site);
  for (uint32_t i = 0; record && i < record->targets.count; i++) {
    CallTarget target = record->targets.items[i];
    target.count = count_share(target.count, site->share);
    if (target.count && !was_promoted(site, target.callee->guid))
      vec_push(arena, &targets, target);
  }
  vec_sort(&targets, compare_targets_by_count);
  return targets;
}

Node *call_site_callee_context(const CallSite *site, Guid callee) {
  return node_find_child(site->context, site->at, callee);
}
