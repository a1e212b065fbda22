#include "pass/report/record.h"

#include "pass/ir/locations.h"
#include "pass/session/bitcode_options.h"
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
  bool in_function, already_annotated;
};

/* As text, since a reader's numbers may have 53 bits. */
static void write_guid(DecisionRecord *record, const char *key, Guid guid) {
  json_text(&record->json, key, str_from(arena_printf(record->arena, "%" PRIu64, guid)));
}

static void write_options(Json *json, RecordHeader header) {
  const InlinePolicy *policy = header.policy;
  json_open(json, "options", '{');
  const char *inliner = policy->follows == EXPECT_REPLAYED ? "replay" : "priority";
  json_text(json, options_name(OPTION_INLINER), str_from(header.inlines ? inliner : "none"));
  json_number(json, options_name(OPTION_GROWTH_LIMIT), policy->growth_limit);
  json_number(json, options_name(OPTION_LIMIT_MIN), policy->limit_min);
  json_number(json, options_name(OPTION_LIMIT_MAX), policy->limit_max);
  json_signed(json, options_name(OPTION_HOT_THRESHOLD), policy->hot_threshold);
  json_signed(json, options_name(OPTION_COLD_THRESHOLD), policy->cold_threshold);
  json_close(json, '}');
}

DecisionRecord *record_start(Arena *arena, const PassRun *run, RecordHeader header) {
  const ProfileChoice *choice = header.choice;
  DecisionRecord *record = NEW(arena, DecisionRecord);
  *record = (DecisionRecord){
      arena, run, {.arena = arena}, {.out = &record->text}, false, choice->already_annotated};
  Json *json = &record->json;
  json_open(json, NULL, '{');
  json_number(json, "version", FORMAT_VERSION);
  json_text(json, "source", ir_source_file(run->module));
  json_text(json, "folder", str_from(file_absolute(arena, ".")));
  json_text(json, "phase", str_from(PHASES[run->pipeline->phase]));
  json_bool(json, "reloading", record->already_annotated);
  json_bool(json, "debug_info", locations_have_lines(run->module));
  json_text(json, "profile", str_from(choice->path));
  json_text(json, "profile_path", str_from(file_absolute(arena, choice->path)));
  json_text(json, "profile_digest", str_from(bitcode_options_digest(arena, choice->file.bytes)));
  json_text(json, "kind", str_from(header.profile->kind.probes ? "probes" : "lines"));
  json_number(json, "total_samples", header.profile->summary.total_count);
  json_number(json, "hot_count", header.policy->hot_count);
  write_options(json, header);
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
  write_guid(record, "guid", context->function->guid);
  json_number(&record->json, "probe", at.id);
  if (at.discriminator)
    json_number(&record->json, "discriminator", at.discriminator);
  json_close(&record->json, '}');
}

static void write_file(Json *json, LLVMMetadataRef scope) {
  LLVMMetadataRef file = LLVMDIScopeGetFile(scope);
  unsigned length = 0;
  const char *name = file ? LLVMDIFileGetFilename(file, &length) : "";
  json_text(json, "file", (Str){name, length});
}

static void write_location(Json *json, LLVMMetadataRef location) {
  write_file(json, LLVMDILocationGetScope(location));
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
  write_guid(record, "callee_guid", verdict->callee_guid);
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
  json_text(json, "name", ir_profile_name(outcome->function));
  write_guid(record, "guid", outcome->guid);
  LLVMMetadataRef subprogram = LLVMGetSubprogram(outcome->function);
  if (subprogram) {
    write_file(json, subprogram);
    json_number(json, "line", LLVMDISubprogramGetLine(subprogram));
  }
  if (!record->already_annotated) {
    json_number(json, "applied_samples", outcome->samples.applied);
    json_number(json, "recovered_samples", outcome->samples.recovered);
    json_number(json, "lost_samples", outcome->samples.lost);
  }
  json_bool(json, "stale", outcome->stale || outcome->match);
  if (outcome->match)
    json_number(json, "matched_percent", match_percent(outcome->match));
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
const char *record_file_stem(Arena *arena, const PassRun *run) {
  Str source = ir_source_file(run->module), module, folder, stem = source;
  module.data = LLVMGetModuleIdentifier(run->module, &module.length);
  uint64_t hash = name_hash(str_from(file_absolute(arena, ".")));
  hash = key_extend(key_extend(hash, name_hash(source)), name_hash(module));
  str_split_last(source, '/', &folder, &stem);
  return arena_printf(arena, "%.*s-%016" PRIx64 ".%s",
                      stem.length < MAX_FILE_STEM ? (int)stem.length : MAX_FILE_STEM, stem.data,
                      hash, PHASES[run->pipeline->phase]);
}

bool record_write(DecisionRecord *record, const char *folder, Error *error) {
  json_close(&record->json, ']');
  json_close(&record->json, '}');
  buffer_byte(&record->text, '\n');
  return file_make_folder(folder, error) &&
         file_write(arena_printf(record->arena, "%s/%s.json", folder,
                                 record_file_stem(record->arena, record->run)),
                    buffer_contents(&record->text), error);
}
