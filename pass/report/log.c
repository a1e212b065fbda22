#include "pass/report/log.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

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

static const char *figure_text(Arena *arena, const Figure *figure) {
  if (figure->kind == FIGURE_COUNT)
    return arena_printf(arena, "%" PRIu64, figure->count);
  return figure->kind == FIGURE_SIGNED ? arena_printf(arena, "%" PRId64, figure->number)
                                       : figure->word;
}

static void remark_decision(LLVMValueRef function, const Decision *decision) {
  char pass[64];
  snprintf(pass, sizeof pass, "afdo-%s", decision->action->name);
  if (!shim_remarks_enabled(function, pass))
    return;
  Message message = {0};
  Arena *arena = &message.arena;
  name(&message, "'", decision->action->is_verdict ? "Callee" : "Subject", decision->subject);
  say(&message, decision->done ? "' " : "' not ");
  name(&message, arena_printf(arena, "%s '", decision->action->phrase),
       decision->action->is_verdict ? "Caller" : "Function", ir_profile_name(function));
  field(&message, "': ", "Reason", decision->text);
  if (decision->detail)
    field(&message, ": ", "Detail", decision->detail);
  number(&message, " (count=", "Count", decision->count);
  for (const Figure *figure = decision->figures;
       figure < decision->figures + MAX_FIGURES && figure->name; figure++)
    field(&message, arena_printf(arena, ", %s=", figure->name),
          arena_printf(arena, "%c%s", toupper((unsigned char)*figure->name), figure->name + 1),
          figure_text(arena, figure));
  say(&message, ")");
  send(&message, (ShimRemark){.missed = !decision->done,
                              .pass = pass,
                              .name = decision->reason,
                              .function = function,
                              .location = decision->location,
                              .has_hotness = true,
                              .hotness = decision->count});
}

void log_report(DecisionLog *log, LLVMValueRef function, const Decision *decision) {
  remark_decision(function, decision);
  if (log->record)
    record_decision(log->record, decision);
}

bool log_decide(DecisionLog *log, LLVMValueRef function, Decision decision) {
  if (decision.done && !log->bisect_limit) {
    decision.done = false;
    decision.reason = reason_code(REASON_STOPPED);
    decision.text = reason_text(REASON_STOPPED);
  }
  log->bisect_limit -= decision.done;
  log_report(log, function, &decision);
  return decision.done;
}

static void remark_annotated(LLVMValueRef function, const FunctionOutcome *outcome) {
  if (!shim_remarks_enabled(function, LOAD_PASS))
    return;
  Message message = {0};
  name(&message, "'", "Function", ir_profile_name(function));
  number(&message, "' has a profile (entry count=", "EntryCount", outcome->entry_count);
  number(&message, ", blocks=", "Blocks", outcome->block_count);
  number(&message, ", sampled=", "Sampled", outcome->sampled_block_count);
  say(&message, ")");
  send(&message, (ShimRemark){.pass = LOAD_PASS,
                              .name = "annotated",
                              .function = function,
                              .has_hotness = true,
                              .hotness = outcome->entry_count});
}

static void remark_stale(LLVMValueRef function, uint64_t profiled_checksum,
                         bool has_other_samples) {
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

static void remark_edits(LLVMValueRef function, const Rename *rename, const Match *match) {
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

void log_staleness(const FunctionOutcome *outcome, bool already_annotated) {
  const Staleness *staleness = &outcome->staleness;
  if (staleness->has_misfit)
    remark_stale(outcome->function, staleness->lost_checksum, outcome->has_base);
  if (!already_annotated)
    remark_edits(outcome->function, staleness->rename, staleness->match);
}

void log_outcome(DecisionLog *log, const FunctionOutcome *outcome) {
  if (outcome->sampled_block_count)
    remark_annotated(outcome->function, outcome);
  if (log->record)
    record_function(log->record, outcome);
}
