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
  const Session *session;
  Buffer text;
  Json json;
  Buffer others; /* the function's decisions that are no verdicts */
  Json others_json;
  bool in_function, already_annotated;
};

/* As text, since a reader's numbers may have 53 bits. */
static void write_guid(DecisionRecord *record, const char *key, Guid guid) {
  json_text(&record->json, key, str_from(arena_printf(record->arena, "%" PRIu64, guid)));
}

static void write_options(Json *json, const Options *options, const InlinePolicy *policy) {
  json_open(json, "options", '{');
  const char *inliner = policy->follows == EXPECT_REPLAYED ? "replay" : "priority";
  json_text(json, options_name(OPTION_INLINER), str_from(policy->inlines ? inliner : "none"));
  json_number(json, options_name(OPTION_GROWTH_LIMIT), policy->growth_limit);
  json_number(json, options_name(OPTION_LIMIT_MIN), policy->limit_min);
  json_number(json, options_name(OPTION_LIMIT_MAX), policy->limit_max);
  json_signed(json, options_name(OPTION_FRAME_LIMIT), options->values[OPTION_FRAME_LIMIT].number);
  json_signed(json, options_name(OPTION_HOT_THRESHOLD), policy->hot_threshold);
  json_signed(json, options_name(OPTION_COLD_THRESHOLD), policy->cold_threshold);
  json_close(json, '}');
}

DecisionRecord *record_start(ModuleIndex *index, const Session *session,
                             const InlinePolicy *policy) {
  Arena *arena = &index->arena;
  DecisionRecord *record = NEW(arena, DecisionRecord);
  *record = (DecisionRecord){.arena = arena,
                             .session = session,
                             .text.arena = arena,
                             .json.out = &record->text,
                             .others.arena = arena,
                             .others_json.out = &record->others,
                             .already_annotated = index->already_annotated};
  Json *json = &record->json;
  json_open(json, NULL, '{');
  json_number(json, "version", FORMAT_VERSION);
  json_text(json, "source", ir_source_file(session->module));
  json_text(json, "folder", str_from(file_absolute(arena, ".")));
  json_text(json, "phase", str_from(PHASES[session->phase]));
  json_bool(json, "reloading", record->already_annotated);
  json_bool(json, "debug_info", locations_have_lines(session->module));
  json_text(json, "profile", str_from(session->path));
  json_text(json, "profile_path", str_from(file_absolute(arena, session->path)));
  json_text(json, "profile_digest", str_from(bitcode_options_digest(arena, session->file.bytes)));
  json_text(json, "kind", str_from(index->profile.kind.probes ? "probes" : "lines"));
  json_number(json, "total_samples", index->profile.summary.total_count);
  json_number(json, "hot_count", policy->hot_count);
  if (quality_is_known(index->profile.quality))
    quality_json(json, "quality", index->profile.quality);
  write_options(json, &session->options, policy);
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

static void write_figures(Json *json, const Decision *decision) {
  for (const Figure *figure = decision->figures;
       figure < decision->figures + MAX_FIGURES && figure->name; figure++)
    if (figure->kind == FIGURE_COUNT)
      json_number(json, figure->name, figure->count);
    else if (figure->kind == FIGURE_SIGNED)
      json_signed(json, figure->name, figure->number);
    else if (!decision->action->is_verdict) /* whose figures are known to be numbers */
      json_text(json, figure->name, str_from(figure->word));
}

/* Readers of `verdicts` know two actions and their reasons. Any other decision explains itself. */
void record_decision(DecisionRecord *record, const Decision *decision) {
  bool is_verdict = decision->action->is_verdict;
  Json *json = is_verdict ? &record->json : &record->others_json;
  enter_function(record);
  json_open(json, NULL, '{');
  json_text(json, "action", str_from(decision->action->name));
  json_bool(json, "done", decision->done);
  json_text(json, "reason", str_from(decision->reason));
  if (decision->detail)
    json_text(json, "detail", str_from(decision->detail));
  json_text(json, is_verdict ? "callee" : "subject", decision->subject);
  if (is_verdict)
    write_guid(record, "callee_guid", decision->callee);
  if (decision->location)
    write_location(json, decision->location);
  json_number(json, "count", decision->count);
  if (is_verdict) {
    write_figures(json, decision);
    json_open(json, "context", '[');
    write_context(record, decision->context, decision->at);
    json_close(json, ']');
  } else {
    json_text(json, "text", str_from(decision->text));
    json_open(json, "figures", '{');
    write_figures(json, decision);
    json_close(json, '}');
  }
  json_close(json, '}');
}

static void write_other_decisions(DecisionRecord *record) {
  if (!record->others.length)
    return;
  json_open(&record->json, "decisions", '[');
  buffer_append(&record->text, buffer_contents(&record->others));
  json_close(&record->json, ']');
  record->others.length = 0;
  record->others_json = (Json){.out = &record->others};
}

void record_function(DecisionRecord *record, const FunctionOutcome *outcome) {
  const Staleness *staleness = &outcome->staleness;
  bool is_stale = staleness->has_misfit || staleness->match;
  if (!outcome->has_base && !is_stale && !staleness->samples.applied &&
      !staleness->samples.recovered && !outcome->annotated && !outcome->has_stand_ins &&
      !record->in_function)
    return;
  Json *json = &record->json;
  enter_function(record);
  json_close(json, ']');
  write_other_decisions(record);
  json_text(json, "name", ir_profile_name(outcome->function));
  write_guid(record, "guid", outcome->guid);
  LLVMMetadataRef subprogram = LLVMGetSubprogram(outcome->function);
  if (subprogram) {
    write_file(json, subprogram);
    json_number(json, "line", LLVMDISubprogramGetLine(subprogram));
  }
  if (!record->already_annotated) {
    json_number(json, "applied_samples", staleness->samples.applied);
    json_number(json, "recovered_samples", staleness->samples.recovered);
    json_number(json, "lost_samples", staleness->samples.lost);
  }
  json_bool(json, "stale", is_stale);
  if (ir_has_attribute(outcome->function, ATTR_NOINLINE))
    json_bool(json, "noinline", true);
  if (staleness->match)
    json_number(json, "matched_percent", match_percent(staleness->match));
  if (staleness->rename)
    json_text(json, "profiled_name",
              str_from(symbol_label(record->arena, &staleness->rename->from)));
  if (outcome->annotated)
    json_number(json, "entry_count", outcome->entry_count);
  if (outcome->cap) {
    json_number(json, "size_before", outcome->size_before);
    json_number(json, "size_after", outcome->size_after);
    json_number(json, "spent", outcome->spent);
    json_number(json, "budget", outcome->cap);
  }
  json_close(json, '}');
  record->in_function = false;
}

/* Sources of one name in different folders, and the phases of one source, must not collide. */
const char *record_file_stem(Arena *arena, const Session *session) {
  Str source = ir_source_file(session->module), module, folder, stem = source;
  module.data = LLVMGetModuleIdentifier(session->module, &module.length);
  uint64_t hash = name_hash(str_from(file_absolute(arena, ".")));
  hash = key_extend(key_extend(hash, name_hash(source)), name_hash(module));
  str_split_last(source, '/', &folder, &stem);
  return arena_printf(arena, "%.*s-%016" PRIx64 ".%s",
                      stem.length < MAX_FILE_STEM ? (int)stem.length : MAX_FILE_STEM, stem.data,
                      hash, PHASES[session->phase]);
}

bool record_write(DecisionRecord *record, const char *folder, Error *error) {
  json_close(&record->json, ']');
  json_close(&record->json, '}');
  buffer_byte(&record->text, '\n');
  return file_make_folder(folder, error) &&
         file_write(arena_printf(record->arena, "%s/%s.json", folder,
                                 record_file_stem(record->arena, record->session)),
                    buffer_contents(&record->text), error);
}
