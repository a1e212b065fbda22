#include "pass/decision_record.h"

#include "pass/ir.h"
#include "support/file.h"
#include "support/json.h"

enum { FORMAT_VERSION = 1, MAX_FILE_STEM = 100 };

static const char *const PHASES[] = {
    [PHASE_COMPILE] = "compile",           [PHASE_THIN_PRELINK] = "thin-prelink",
    [PHASE_THIN_BACKEND] = "thin-backend", [PHASE_FULL_PRELINK] = "full-prelink",
    [PHASE_FULL_LINK] = "full-link",
};

struct DecisionRecord {
  Arena *arena;
  const PassRun *run;
  Buffer text;
  Json json;
  bool in_function;
};

DecisionRecord *record_start(Arena *arena, const PassRun *run, const char *profile_path,
                             uint64_t hot_count) {
  DecisionRecord *record = NEW(arena, DecisionRecord);
  *record = (DecisionRecord){arena, run, {.arena = arena}, {.out = &record->text}, false};
  Json *json = &record->json;
  json_open(json, NULL, '{');
  json_number(json, "version", FORMAT_VERSION);
  json_text(json, "source", ir_source_file(run->module));
  json_text(json, "phase", str_from(PHASES[run->pipeline->phase]));
  json_text(json, "profile", str_from(profile_path));
  json_number(json, "hot_count", hot_count);
  json_open(json, "functions", '[');
  return record;
}

static void enter_function(DecisionRecord *record) {
  if (!record->in_function) {
    json_open(&record->json, NULL, '{');
    json_open(&record->json, "verdicts", '[');
  }
  record->in_function = true;
}

static void write_context(DecisionRecord *record, const Node *context, Location at) {
  if (context->parent)
    write_context(record, context->parent, context->site);
  json_open(&record->json, NULL, '{');
  json_text(&record->json, "function", str_from(symbol_label(record->arena, context->function)));
  json_number(&record->json, "probe", at.id);
  if (at.discriminator)
    json_number(&record->json, "discriminator", at.discriminator);
  json_close(&record->json, '}');
}

static void write_location(Json *json, LLVMMetadataRef location) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
  unsigned length = 0;
  const char *name = file ? LLVMDIFileGetFilename(file, &length) : "";
  json_text(json, "file", (Str){name, length});
  json_number(json, "line", LLVMDILocationGetLine(location));
  json_number(json, "column", LLVMDILocationGetColumn(location));
}

void record_verdict(DecisionRecord *record, const Verdict *verdict) {
  Json *json = &record->json;
  enter_function(record);
  json_open(json, NULL, '{');
  json_text(json, "action", str_from(verdict->is_promotion ? "promote" : "inline"));
  json_bool(json, "done", reason_is_yes(verdict->reason));
  json_text(json, "reason", str_from(reason_code(verdict->reason)));
  if (verdict->detail)
    json_text(json, "detail", str_from(verdict->detail));
  json_text(json, "callee", verdict->callee);
  write_location(json, verdict->site->location);
  json_number(json, "count", verdict->count);
  if (verdict->is_promotion)
    json_number(json, "total", verdict->site_count);
  else
    json_signed(json, "threshold", verdict->threshold);
  if (verdict->has_cost)
    json_signed(json, "cost", verdict->cost);
  json_number(json, "size", verdict->size);
  json_open(json, "context", '[');
  write_context(record, verdict->site->context, verdict->site->at);
  json_close(json, ']');
  json_close(json, '}');
}

void record_function(DecisionRecord *record, const FunctionOutcome *outcome) {
  Json *json = &record->json;
  enter_function(record);
  json_close(json, ']');
  json_text(json, "name", outcome->name);
  json_bool(json, "stale", outcome->stale || outcome->match);
  if (outcome->match)
    json_number(json, "matched_percent", outcome->match->percent);
  if (outcome->rename)
    json_text(json, "profiled_name", str_from(symbol_label(record->arena, &outcome->rename->from)));
  if (outcome->annotated)
    json_number(json, "entry_count", outcome->entry_count);
  if (outcome->cap) {
    json_number(json, "size_before", outcome->size_before);
    json_number(json, "size_after", outcome->size_after);
    json_number(json, "budget", outcome->cap);
  }
  json_close(json, '}');
  record->in_function = false;
}

/* Sources of one name in different folders, and the phases of one source, must not collide. */
static const char *file_name(const DecisionRecord *record) {
  Str source = ir_source_file(record->run->module), module, folder, stem = source;
  module.data = LLVMGetModuleIdentifier(record->run->module, &module.length);
  uint64_t hash = name_hash(str_from(file_absolute(record->arena, ".")));
  hash = key_extend(key_extend(hash, name_hash(source)), name_hash(module));
  str_split_last(source, '/', &folder, &stem);
  return arena_printf(record->arena, "%.*s-%016" PRIx64 ".%s.json",
                      stem.length < MAX_FILE_STEM ? (int)stem.length : MAX_FILE_STEM, stem.data,
                      hash, PHASES[record->run->pipeline->phase]);
}

bool record_write(DecisionRecord *record, const char *folder, Error *error) {
  json_close(&record->json, ']');
  json_close(&record->json, '}');
  buffer_byte(&record->text, '\n');
  return file_make_folder(folder, error) &&
         file_write(arena_printf(record->arena, "%s/%s", folder, file_name(record)),
                    buffer_contents(&record->text), error);
}
