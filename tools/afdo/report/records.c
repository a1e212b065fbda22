#include "tools/afdo/report/records.h"

#include "inliner/policy.h"
#include "support/count.h"
#include "support/file.h"
#include "support/text.h"
#include "tools/afdo/report/fields.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

enum { FORMAT_VERSION = 1 };

typedef VEC(Str) Paths;

const char *stage_name(Stage stage) {
  static const char *const NAMES[STAGE_COUNT] = {
      [STAGE_COMPILE] = "compile",           [STAGE_THIN_PRELINK] = "thin-prelink",
      [STAGE_FULL_PRELINK] = "full-prelink", [STAGE_THIN_BACKEND] = "thin-backend",
      [STAGE_FULL_LINK] = "full-link",
  };
  return NAMES[stage];
}

const char *place_label(Arena *arena, Place place) {
  const char *file = place.file.length ? text_printable(arena, place.file) : "?";
  if (place.line && place.column)
    return arena_printf(arena, "%s:%" PRIu64 ":%" PRIu64, file, place.line, place.column);
  return place.line ? arena_printf(arena, "%s:%" PRIu64, file, place.line) : file;
}

static Str read_text(Profile *tree, Fields *fields, const char *key, Need need) {
  return str_copy(&tree->arena, fields_text(fields, key, need));
}

/* Where a profile has MD5 names, the name in a record is the GUID. */
static const Symbol *read_symbol(Profile *tree, Fields *fields, const char *name_key,
                                 const char *guid_key) {
  Str name = fields_text(fields, name_key, REQUIRED);
  Guid guid = 0;
  if (str_to_number(name, UINT64_MAX, &guid))
    name.length = 0;
  if (!guid_key || !fields_have(fields, guid_key))
    guid = name.length ? name_guid(name_canonical(name)) : guid;
  else if (!str_to_number(fields_text(fields, guid_key, REQUIRED), UINT64_MAX, &guid))
    fields_refuse(fields, guid_key, "is not a GUID");
  return profile_symbol(tree, guid, name_canonical(name));
}

static Place read_place(Profile *tree, Fields *fields) {
  Place place = {.file = read_text(tree, fields, "file", OPTIONAL)};
  place.line = fields_count(fields, "line", OPTIONAL);
  place.column = fields_count(fields, "column", OPTIONAL);
  return place;
}

static uint32_t read_id(Fields *fields, const char *key, Need need) {
  uint64_t id = fields_count(fields, key, need);
  if (id > UINT32_MAX)
    fields_refuse(fields, key, "is out of range");
  return (uint32_t)id;
}

/* Returns the callee's node below the frames, or NULL. */
static const Node *read_context(Profile *tree, const json_t *frames, const Symbol *callee,
                                Error *error) {
  Node *node = NULL;
  Location site = {0};
  if (!json_array_size(frames) || json_array_size(frames) > MAX_CONTEXT_DEPTH) {
    error_set(error, "'context' must have from 1 to %d frames", MAX_CONTEXT_DEPTH);
    return NULL;
  }
  for (size_t i = 0; i < json_array_size(frames); i++) {
    Fields fields = fields_of(json_array_get(frames, i), error);
    const Symbol *function = read_symbol(tree, &fields, "function", "guid");
    node = node ? node_child(tree, node, site, function) : profile_root(tree, function);
    site.id = read_id(&fields, "probe", REQUIRED);
    site.discriminator = read_id(&fields, "discriminator", OPTIONAL);
    if (fields.failed) {
      error_prefix(error, "context[%zu]", i);
      return NULL;
    }
  }
  return node_child(tree, node, site, callee);
}

static bool read_decision(Profile *tree, const json_t *value, Decision *decision, Error *error) {
  Fields fields = fields_of(value, error);
  Str action = fields_text(&fields, "action", REQUIRED);
  decision->is_promotion = str_is(action, "promote");
  if (!decision->is_promotion && !str_is(action, "inline"))
    fields_refuse(&fields, "action", "is neither inline nor promote");
  decision->done = fields_flag(&fields, "done", REQUIRED);
  decision->code = read_text(tree, &fields, "reason", REQUIRED);
  while (decision->reason < REASON_COUNT && !str_is(decision->code, reason_code(decision->reason)))
    decision->reason++;
  decision->detail = read_text(tree, &fields, "detail", OPTIONAL);
  decision->place = read_place(tree, &fields);
  decision->count = fields_count(&fields, "count", REQUIRED);
  decision->size = fields_count(&fields, "size", OPTIONAL);
  decision->has_cost = fields_have(&fields, "cost");
  decision->cost = fields_cost(&fields, "cost");
  decision->threshold = fields_cost(&fields, "threshold");
  const Symbol *callee = read_symbol(tree, &fields, "callee", "callee_guid");
  const json_t *frames = fields_array(&fields, "context");
  decision->callee = fields.failed ? NULL : read_context(tree, frames, callee, error);
  return decision->callee;
}

static bool read_other(Profile *tree, const json_t *value, OtherDecision *decision, Error *error) {
  Fields fields = fields_of(value, error);
  decision->action = read_text(tree, &fields, "action", REQUIRED);
  decision->subject = read_text(tree, &fields, "subject", REQUIRED);
  decision->done = fields_flag(&fields, "done", REQUIRED);
  decision->code = read_text(tree, &fields, "reason", REQUIRED);
  decision->text = read_text(tree, &fields, "text", REQUIRED);
  decision->detail = read_text(tree, &fields, "detail", OPTIONAL);
  decision->place = read_place(tree, &fields);
  decision->count = fields_count(&fields, "count", REQUIRED);
  const char *name;
  json_t *figure;
  json_object_foreach(json_object_get(value, "figures"), name, figure) {
    if (!json_is_number(figure) && !json_is_string(figure))
      fields_refuse(&fields, "figures", "has a member that is neither a number nor a text");
    Str text = json_is_string(figure)
                   ? read_text(tree, &(Fields){json_object_get(value, "figures"), error, false},
                               name, REQUIRED)
                   : str_from(arena_printf(&tree->arena, "%.0f", json_number_value(figure)));
    vec_push(&tree->arena, &decision->figures,
             (Figure){str_copy(&tree->arena, str_from(name)), text});
  }
  return !fields.failed;
}

const char *records_explain(Arena *arena, const OtherDecision *decision) {
  const char *text = text_printable(arena, decision->text);
  if (decision->detail.length)
    text = arena_printf(arena, "%s: %s", text, text_printable(arena, decision->detail));
  for (uint32_t i = 0; i < decision->figures.count; i++)
    text = arena_printf(arena, "%s%s%s %s%s", text, i ? ", " : " (",
                        text_printable(arena, decision->figures.items[i].name),
                        text_printable(arena, decision->figures.items[i].value),
                        i + 1 == decision->figures.count ? ")" : "");
  return text;
}

static bool read_visit(Profile *tree, const json_t *value, Visit *visit, Error *error) {
  Fields fields = fields_of(value, error);
  visit->function = visit->profiled_as = read_symbol(tree, &fields, "name", "guid");
  if (fields_have(&fields, "profiled_name"))
    visit->profiled_as = read_symbol(tree, &fields, "profiled_name", NULL);
  visit->place = read_place(tree, &fields);
  visit->samples.applied = fields_count(&fields, "applied_samples", OPTIONAL);
  visit->samples.recovered = fields_count(&fields, "recovered_samples", OPTIONAL);
  visit->samples.lost = fields_count(&fields, "lost_samples", OPTIONAL);
  visit->stale = fields_flag(&fields, "stale", OPTIONAL);
  visit->is_noinline = fields_flag(&fields, "noinline", OPTIONAL);
  visit->matched = fields_count(&fields, "matched_percent", OPTIONAL) > 0;
  visit->entry_count = fields_count(&fields, "entry_count", OPTIONAL);
  visit->size_before = fields_count(&fields, "size_before", OPTIONAL);
  visit->size_after = fields_count(&fields, "size_after", OPTIONAL);
  visit->budget = fields_count(&fields, "budget", OPTIONAL);
  /* An older plugin counted all of a function's code against its budget. */
  visit->spent =
      fields_have(&fields, "spent") ? fields_count(&fields, "spent", REQUIRED) : visit->size_after;
  const json_t *verdicts = fields_array(&fields, "verdicts");
  const json_t *others =
      fields_have(&fields, "decisions") ? fields_array(&fields, "decisions") : NULL;
  if (fields.failed)
    return false;
  for (size_t i = 0; i < json_array_size(others); i++) {
    OtherDecision decision = {.visit = visit};
    if (!read_other(tree, json_array_get(others, i), &decision, error))
      return fail_within(error, "decisions[%zu]", i);
    vec_push(&tree->arena, &visit->others, decision);
  }
  vec_reserve(&tree->arena, &visit->decisions, json_array_size(verdicts));
  for (size_t i = 0; i < json_array_size(verdicts); i++) {
    Decision decision = {.visit = visit};
    if (!read_decision(tree, json_array_get(verdicts, i), &decision, error))
      return fail_within(error, "verdicts[%zu]", i);
    vec_push(&tree->arena, &visit->decisions, decision);
    if (decision.reason == REASON_OVER_BUDGET) /* an empty callee may have shrunk it since */
      visit->spent = count_max(visit->spent, decision.size);
  }
  return true;
}

static bool read_limits(const json_t *options, Limits *limits, Error *error) {
  *limits = (Limits){.known = options, .inlines = true, .frame = DEFAULT_FRAME_LIMIT};
  if (!options)
    return true;
  Fields fields = fields_of(options, error);
  limits->inlines = !str_is(fields_text(&fields, "inliner", OPTIONAL), "none");
  limits->growth = fields_count(&fields, "inline-growth-limit", OPTIONAL);
  limits->min = fields_count(&fields, "inline-limit-min", OPTIONAL);
  limits->max = fields_count(&fields, "inline-limit-max", OPTIONAL);
  if (fields_have(&fields, "inline-frame-limit"))
    limits->frame = fields_count(&fields, "inline-frame-limit", REQUIRED);
  limits->hot_threshold = fields_cost(&fields, "hot-inline-threshold");
  limits->cold_threshold = fields_cost(&fields, "cold-inline-threshold");
  return !fields.failed || fail_within(error, "options");
}

static bool read_quality(const json_t *value, Quality *quality, Error *error) {
  if (!value)
    return true;
  Fields fields = fields_of(value, error);
  quality->is_exact = fields_flag(&fields, "exact", OPTIONAL);
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++)
    *quality_number(quality, i) = fields_count(&fields, quality_number_name(i), OPTIONAL);
  return !fields.failed || fail_within(error, "quality");
}

static void read_header(Profile *tree, Fields *fields, Module *module) {
  module->source = read_text(tree, fields, "source", REQUIRED);
  Str phase = fields_text(fields, "phase", REQUIRED);
  while (module->stage < STAGE_COUNT && !str_is(phase, stage_name(module->stage)))
    module->stage++;
  if (module->stage == STAGE_COUNT)
    fields_refuse(fields, "phase", "is not a known phase");
  module->folder = read_text(tree, fields, "folder", OPTIONAL);
  module->profile = read_text(tree, fields, "profile", REQUIRED);
  module->profile_path = read_text(tree, fields, "profile_path", OPTIONAL);
  module->digest = read_text(tree, fields, "profile_digest", OPTIONAL);
  module->by_lines = str_is(fields_text(fields, "kind", OPTIONAL), "lines");
  module->has_samples = fields_have(fields, "total_samples");
  module->total_samples = fields_count(fields, "total_samples", OPTIONAL);
  module->hot_count = fields_count(fields, "hot_count", REQUIRED);
  module->debug_info = fields_flag(fields, "debug_info", OPTIONAL);
  module->reloading = fields_have(fields, "reloading") ? fields_flag(fields, "reloading", REQUIRED)
                                                       : stage_is_link(module->stage);
}

/* For a record that does not say. */
static bool seems_to_have_lines(const Module *module) {
  bool has_decisions = false;
  for (uint32_t v = 0; v < module->visits.count; v++) {
    const Visit *visit = &module->visits.items[v];
    for (uint32_t d = 0; d < visit->decisions.count; d++) {
      if (visit->decisions.items[d].place.line)
        return true;
      has_decisions = true;
    }
  }
  return !has_decisions;
}

static bool read_module(Profile *tree, const json_t *value, Module *module, Error *error) {
  Fields fields = fields_of(value, error);
  uint64_t version = fields_count(&fields, "version", REQUIRED);
  if (fields.failed)
    return fail_within(error, "not a decision record");
  if (version != FORMAT_VERSION)
    return fail(error, "the record has version %" PRIu64 ", and this afdo reads version %d",
                version, FORMAT_VERSION);
  read_header(tree, &fields, module);
  const json_t *functions = fields_array(&fields, "functions");
  if (fields.failed || !read_limits(json_object_get(value, "options"), &module->limits, error) ||
      !read_quality(json_object_get(value, "quality"), &module->quality, error))
    return false;
  /* All the room at once, as decisions point at their visits. */
  vec_reserve(&tree->arena, &module->visits, json_array_size(functions));
  for (size_t i = 0; i < json_array_size(functions); i++) {
    vec_push(&tree->arena, &module->visits, (Visit){.module = module});
    if (!read_visit(tree, json_array_get(functions, i), &module->visits.items[i], error))
      return fail_within(error, "functions[%zu]", i);
  }
  if (!fields_have(&fields, "debug_info"))
    module->debug_info = seems_to_have_lines(module);
  return true;
}

static bool read_file(Records *records, const char *path, Error *error) {
  struct stat status;
  if (stat(path, &status) != 0)
    return fail_errno(error, path, "open");
  if (!S_ISREG(status.st_mode))
    return true;
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  json_error_t fault;
  json_t *value = json_loadb(file.bytes.length ? file.bytes.data : "", file.bytes.length,
                             JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
  file_close(&file);
  if (!value)
    return fail(error, "%s:%d:%d: %s", path, fault.line, fault.column, fault.text);
  Module *module = NEW(&records->tree.arena, Module);
  /* The remainder keeps a wild date from overflowing. */
  module->time = (status.st_mtim.tv_sec % (INT64_C(1) << 33)) * 1000000000 + status.st_mtim.tv_nsec;
  bool read = read_module(&records->tree, value, module, error);
  json_decref(value);
  vec_push(&records->tree.arena, &records->modules, module);
  return read || fail_within(error, "%s", path);
}

#define WHEN_WRITTEN                                                                               \
  "the plugin writes records when a file is compiled with both a profile and report-dir"

/* The pattern leaves out hidden files, and those that are still being written. */
static bool list_folder(Arena *arena, const char *folder, Paths *paths, Error *error) {
  DIR *stream = opendir(folder);
  if (!stream && errno == ENOENT)
    return fail(error, "%s: there is no such folder; " WHEN_WRITTEN, folder);
  if (!stream)
    return fail_errno(error, folder, "open the folder");
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(stream);
    if (!entry)
      break;
    if (fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0)
      vec_push(arena, paths, str_from(arena_printf(arena, "%s/%s", folder, entry->d_name)));
  }
  bool listed = !errno || fail_errno(error, folder, "read the folder");
  closedir(stream);
  vec_sort(paths, compare_strs);
  return listed;
}

bool records_read(Records *records, const char *folder, Error *error) {
  Paths paths = {0};
  if (!list_folder(&records->tree.arena, folder, &paths, error))
    return false;
  for (uint32_t i = 0; i < paths.count; i++)
    if (!read_file(records, paths.items[i].data, error))
      return false;
  return records->modules.count ||
         fail(error, "%s: there is no decision record here; " WHEN_WRITTEN, folder);
}
