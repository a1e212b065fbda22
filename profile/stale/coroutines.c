#include "profile/stale/coroutines.h"

#include "profile/merge.h"
#include "support/count.h"

static const char *const PARTS[] = {"resume", "destroy", "cleanup"};

/* Other languages have dots in their names. And GCC splits in its front end, so its f.Frame.destroy
 * is a function with a profile of its own. */
static bool can_be_coroutine(Str name) {
  Str rest, last;
  return !str_split_last(name, '.', &rest, &last) ||
         (str_starts_with(name, "_Z") && !str_is(last, "Frame"));
}

Str coroutine_of_part(Str name) {
  Str coroutine, part;
  if (str_split_last(name_canonical(name), '.', &coroutine, &part) && can_be_coroutine(coroutine))
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
      if (str_is(part, PARTS[i]))
        return coroutine;
  return (Str){"", 0};
}

void coroutine_select_parts(Selection *selection, Str coroutine) {
  for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
    const char *part = arena_printf(selection->arena, "%.*s.%s", STR_ARG(coroutine), PARTS[i]);
    selection_add(selection, 0, str_from(part), true);
  }
}

typedef struct Joiner {
  const Profile *profile;
  Profile joined;
  const Symbol *const *symbols; /* by their numbers in the original */
} Joiner;

/* A part's prologue, and its jump to where it was suspended, have the coroutine's opening line. As
 * a count of that line, they would pass for entries. */
static Node without_resumptions(const Node *part) {
  Node samples = {
      .total = part->total, .body = part->body, .values = part->values, .sampled = part->sampled};
  const Record *first = samples.body.items;
  if (samples.body.count && !first->at.discriminator && !first->targets.count) {
    samples.body.items++;
    samples.body.count--;
  }
  return samples;
}

static void keep_call(Joiner *joiner, Node *caller, const Node *part) {
  Arena *arena = &joiner->joined.arena;
  uint64_t calls = profile_context_entries(joiner->profile, part);
  Record *record = node_record(arena, caller, part->site);
  CallTarget *target = record_target(arena, record, joiner->symbols[part->function->number]);
  target->count = count_add(target->count, calls);
  record->count = count_max(record->count, target->count);
  for (; caller; caller = caller->parent)
    caller->total = count_subtract(caller->total, part->total);
}

/* `parent` is the copy of the node's parent, or NULL for a root. */
static void copy_subtree(Joiner *joiner, const Node *node, Node *parent) {
  Profile *joined = &joiner->joined;
  const Symbol *function = joiner->symbols[node->function->number];
  Str coroutine = coroutine_of_part(function->name);
  Node samples = *node, *copy;
  if (coroutine.length) {
    /* The context layout has the call among the caller's own samples already. */
    if (parent && joined->kind.layout == LAYOUT_NESTED)
      keep_call(joiner, parent, node);
    if (parent && node->attributes & ATTRIBUTE_COPIED_TO_BASE)
      return;
    samples = without_resumptions(node);
    copy = profile_root(joined, profile_symbol_named(joined, coroutine));
  } else {
    copy =
        parent ? node_child(joined, parent, node->site, function) : profile_root(joined, function);
  }
  node_add_samples(&joined->arena, copy, &samples, 1, joiner->symbols);
  for (uint32_t i = 0; i < node->children.count; i++)
    copy_subtree(joiner, node->children.items[i], copy);
}

static bool names_a_part(const Profile *profile) {
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    if (coroutine_of_part(profile->symbols.items[i]->name).length)
      return true;
  return false;
}

void coroutine_join_parts(Profile *profile) {
  if (profile->kind.probes || !names_a_part(profile))
    return;
  Joiner joiner = {.profile = profile};
  joiner.symbols = profile_start_copy(&joiner.joined, profile);
  joiner.joined.summary = summary_copy(&joiner.joined.arena, &profile->summary);
  for (uint32_t i = 0; i < profile->roots.count; i++)
    copy_subtree(&joiner, profile->roots.items[i], NULL);
  profile_free(profile);
  *profile = joiner.joined;
}
