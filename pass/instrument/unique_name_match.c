/* A suffix stands for a source file. If the profile lacks the module's own, the module takes that
 * of the file that is most like it. Every later step then finds the names as they are. */
#include "pass/instrument/unique_name_match.h"

#include "pass/instrument/units.h"
#include "pass/ir/probe.h"
#include "profile/stale/checksum.h"
#include "profile/stale/provenance.h"

/* So many functions with the same names and control flow are no accident, however plain. */
enum { MANY_ALIKE = 3 };

typedef struct Match {
  StaticFunction *ours;
  Str theirs;
} Match;

/* The functions of the profile that have one suffix. */
typedef struct SuffixGroup {
  Str suffix;
  uint32_t size;
  VEC(Match) matches;
} SuffixGroup;

typedef struct Search {
  Arena *arena;
  Session *session;
  Map by_stem;         /* StaticFunction, by hash */
  Map by_plugin_stem;  /* likewise, by the stem that it has in C if the plugin names it */
  Map by_guid;         /* StaticFunction, by its stem and by its name */
  Map heard;           /* a set of hashes */
  Map group_by_suffix; /* by hash */
  VEC(SuffixGroup *) groups;
  VEC(StaticFunction *) plain; /* those that the profile has by their stems */
  bool has_own_name, lists_symbols;
} Search;

static void add_to_group(Search *search, Str name, Str stem, Str suffix) {
  MapValue *slot = map_slot(search->arena, &search->group_by_suffix, name_hash(suffix));
  SuffixGroup *group = slot->pointer;
  if (!group) {
    slot->pointer = group = NEW(search->arena, SuffixGroup);
    group->suffix = str_copy(search->arena, suffix);
    vec_push(search->arena, &search->groups, group);
  }
  group->size++;
  StaticFunction *ours = map_pointer(&search->by_stem, name_hash(stem));
  if (!ours)
    ours = map_pointer(&search->by_stem, name_hash(name_in_c(stem)));
  if (!ours)
    ours = map_pointer(&search->by_plugin_stem, name_hash(stem));
  if (ours)
    vec_push(search->arena, &group->matches, (Match){ours, str_copy(search->arena, name)});
}

static void hear(void *self, Guid md5, Str name) {
  Search *search = self;
  Str stem, suffix;
  name = name_canonical(name);
  if (name_split_unique(name, &stem, &suffix)) {
    if (!map_slot(search->arena, &search->heard, name_hash(name))->number++)
      add_to_group(search, name, stem, suffix);
    return;
  }
  StaticFunction *ours = name.length ? map_pointer(&search->by_stem, name_hash(name))
                                     : map_pointer(&search->by_guid, md5);
  if (ours && !name.length && md5 == name_guid(ours->name))
    search->has_own_name = true;
  else if (ours)
    vec_push(search->arena, &search->plain, ours);
}

/* Files can share the static functions of a header, so that alone is no evidence. */
static bool is_candidate(const SuffixGroup *group) {
  return group->matches.count * 2 > group->size;
}

/* What the profile says of one of the candidates' functions. */
typedef struct Evidence {
  const StaticFunction *ours;
  uint64_t checksum;
  Str mark;                /* that the symbol list has if it ran in a file of this name */
  bool has_own_caller;     /* an external function of this module, which calls ours too */
  bool has_foreign_caller; /* one that the module does not define */
  bool was_elsewhere;      /* the profile knows that it was in a file of another name */
} Evidence;

typedef struct EvidenceScan {
  Arena *arena;
  Map evidence;    /* by GUID */
  Map definitions; /* a set of GUIDs */
  Map calls;       /* a set of (external function's GUID, static function) */
} EvidenceScan;

static void list_definition(EvidenceScan *scan, LLVMValueRef function, Selection *selection) {
  Str name = name_canonical(ir_name(function)); /* debug information has no linkage names yet */
  Guid guid = name_guid(name);
  map_slot(scan->arena, &scan->definitions, guid);
  if (LLVMGetLinkage(function) != LLVMExternalLinkage)
    return;
  FOR_EACH_IN_FUNCTION (call, function) {
    LLVMValueRef callee = ir_is_call(call) ? ir_direct_callee(call) : NULL;
    if (!callee || !ir_is_local(callee))
      continue;
    map_slot(scan->arena, &scan->calls, key_extend(guid, key_of(callee)));
    if (!selection_find(selection, guid))
      selection_add(selection, 0, name, true);
  }
}

static Evidence *evidence_for(const EvidenceScan *scan, const Symbol *function) {
  Str origin = name_canonical(function->name);
  return map_pointer(&scan->evidence,
                     origin.length == function->name.length ? function->guid : name_guid(origin));
}

static void note_call(const EvidenceScan *scan, const Symbol *caller, const Symbol *callee) {
  Evidence *evidence = evidence_for(scan, callee);
  if (!evidence || name_is_uniqued(caller->name))
    return;
  Guid guid = caller->name.length ? name_guid(name_canonical(caller->name)) : caller->guid;
  if (map_find(&scan->calls, key_extend(guid, key_of(evidence->ours->function))))
    evidence->has_own_caller = true;
  /* An MD5 might be a static function's. */
  else if (caller->name.length && !map_find(&scan->definitions, guid))
    evidence->has_foreign_caller = true;
}

static bool note_node(void *self, const Node *node) {
  const EvidenceScan *scan = self;
  Evidence *evidence = evidence_for(scan, node->function);
  if (evidence && node->checksum)
    evidence->checksum = node->checksum;
  if (node->parent)
    note_call(scan, node->parent->function, node->function);
  for (uint32_t i = 0; i < node->body.count; i++)
    for (uint32_t t = 0; t < node->body.items[i].targets.count; t++)
      note_call(scan, node->function, node->body.items[i].targets.items[t].callee);
  return true;
}

/* By GUID, for the candidates' functions. */
static Map read_evidence(const Search *search) {
  EvidenceScan scan = {.arena = search->arena};
  Selection selection = {.arena = search->arena};
  VEC(Evidence *) all = {0};
  Guid source = units_source(search->session->module).name;
  provenance_ask(&selection, str_from(PROVENANCE_IS_LISTED));
  for (uint32_t f = 0; f < search->groups.count; f++) {
    const SuffixGroup *group = search->groups.items[f];
    for (uint32_t i = 0; is_candidate(group) && i < group->matches.count; i++) {
      Match match = group->matches.items[i];
      Evidence *evidence = NEW(search->arena, Evidence);
      evidence->ours = match.ours;
      map_slot(search->arena, &scan.evidence, name_guid(match.theirs))->pointer = evidence;
      selection_add(&selection, 0, match.theirs, true);
      evidence->mark = provenance_in_source(search->arena, name_guid(match.theirs), source);
      provenance_ask(&selection, evidence->mark);
      vec_push(search->arena, &all, evidence);
    }
  }
  if (!scan.evidence.count)
    return scan.evidence;
  FOR_EACH_DEFINITION (function, search->session->module)
    list_definition(&scan, function, &selection);
  Profile profile = {0};
  if (session_peek(search->session, &selection, &profile))
    profile_visit(&profile, note_node, &scan);
  profile_free(&profile);
  bool has_provenance = provenance_is_found(&selection, str_from(PROVENANCE_IS_LISTED));
  for (uint32_t i = 0; has_provenance && i < all.count; i++)
    all.items[i]->was_elsewhere =
        all.items[i]->checksum && !provenance_is_found(&selection, all.items[i]->mark);
  return scan.evidence;
}

static uint64_t checksum_of(LLVMValueRef function) {
  Arena scratch = {0};
  IrCfg cfg = ir_cfg(&scratch, function);
  uint64_t checksum = ir_number_probes(&scratch, &cfg).checksum;
  arena_free(&scratch);
  return checksum;
}

/* Callers come first, as only one file defines an external function. Then come the functions that
 * have the same control flow, less those that have not. Without a symbol list, the module may just
 * be cold, and a plain control flow is then no evidence. */
static int64_t score_group(const Search *search, const SuffixGroup *group, const Map *found) {
  int64_t own_callers = 0, alike = 0;
  bool is_foreign = false, is_telling = search->lists_symbols;
  for (uint32_t i = 0; i < group->matches.count; i++) {
    Match match = group->matches.items[i];
    const Evidence *evidence = map_pointer(found, name_guid(match.theirs));
    own_callers += evidence->has_own_caller;
    is_foreign |= evidence->was_elsewhere ||
                  (evidence->has_foreign_caller && ir_is_only_called(match.ours->function));
    if (!evidence->checksum)
      continue;
    bool is_same = checksum_of(match.ours->function) == evidence->checksum;
    alike += is_same ? 1 : -1;
    is_telling |= is_same && checksum_is_telling(evidence->checksum);
  }
  if (own_callers)
    return (own_callers << 32) + alike;
  return !is_foreign && (is_telling || alike >= MANY_ALIKE) ? alike : 0;
}

/* NULL on a tie, so the order of the file decides nothing. */
static const SuffixGroup *most_alike(const Search *search) {
  Map evidence = read_evidence(search);
  const SuffixGroup *best = NULL;
  int64_t best_score = 0;
  for (uint32_t i = 0; i < search->groups.count; i++) {
    const SuffixGroup *group = search->groups.items[i];
    int64_t score = is_candidate(group) ? score_group(search, group, &evidence) : 0;
    if (score >= best_score)
      best = score > best_score ? group : NULL;
    best_score = score > best_score ? score : best_score;
  }
  return best;
}

/* clang mangles the parameters of a C function into its unique name, and the plugin does not.
 * Overloads are C++, where the two agree. */
static void index_plugin_stem(Search *search, StaticFunction *ours) {
  Str plain = name_in_c(ours->stem);
  if (!plain.length)
    return;
  uint64_t key = name_hash(name_with_suffix(search->arena, plain, str_from("")));
  bool is_overload = map_find(&search->by_plugin_stem, key);
  map_slot(search->arena, &search->by_plugin_stem, key)->pointer = is_overload ? NULL : ours;
}

void unique_name_match(Arena *arena, StaticFunctions *statics, Str suffix, Str other_suffix,
                       Session *session) {
  Search search = {.arena = arena, .session = session};
  for (StaticFunction *ours = statics->items; ours < statics->items + statics->count; ours++) {
    map_slot(arena, &search.by_stem, name_hash(ours->stem))->pointer = ours;
    map_slot(arena, &search.by_guid, name_guid(ours->stem))->pointer = ours;
    map_slot(arena, &search.by_guid, name_guid(ours->name))->pointer = ours;
    index_plugin_stem(&search, ours);
  }
  Profile profile = {0};
  session_peek(session, &(Selection){.listener = {&search, hear}}, &profile);
  bool is_uniqued = profile.kind.unique_names || search.groups.count || search.has_own_name;
  search.lists_symbols = profile.kind.lists_symbols;
  profile_free(&profile);

  /* Beside unique names, a plain one is some external function's. */
  for (uint32_t i = 0; !is_uniqued && i < search.plain.count; i++)
    search.plain.items[i]->name = search.plain.items[i]->stem;
  const SuffixGroup *group = map_pointer(&search.group_by_suffix, name_hash(suffix));
  if (!group)
    group = map_pointer(&search.group_by_suffix, name_hash(other_suffix));
  if (!group)
    group = most_alike(&search);
  for (uint32_t i = 0; group && i < statics->count; i++)
    statics->items[i].name = name_with_suffix(arena, statics->items[i].stem, group->suffix);
  for (uint32_t i = 0; group && i < group->matches.count; i++) {
    Match match = group->matches.items[i];
    /* Its own stem comes before that of an overload which has since been removed. */
    if (!map_find(&search.heard, name_hash(match.ours->name)))
      match.ours->name = match.theirs;
  }
}
