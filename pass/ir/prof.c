#include "pass/ir/prof.h"

#include "support/count.h"

static const char SUMMARY_FLAG[] = "ProfileSummary";
static const char SAMPLE_FORMAT[] = "SampleProfile";
static const char PROF[] = "prof";
static const char SPARE[] = "afdo.targets";
static const char FIRST_SIZE[] = "afdo.size";

/* In a value profile, the count of a target that must not be promoted again. */
static const uint64_t ALREADY_PROMOTED = UINT64_MAX;

/* Later passes promote three targets at most, and the total accounts for those left out. */
enum { MAX_LISTED_TARGETS = 8, VALUE_KIND_CALL_TARGET = 0, FIRST_TARGET_OPERAND = 3 };

typedef struct Tuple {
  Arena *arena;
  LLVMContextRef context;
  VEC(LLVMMetadataRef) fields;
} Tuple;

static void add(Tuple *tuple, LLVMMetadataRef field) {
  vec_push(tuple->arena, &tuple->fields, field);
}

static void add_number(Tuple *tuple, unsigned bits, uint64_t number) {
  add(tuple, ir_metadata_number(tuple->context, bits, number));
}

static Tuple tagged_tuple(Arena *arena, LLVMContextRef context, const char *tag) {
  Tuple tuple = {.arena = arena, .context = context};
  add(&tuple, ir_metadata_text(context, str_from(tag)));
  return tuple;
}

static LLVMMetadataRef finish(const Tuple *tuple) {
  return LLVMMDNodeInContext2(tuple->context, tuple->fields.items, tuple->fields.count);
}

static LLVMMetadataRef pair(LLVMContextRef context, const char *tag, LLVMMetadataRef value) {
  LLVMMetadataRef fields[] = {ir_metadata_text(context, str_from(tag)), value};
  return LLVMMDNodeInContext2(context, fields, COUNT_OF(fields));
}

SummaryKind prof_summary_kind(LLVMModuleRef module) {
  LLVMMetadataRef flag = LLVMGetModuleFlag(module, SUMMARY_FLAG, sizeof SUMMARY_FLAG - 1);
  if (!flag)
    return SUMMARY_NONE;
  Arena arena = {0};
  Values fields = ir_operands(&arena, LLVMMetadataAsValue(LLVMGetModuleContext(module), flag));
  Values format = ir_operands(&arena, fields.count ? fields.items[0] : NULL);
  bool samples = format.count == 2 && str_is(ir_operand_text(format.items[1]), SAMPLE_FORMAT);
  arena_free(&arena);
  return samples ? SUMMARY_SAMPLES : SUMMARY_INSTRUMENTATION;
}

static LLVMMetadataRef summary_entries(Arena *arena, LLVMContextRef context,
                                       const Summary *summary) {
  Tuple entries = {.arena = arena, .context = context};
  for (uint32_t i = 0; i < summary->entries.count; i++) {
    Tuple entry = {.arena = arena, .context = context};
    add_number(&entry, 32, summary->entries.items[i].cutoff);
    add_number(&entry, 64, summary->entries.items[i].min_count);
    add_number(&entry, 32, count_min(summary->entries.items[i].record_count, UINT32_MAX));
    add(&entries, finish(&entry));
  }
  return finish(&entries);
}

void prof_add_summary(Arena *arena, LLVMModuleRef module, const Summary *summary, bool partial) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  const struct {
    const char *key;
    uint64_t value;
  } numbers[] = {
      {"TotalCount", summary->total_count},
      {"MaxCount", summary->max_count},
      {"MaxInternalCount", 0},
      {"MaxFunctionCount", summary->max_head_count},
      {"NumCounts", summary->record_count},
      {"NumFunctions", summary->function_count},
      {"IsPartialProfile", partial},
  };
  Tuple all = {.arena = arena, .context = context};
  add(&all, pair(context, "ProfileFormat", ir_metadata_text(context, str_from(SAMPLE_FORMAT))));
  for (size_t i = 0; i < COUNT_OF(numbers); i++)
    add(&all, pair(context, numbers[i].key, ir_metadata_number(context, 64, numbers[i].value)));
  LLVMValueRef zero = LLVMConstReal(LLVMDoubleTypeInContext(context), 0);
  add(&all, pair(context, "PartialProfileRatio", LLVMValueAsMetadata(zero)));
  add(&all, pair(context, "DetailedSummary", summary_entries(arena, context, summary)));
  /* With LLVM's behaviour, Error, a link of two profiles would fail before we could name them. */
  LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, SUMMARY_FLAG, sizeof SUMMARY_FLAG - 1,
                    finish(&all));
}

/* The largest count means "unknown" in an entry count, and "promoted" in a value profile. */
static uint64_t unreserved(uint64_t count) {
  return count_min(count, UINT64_MAX - 1);
}

static Tuple entry_count_tuple(Arena *arena, LLVMValueRef function, uint64_t count) {
  Tuple tuple = tagged_tuple(arena, ir_context(function), "function_entry_count");
  add_number(&tuple, 64, count);
  return tuple;
}

void prof_set_entry_count(Arena *arena, LLVMValueRef function, uint64_t count) {
  Tuple tuple = entry_count_tuple(arena, function, unreserved(count));
  ir_set_function_metadata(function, PROF, finish(&tuple));
}

bool prof_entry_count(Arena *arena, LLVMValueRef function, uint64_t *count) {
  Values fields = ir_operands(arena, ir_function_metadata(function, PROF));
  return fields.count > 1 && ir_operand_number(fields.items[1], count) && *count != UINT64_MAX;
}

void prof_list_import(Arena *arena, LLVMValueRef function, Guid import) {
  uint64_t count;
  Tuple tuple = entry_count_tuple(arena, function,
                                  prof_entry_count(arena, function, &count) ? count : UINT64_MAX);
  Values fields = ir_operands(arena, ir_function_metadata(function, PROF));
  for (uint32_t i = 2; i < fields.count; i++) /* those listed before */
    add(&tuple, LLVMValueAsMetadata(fields.items[i]));
  add_number(&tuple, 64, import);
  ir_set_function_metadata(function, PROF, finish(&tuple));
}

void prof_set_first_size(LLVMValueRef function, uint64_t size) {
  LLVMContextRef context = ir_context(function);
  LLVMMetadataRef number = ir_metadata_number(context, 64, size);
  ir_set_function_metadata(function, FIRST_SIZE, LLVMMDNodeInContext2(context, &number, 1));
}

bool prof_first_size(Arena *arena, LLVMValueRef function, uint64_t *size) {
  Values fields = ir_operands(arena, ir_function_metadata(function, FIRST_SIZE));
  return fields.count && ir_operand_number(fields.items[0], size);
}

LLVMMetadataRef prof_branch_weights(Arena *arena, LLVMContextRef context, const uint64_t *counts,
                                    uint32_t count) {
  uint64_t largest = 0;
  for (uint32_t i = 0; i < count; i++)
    largest = count_max(largest, counts[i]);
  uint64_t divisor = count_weight_divisor(largest);
  Tuple tuple = tagged_tuple(arena, context, "branch_weights");
  for (uint32_t i = 0; i < count; i++)
    add_number(&tuple, 32, counts[i] ? count_max(counts[i] / divisor, 1) : 0);
  return finish(&tuple);
}

static unsigned prof_kind(LLVMValueRef instruction) {
  return ir_metadata_kind(instruction, PROF);
}

bool prof_has_counts(LLVMValueRef instruction) {
  return LLVMGetMetadata(instruction, prof_kind(instruction)) != NULL;
}

uint64_t *prof_read_branch_weights(Arena *arena, LLVMValueRef terminator) {
  unsigned count = LLVMGetNumSuccessors(terminator);
  Values fields = ir_operands(arena, LLVMGetMetadata(terminator, prof_kind(terminator)));
  if (count < 2 || fields.count != count + 1 || ir_is_call(terminator))
    return NULL;
  uint64_t *weights = NEW_ARRAY(arena, uint64_t, count);
  for (unsigned i = 0; i < count; i++)
    ir_operand_number(fields.items[i + 1], &weights[i]);
  return weights;
}

bool prof_read_hint(Arena *arena, LLVMValueRef terminator, BranchHint *hint) {
  enum { LIKELY_WEIGHT = 2000 }; /* LLVM's for the expected way; each other has 1 */
  bool is_marked = shim_hints_are_marked();
  uint32_t first_weight = is_marked ? 2 : 1; /* after "branch_weights", and "expected" */
  uint32_t ways = LLVMGetNumSuccessors(terminator);
  Values fields = ir_operands(arena, LLVMGetMetadata(terminator, prof_kind(terminator)));
  if (fields.count != first_weight + ways ||
      (is_marked && !str_is(ir_operand_text(fields.items[1]), "expected")))
    return false;
  *hint = (BranchHint){0};
  bool is_tied = true;
  for (uint32_t i = first_weight; i < fields.count; i++) {
    uint64_t weight = 0;
    ir_operand_number(fields.items[i], &weight);
    hint->total_weight += weight;
    if (weight < hint->favoured_weight)
      continue;
    is_tied = weight == hint->favoured_weight;
    hint->successor = i - first_weight;
    hint->favoured_weight = weight;
  }
  /* Without the mark, a hint is known by its weights. Counts with those values mean the same. */
  return !is_tied && (is_marked || (hint->favoured_weight == LIKELY_WEIGHT &&
                                    hint->total_weight == LIKELY_WEIGHT + ways - 1));
}

bool prof_branch_is_biased(Arena *arena, LLVMValueRef branch, unsigned percent) {
  Values fields = ir_operands(arena, LLVMGetMetadata(branch, prof_kind(branch)));
  uint64_t taken, other;
  return fields.count > 2 && ir_operand_number(fields.items[fields.count - 2], &taken) &&
         ir_operand_number(fields.items[fields.count - 1], &other) &&
         count_min(taken, other) * 100 < (taken + other) * percent;
}

void prof_copy_counts(LLVMValueRef to, LLVMValueRef from) {
  LLVMSetMetadata(to, prof_kind(to), LLVMGetMetadata(from, prof_kind(from)));
}

void prof_set_counts(LLVMValueRef instruction, LLVMMetadataRef counts) {
  LLVMSetMetadata(instruction, prof_kind(instruction),
                  counts ? LLVMMetadataAsValue(ir_context(instruction), counts) : NULL);
}

void prof_set_call_count(LLVMValueRef call, uint64_t count) {
  /* This weight is compared with the summary's counts, so it cannot be scaled. LLVM reads it in 64
   * bits. */
  LLVMContextRef context = ir_context(call);
  LLVMMetadataRef weight = ir_metadata_number(context, count > UINT32_MAX ? 64 : 32, count);
  prof_set_counts(call, count ? pair(context, "branch_weights", weight) : NULL);
}

void prof_set_call_cold(LLVMValueRef call) {
  LLVMContextRef context = ir_context(call);
  prof_set_counts(call, pair(context, "branch_weights", ir_metadata_number(context, 32, 0)));
}

uint64_t prof_call_count(Arena *arena, LLVMValueRef call) {
  Values fields = ir_operands(arena, LLVMGetMetadata(call, prof_kind(call)));
  uint64_t count = 0;
  if (fields.count == 2 && ir_operand_number(fields.items[1], &count))
    return count;
  return prof_value_profile(arena, call).total;
}

void prof_set_value_profile(Arena *arena, LLVMValueRef call, const ValueProfile *profile) {
  const ListedTargets *targets = &profile->targets;
  const Guids *promoted = &profile->promoted;
  Tuple tuple = tagged_tuple(arena, ir_context(call), "VP");
  uint64_t listed = 0;
  for (uint32_t i = 0; i < targets->count; i++)
    listed = count_add(listed, targets->items[i].count);
  add_number(&tuple, 32, VALUE_KIND_CALL_TARGET);
  add_number(&tuple, 64, unreserved(count_max(profile->total, listed)));
  for (uint32_t i = 0; i < promoted->count; i++) {
    add_number(&tuple, 64, promoted->items[i]);
    add_number(&tuple, 64, ALREADY_PROMOTED);
  }
  for (uint32_t i = 0; i < targets->count && i < MAX_LISTED_TARGETS; i++) {
    add_number(&tuple, 64, targets->items[i].callee);
    add_number(&tuple, 64, unreserved(targets->items[i].count));
  }
  prof_set_counts(call, tuple.fields.count > FIRST_TARGET_OPERAND ? finish(&tuple) : NULL);
}

void prof_set_call_targets(Arena *arena, LLVMValueRef call, uint64_t total,
                           const CallTargets *targets, const Guids *promoted) {
  ValueProfile profile = {.total = total, .promoted = *promoted};
  for (uint32_t i = 0; i < targets->count; i++)
    vec_push(arena, &profile.targets,
             (ListedTarget){targets->items[i].callee->guid, targets->items[i].count});
  prof_set_value_profile(arena, call, &profile);
}

static ValueProfile read_value_profile(Arena *arena, LLVMValueRef node) {
  ValueProfile profile = {0};
  Values fields = ir_operands(arena, node);
  if (fields.count < FIRST_TARGET_OPERAND || !str_is(ir_operand_text(fields.items[0]), "VP"))
    return profile;
  ir_operand_number(fields.items[FIRST_TARGET_OPERAND - 1], &profile.total);
  for (uint32_t i = FIRST_TARGET_OPERAND; i + 1 < fields.count; i += 2) {
    ListedTarget target;
    if (!ir_operand_number(fields.items[i], &target.callee) ||
        !ir_operand_number(fields.items[i + 1], &target.count))
      continue;
    if (target.count == ALREADY_PROMOTED)
      vec_push(arena, &profile.promoted, target.callee);
    else
      vec_push(arena, &profile.targets, target);
  }
  return profile;
}

ValueProfile prof_value_profile(Arena *arena, LLVMValueRef call) {
  return read_value_profile(arena, LLVMGetMetadata(call, prof_kind(call)));
}

static unsigned spare_kind(LLVMValueRef call) {
  return ir_metadata_kind(call, SPARE);
}

void prof_save_value_profile(LLVMValueRef call) {
  LLVMSetMetadata(call, spare_kind(call), LLVMGetMetadata(call, prof_kind(call)));
}

void prof_restore_value_profile(Arena *arena, LLVMValueRef call) {
  ValueProfile saved = read_value_profile(arena, LLVMGetMetadata(call, spare_kind(call)));
  LLVMSetMetadata(call, spare_kind(call), NULL);
  if (!saved.total || !ir_is_indirect_call(call) || prof_value_profile(arena, call).total)
    return;
  double share = (double)prof_call_count(arena, call) / (double)saved.total;
  share = share < 1 ? share : 1;
  saved.total = count_share(saved.total, share);
  for (uint32_t i = 0; i < saved.targets.count; i++)
    saved.targets.items[i].count = count_share(saved.targets.items[i].count, share);
  prof_set_value_profile(arena, call, &saved);
}
