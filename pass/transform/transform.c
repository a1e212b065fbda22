#include "pass/transform/transform.h"

#define ADDRESS_OF(name) &name##_transformation,
static const Transformation *const TABLE[] = {TRANSFORMATIONS(ADDRESS_OF)};

const FunctionCounts *transform_counts(Transform *transform) {
  if (!transform->counts) {
    transform->counts = NEW(transform->arena, FunctionCounts);
    *transform->counts = counts_infer(transform->profiled);
  }
  return transform->counts;
}

bool transform_is_hot(const Transform *transform, uint64_t count) {
  return count && count >= transform->settings->policy.hot_count;
}

bool transform_precedes_fast_x86_64(const Transform *transform) {
  Str triple = ir_triple(LLVMGetGlobalParent(transform->function));
  return !transform->settings->link_will_reload &&
         !ir_has_attribute(transform->function, ATTR_OPTNONE) &&
         !ir_has_attribute(transform->function, ATTR_OPTSIZE) &&
         str_starts_with(triple, "x86_64-") && str_contains(triple, "-linux");
}

static bool is_listed(const char *list, const Transformation *transformation) {
  return list && str_lists(str_from(list), str_from(transformation->action.name));
}

bool transform_is_enabled(const TransformSettings *settings, const Transformation *transformation) {
  return settings->optimizing && !is_listed(settings->disabled, transformation) &&
         (!transformation->is_optional || is_listed(settings->enabled, transformation));
}

static bool check_list(Arena *arena, const Options *options, OptionId id, Error *error) {
  const char *list = options->values[id].text;
  for (Str rest = str_from(list ? list : ""); rest.length;) {
    Str name = str_trim(str_take_until(&rest, ","));
    const char *known = "";
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
      found |= str_is(name, TABLE[i]->action.name);
      known = arena_printf(arena, "%s%s%s", known, i ? ", " : "", TABLE[i]->action.name);
    }
    if (!found)
      return fail(error, "the option %s: '%.*s' is not a transformation; they are %s",
                  options_name(id), STR_EXCERPT(name), known);
  }
  return true;
}

bool transform_check_names(Arena *arena, const Options *options, Error *error) {
  return check_list(arena, options, OPTION_DISABLE, error) &&
         check_list(arena, options, OPTION_ENABLE, error);
}

void transform_run_all(Transform *transform) {
  const FunctionProfile *profiled = transform->profiled;
  for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
    const Transformation *row = TABLE[i];
    bool applies = profiled->base || (row->needs_no_counts && profiled->index->already_annotated);
    if (applies && row->run && transform_is_enabled(transform->settings, row) &&
        row->run(transform))
      transform->counts = NULL;
  }
}
