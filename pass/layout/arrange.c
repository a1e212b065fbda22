#include "pass/layout/arrange.h"

#include "pass/ir/prof.h"
#include "pass/layout/block_identity.h"
#include "pass/session/session.h"
#include "profile/formats/layout_file.h"
#include "support/count.h"
#include "support/map.h"

#include <inttypes.h>

#define RARE_MARK "afdo.rare"     /* it may be split; a block with a lower count is rare */
#define LAYOUT_MARK "afdo.layout" /* its blocks in the layout file */
#define KEYS_MARK "afdo.keys"     /* a block map is being made */

/* A block is rare if it is no hotter than those that share the last 0.001% of the samples, and has
 * less than a hundredth of the count of its function's hottest. In a model of the instruction cache
 * on a trace of SQLite, limits up to the last 0.01% did as well, and 0.1% had 15% more misses.
 * Splitting only the hot functions, as LLVM does, had 5% more. */
enum { COMMON_MILLIONTHS = 999990, LEAST_CONTRAST = 100 };

/* Of the blocks that ran. A cautious guess: each missing block leaves a gap in the order. */
enum { LEAST_PERCENT_FOUND = 75 };

/* Before code generation. */

static Map entries_by_name(Arena *arena, const PassRun *run, Str file) {
  Map by_name = {0};
  LayoutEntries entries;
  Error error;
  if (!layout_file_read(arena, "the layout file", file, &entries, &error)) {
    session_warn(session_of(run), error.message);
    return by_name;
  }
  for (uint32_t i = 0; i < entries.count; i++)
    for (Str names = entries.items[i].names; names.length;)
      map_slot(arena, &by_name, name_hash(name_canonical(str_take_word(&names))))->pointer =
          &entries.items[i];
  return by_name;
}

static void mark(LLVMValueRef function, const char *name, const char *value) {
  ir_set_mark(function, ARRANGE_MARK, "");
  ir_set_mark(function, name, value);
}

bool arrange_is_left_to_llvm(const PassRun *run) {
  ShimTarget *target = run->pipeline->target;
  return shim_wants_block_sections(target) &&
         !layout_file_is(str_from_shim(shim_section_list(target)));
}

void arrange_prepare(const PassRun *run, const Values *functions) {
  if (arrange_is_left_to_llvm(run))
    return;
  ShimTarget *target = run->pipeline->target;
  Str list = str_from_shim(shim_section_list(target));
  Arena arena = {0};
  Map entries = layout_file_is(list) ? entries_by_name(&arena, run, list) : (Map){0};
  bool splits = shim_splitting_was_suspended();
  if (prof_summary_kind(run->module) == SUMMARY_SAMPLES && shim_take_over_splitting(target))
    splits = true;
  const char *rare = arena_printf(&arena, "%" PRIu64,
                                  count_add(shim_summary_count(run->module, COMMON_MILLIONTHS), 1));
  for (uint32_t i = 0; i < functions->count; i++) {
    LLVMValueRef function = functions->items[i];
    const LayoutEntry *entry = map_pointer(&entries, name_hash(name_canonical(ir_name(function))));
    uint64_t calls;
    if (entry)
      mark(function, LAYOUT_MARK, str_copy(&arena, entry->blocks).data);
    if (splits && (entry || prof_entry_count(&arena, function, &calls)))
      mark(function, RARE_MARK, rare);
    if (shim_wants_block_map(target))
      mark(function, KEYS_MARK, "");
  }
  arena_free(&arena);
}

/* In the code generator. */

typedef struct Arrangement {
  Arena arena;
  LLVMValueRef function;
  ShimBlock *blocks;
  uint32_t count;
  Indexes order; /* of the blocks that are not rare */
  bool *is_rare;
} Arrangement;

static void find_rare_blocks(Arrangement *plan) {
  uint64_t limit = 0, hottest = 0;
  str_to_number(ir_mark_value(plan->function, RARE_MARK), UINT64_MAX, &limit);
  for (uint32_t b = 0; b < plan->count; b++)
    hottest = count_max(hottest, plan->blocks[b].count);
  if (!hottest) /* it has no counts, or never ran */
    return;
  limit = count_min(limit, count_max(hottest / LEAST_CONTRAST, 1));
  for (uint32_t b = 1; b < plan->count; b++)
    plan->is_rare[b] = plan->blocks[b].count < limit;
}

static bool leads_to(const ShimBlock *block, uint32_t other) {
  for (uint32_t i = 0; i < block->successor_count; i++)
    if (block->successors[i] == other)
      return true;
  return false;
}

/* The blocks that the file does not know keep LLVM's order among themselves. A run of them stays
 * behind the block that LLVM has it follow, unless it would part that from a measured successor. */
static Indexes weave(Arrangement *plan, const Indexes *known, const bool *is_new) {
  Indexes order = {0};
  bool *is_placed = NEW_ARRAY(&plan->arena, bool, plan->count);
  for (uint32_t i = 0; i < known->count; i++) {
    uint32_t block = known->items[i];
    vec_push(&plan->arena, &order, block);
    if (i + 1 < known->count && leads_to(&plan->blocks[block], known->items[i + 1]))
      continue;
    for (uint32_t b = block + 1; b < plan->count && is_new[b] && !plan->is_rare[b]; b++) {
      vec_push(&plan->arena, &order, b);
      is_placed[b] = true;
    }
  }
  for (uint32_t b = 0; b < plan->count; b++)
    if (is_new[b] && !plan->is_rare[b] && !is_placed[b])
      vec_push(&plan->arena, &order, b);
  return order;
}

static void report(Arrangement *plan, bool fits, uint32_t found, uint32_t listed) {
  static const char PASS[] = "afdo-layout";
  if (!shim_remarks_enabled(plan->function, PASS))
    return;
  Arena *arena = &plan->arena;
  ShimRemarkPart parts[] = {
      {NULL, fits ? "laid out '" : "did not lay out '"},
      {"Function", str_copy(arena, ir_name(plan->function)).data},
      {NULL, "': it has "},
      {"Found", arena_printf(arena, "%" PRIu32, found)},
      {NULL, " of the "},
      {"Listed", arena_printf(arena, "%" PRIu32, listed)},
      {NULL, " blocks that ran"},
  };
  shim_remark(&(ShimRemark){.missed = !fits,
                            .pass = PASS,
                            .name = fits ? "LaidOut" : "Changed",
                            .function = plan->function,
                            .parts = parts,
                            .part_count = COUNT_OF(parts)});
}

/* Returns false, and changes nothing, if the function has changed too much. */
static bool follow_layout(Arrangement *plan, const BlockKeys *keys) {
  Arena *arena = &plan->arena;
  FunctionLayout layout;
  if (!layout_file_read_blocks(arena, ir_mark_value(plan->function, LAYOUT_MARK), &layout))
    return false;
  uint32_t ran = layout.ran.count;
  BlockKeys old = layout.ran;
  for (uint32_t i = 0; i < layout.idle.count; i++)
    vec_push(arena, &old, layout.idle.items[i]);
  const uint32_t *matches = block_identity_match(arena, &old, keys);
  Indexes known = {0};
  for (uint32_t i = 0; i < ran; i++)
    if (matches[i] != NO_INDEX)
      vec_push(arena, &known, matches[i]);
  bool fits = (uint64_t)known.count * 100 >= (uint64_t)ran * LEAST_PERCENT_FOUND;
  report(plan, fits, known.count, ran);
  if (!fits)
    return false;
  bool *is_new = NEW_ARRAY(arena, bool, plan->count);
  for (uint32_t b = 0; b < plan->count; b++)
    is_new[b] = true;
  for (uint32_t i = 0; i < old.count; i++)
    if (matches[i] != NO_INDEX) {
      is_new[matches[i]] = false;
      plan->is_rare[matches[i]] = i >= ran;
    }
  plan->order = weave(plan, &known, is_new);
  return true;
}

/* A function's table of exceptions has one base for all landing pads, so they share a piece. */
static bool pads_can_leave(const Arrangement *plan) {
  for (uint32_t b = 0; b < plan->count; b++)
    if (plan->blocks[b].is_landing_pad && !(plan->is_rare[b] && plan->blocks[b].can_leave))
      return false;
  return true;
}

static void carry_out(Arrangement *plan, ShimMachineFunction *code) {
  bool splits = ir_has_mark(plan->function, RARE_MARK), pads_leave = pads_can_leave(plan);
  Indexes leaving = {0};
  for (uint32_t b = 0; b < plan->count; b++) {
    const ShimBlock *block = &plan->blocks[b];
    bool leaves = splits && block->can_leave && (pads_leave || !block->is_landing_pad);
    if (plan->is_rare[b])
      vec_push(&plan->arena, leaves ? &leaving : &plan->order, b);
  }
  uint32_t kept = plan->order.count;
  for (uint32_t i = 0; i < leaving.count; i++)
    vec_push(&plan->arena, &plan->order, leaving.items[i]);
  shim_arrange(code, plan->order.items, kept);
}

static void publish_keys(Arrangement *plan, const BlockKeys *keys) {
  KeyedFunction keyed = {.keys = *keys};
  for (uint32_t b = 0; b < plan->count; b++)
    vec_push(&plan->arena, &keyed.ids, plan->blocks[b].map_id);
  Buffer bytes = {.arena = &plan->arena};
  block_keys_write(&bytes, &keyed);
  shim_set_entry_note(plan->function, BLOCK_KEYS_SECTION, str_to_shim(buffer_contents(&bytes)));
}

void arrange_blocks(LLVMValueRef function, ShimMachineFunction *code) {
  Arrangement plan = {.function = function, .count = shim_block_count(code)};
  plan.blocks = NEW_ARRAY(&plan.arena, ShimBlock, plan.count);
  plan.is_rare = NEW_ARRAY(&plan.arena, bool, plan.count);
  for (uint32_t b = 0; b < plan.count; b++)
    plan.blocks[b] = shim_block(code, b);
  bool is_mapped = ir_has_mark(function, KEYS_MARK), is_listed = ir_has_mark(function, LAYOUT_MARK);
  BlockKeys keys = {0};
  if (is_mapped || is_listed)
    keys = block_identity_keys(&plan.arena, code, plan.blocks);
  if (is_mapped)
    publish_keys(&plan, &keys);
  if (ir_has_mark(function, RARE_MARK))
    find_rare_blocks(&plan);
  bool is_laid_out = is_listed && follow_layout(&plan, &keys);
  for (uint32_t b = 0; !is_laid_out && b < plan.count; b++)
    if (!plan.is_rare[b])
      vec_push(&plan.arena, &plan.order, b);
  if (is_laid_out || plan.order.count < plan.count)
    carry_out(&plan, code);
  arena_free(&plan.arena);
}
