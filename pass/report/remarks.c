#include "pass/report/remarks.h"

#include <inttypes.h>

static const char LOAD_PASS[] = "afdo-load";

typedef struct Message {
  Arena arena;
  VEC(ShimRemarkPart) parts;
} Message;

static void say(Message *message, const char *text) {
  vec_push(&message->arena, &message->parts, (ShimRemarkPart){NULL, text});
}

static void field(Message *message, const char *before, const char *key, const char *text) {
  say(message, before);
  vec_push(&message->arena, &message->parts, (ShimRemarkPart){key, text});
}

static void name(Message *message, const char *before, const char *key, Str text) {
  field(message, before, key, arena_string(&message->arena, text.data, text.length));
}

static void number(Message *message, const char *before, const char *key, uint64_t value) {
  field(message, before, key, arena_printf(&message->arena, "%" PRIu64, value));
}

static void send(Message *message, ShimRemark remark) {
  remark.parts = message->parts.items;
  remark.part_count = message->parts.count;
  shim_remark(&remark);
  arena_free(&message->arena);
}

static const char *cost_text(Arena *arena, const Verdict *verdict) {
  if (verdict->has_cost)
    return arena_printf(arena, "%d", verdict->cost);
  if (verdict->reason == REASON_ALWAYS_INLINE)
    return "always";
  return verdict->reason == REASON_NOT_INLINABLE ? "never" : "unknown";
}

void remark_verdict(LLVMValueRef function, const Verdict *verdict) {
  const char *pass = verdict->is_promotion ? "afdo-promote" : "afdo-inline";
  if (!shim_remarks_enabled(function, pass))
    return;
  bool done = reason_is_yes(verdict->reason);
  Message message = {0};
  name(&message, "'", "Callee", verdict->callee);
  say(&message, done ? "' " : "' not ");
  name(&message, verdict->is_promotion ? "promoted in '" : "inlined into '", "Caller",
       ir_profile_name(function));
  field(&message, "': ", "Reason", reason_text(verdict->reason));
  if (verdict->detail)
    field(&message, ": ", "Detail", verdict->detail);
  number(&message, " (count=", "Count", verdict->count);
  if (verdict->is_promotion) {
    number(&message, ", total=", "Total", verdict->site_count);
  } else {
    field(&message, ", cost=", "Cost", cost_text(&message.arena, verdict));
    field(&message, ", threshold=", "Threshold",
          arena_printf(&message.arena, "%d", verdict->threshold));
  }
  number(&message, ", size=", "Size", verdict->size);
  number(&message, ", budget=", "Budget", verdict->cap);
  say(&message, ")");
  send(&message, (ShimRemark){.missed = !done,
                              .pass = pass,
                              .name = reason_code(verdict->reason),
                              .function = function,
                              .location = verdict->site->location,
                              .has_hotness = true,
                              .hotness = verdict->count});
}

void remark_annotated(LLVMValueRef function, Annotation annotation) {
  if (!shim_remarks_enabled(function, LOAD_PASS))
    return;
  Message message = {0};
  name(&message, "'", "Function", ir_profile_name(function));
  number(&message, "' has a profile (entry count=", "EntryCount", annotation.entry_count);
  number(&message, ", blocks=", "Blocks", annotation.block_count);
  number(&message, ", sampled=", "Sampled", annotation.sampled_block_count);
  say(&message, ")");
  send(&message, (ShimRemark){.pass = LOAD_PASS,
                              .name = "annotated",
                              .function = function,
                              .has_hotness = true,
                              .hotness = annotation.entry_count});
}

void remark_stale(LLVMValueRef function, uint64_t profiled_checksum, bool has_other_samples) {
  if (!shim_remarks_enabled(function, LOAD_PASS))
    return;
  Message message = {0};
  name(&message, "'", "Function", ir_profile_name(function));
  number(&message, "' has changed since it was profiled: its samples with the checksum ",
         "Checksum", profiled_checksum);
  say(&message, has_other_samples ? " are not used" : " are not used, and it has no others");
  send(&message,
       (ShimRemark){.missed = true, .pass = LOAD_PASS, .name = "stale", .function = function});
}

void remark_edits(LLVMValueRef function, const Rename *rename, const Match *match) {
  if (!shim_remarks_enabled(function, LOAD_PASS))
    return;
  if (rename) {
    Message message = {0};
    name(&message, "'", "Function", ir_profile_name(function));
    field(&message, "' was profiled as '", "ProfiledName",
          symbol_label(&message.arena, &rename->from));
    say(&message, "'");
    send(&message, (ShimRemark){.pass = LOAD_PASS, .name = "renamed", .function = function});
  }
  if (match) {
    Message message = {0};
    name(&message, "'", "Function", ir_profile_name(function));
    number(&message, "' has changed since it was profiled: ", "Percent", match_percent(match));
    say(&message, "% of its samples were matched to the new code");
    send(&message, (ShimRemark){.pass = LOAD_PASS, .name = "matched", .function = function});
  }
}
