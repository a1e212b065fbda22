/* A profile's stacks as pprof's profile.proto (proto/profile.proto in github.com/google/pprof).
 *
 * A profile has no addresses, so each function is one location, and both have the same id. The
 * fields of a message may come in any order, so strings and functions are written when first met.
 */
#include "tools/afdo/inspect/show.h"

#include "support/compress.h"
#include "support/text.h"

#include <inttypes.h>

/* The fields' numbers. */
enum {
  PROFILE_SAMPLE_TYPE = 1,
  PROFILE_SAMPLE = 2,
  PROFILE_MAPPING = 3,
  PROFILE_LOCATION = 4,
  PROFILE_FUNCTION = 5,
  PROFILE_STRING = 6,
  PROFILE_DURATION_NS = 10,
  PROFILE_COMMENT = 13,
};
enum { VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME = 3 };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };
enum { ONLY_MAPPING = 1 };

typedef struct Export {
  Names *names;
  Arena *arena;
  Buffer profile, message, inner; /* each goes into the one before */
  uint64_t string_count, function_count;
  uint64_t *ids; /* by Symbol.number; 0 until it is written */
} Export;

/* Readers take most numbers as signed. */
static void put_number(Buffer *out, unsigned field, uint64_t value) {
  buffer_uleb(out, field << WIRE_BITS | WIRE_NUMBER);
  buffer_uleb(out, value < INT64_MAX ? value : INT64_MAX);
}

static void put_bytes(Buffer *out, unsigned field, Str bytes) {
  buffer_uleb(out, field << WIRE_BITS | WIRE_BYTES);
  buffer_uleb(out, bytes.length);
  buffer_append(out, bytes);
}

/* Leaves `part` empty, for the next. */
static void put_part(Buffer *out, unsigned field, Buffer *part) {
  put_bytes(out, field, buffer_contents(part));
  part->length = 0;
}

/* Returns its index in the table. The text must be UTF-8. */
static uint64_t add_string(Export *export, const char *text) {
  put_bytes(&export->profile, PROFILE_STRING, str_from(text));
  return export->string_count++;
}

static void add_function(Export *export, const Symbol *symbol) {
  uint64_t id = export->ids[symbol->number] = ++export->function_count;
  const char *label = names_label(export->names, symbol);
  const char *system = symbol->name.length ? text_printable(export->arena, symbol->name) : label;
  put_number(&export->message, FUNCTION_ID, id);
  put_number(&export->message, FUNCTION_NAME, add_string(export, label));
  put_number(&export->message, FUNCTION_SYSTEM_NAME, add_string(export, system));
  put_part(&export->profile, PROFILE_FUNCTION, &export->message);

  put_number(&export->message, LOCATION_ID, id);
  put_number(&export->message, LOCATION_MAPPING, ONLY_MAPPING);
  put_number(&export->inner, LINE_FUNCTION, id);
  put_part(&export->message, LOCATION_LINE, &export->inner);
  put_part(&export->profile, PROFILE_LOCATION, &export->message);
}

static void add_stack(void *self, const Symbol *const *frames, uint32_t depth, Total samples) {
  Export *export = self;
  for (uint32_t i = 0; i < depth; i++)
    if (!export->ids[frames[i]->number])
      add_function(export, frames[i]);
  for (uint32_t i = depth; i > 0; i--)
    buffer_uleb(&export->inner, export->ids[frames[i - 1]->number]);
  put_part(&export->message, SAMPLE_LOCATIONS, &export->inner);
  put_number(&export->message, SAMPLE_VALUE, total_as_count(samples));
  put_part(&export->profile, PROFILE_SAMPLE, &export->message);
}

static void add_header(Export *export, const char *path) {
  add_string(export, ""); /* the format wants it first */
  put_number(&export->message, VALUE_TYPE_NAME, add_string(export, "blocks"));
  put_number(&export->message, VALUE_TYPE_UNIT, add_string(export, "count"));
  put_part(&export->profile, PROFILE_SAMPLE_TYPE, &export->message);

  /* Without a mapping that has its functions, pprof looks for a binary to take names from. */
  put_number(&export->message, MAPPING_ID, ONLY_MAPPING);
  put_number(&export->message, MAPPING_FILE,
             add_string(export, text_printable(export->arena, str_from(path))));
  put_number(&export->message, MAPPING_HAS_FUNCTIONS, true);
  put_part(&export->profile, PROFILE_MAPPING, &export->message);
}

static void add_comment(Export *export, const char *text) {
  put_number(&export->profile, PROFILE_COMMENT, add_string(export, text));
}

static void add_quality(Export *export, Quality quality) {
  if (quality.cpu_ns)
    put_number(&export->profile, PROFILE_DURATION_NS, quality.cpu_ns);
  if (quality.is_exact)
    add_comment(export, "exact");
  for (unsigned i = 0; i < QUALITY_NUMBERS; i++) {
    uint64_t number = *quality_number(&quality, i);
    if (number)
      add_comment(export,
                  arena_printf(export->arena, "%s=%" PRIu64, quality_number_name(i), number));
  }
}

bool show_pprof(Listing *listing, const Profile *profile, ShowRequest request, Error *error) {
  Arena *arena = &listing->arena;
  Buffer empty = {.arena = arena}, file = empty;
  Export export = {.names = &listing->names,
                   .arena = arena,
                   .profile = empty,
                   .message = empty,
                   .inner = empty,
                   .ids = NEW_ARRAY(arena, uint64_t, profile->symbols.count)};
  if (!listing->names.mangled)
    names_prepare(&listing->names, profile);
  add_header(&export, request.path);
  add_comment(&export, "From afdo. The counts are of executed blocks, not of time.");
  add_quality(&export, profile->quality);
  visit_stacks(profile, add_stack, &export);
  compress_gzip(buffer_contents(&export.profile), &file);
  return console_save_bytes(buffer_contents(&file), request.pprof, error);
}
