#include "tools/profgen/readers/simpleperf.h"

#include "support/count.h"
#include "support/text.h"
#include "tools/profgen/binary/instruction.h"

/* One binary's entries, held until the comments after them have said whose they are. */
typedef struct Part {
  Arena arena;
  VEC(Step) steps; /* with the file's own addresses */
  unsigned lists;  /* begun so far */
  uint64_t left;   /* in the last of them */
  BuildId build_id;
} Part;

static const StepKind LISTS[] = {STEP_RANGE, STEP_POINT, STEP_BRANCH};
static const char *const FORMS[] = {"START-END:COUNT", "ADDRESS:COUNT", "FROM->TO:COUNT"};

static bool parse_entry(Str text, StepKind kind, Step *step) {
  Str addresses, count;
  *step = (Step){.kind = kind};
  if (!str_split_last(text, ':', &addresses, &count) ||
      !str_to_number(count, UINT64_MAX, &step->count))
    return false;
  if (kind == STEP_BRANCH)
    return str_to_hex(str_take_until(&addresses, "->"), &step->end) &&
           str_to_hex(addresses, &step->target);
  Str start = kind == STEP_RANGE ? str_take_until(&addresses, "-") : addresses;
  return str_to_hex(start, &step->start) && str_to_hex(addresses, &step->end);
}

bool simpleperf_recognize(Str start) {
  str_take_prefix(&start, "\xef\xbb\xbf");
  while (start.length) {
    Str line = text_take_line(&start), text = str_trim(line);
    /* perf script indents an address, which may be all digits too. */
    if (text.length)
      return str_take_prefix(&text, "//") || (text.data == line.data && str_is_digits(text));
  }
  return false;
}

/* Versions of simpleperf differ: an address is either a file offset, or a distance from the first
 * segment. Those are the same in many files, but not in lld's. */
static Address translate(const Binaries *binaries, uint32_t number, uint64_t value,
                         bool is_offset) {
  if (!value)
    return 0;
  return is_offset
             ? address_of_offset(binaries, number, value)
             : address_of_link_address(binaries, number,
                                       value + binaries_get(binaries, number)->first_load_address);
}

/* How many entries make sense in this reading. */
static uint32_t count_fitting(const Part *part, const Binaries *binaries, uint32_t number,
                              bool as_offsets) {
  uint32_t fitting = 0;
  for (uint32_t i = 0; i < part->steps.count; i++) {
    const Step *step = &part->steps.items[i];
    Place place = place_of(binaries, translate(binaries, number, step->end, as_offsets));
    if (!place.function)
      continue;
    ControlFlow flow = instruction_at(place.binary, place.address).flow;
    fitting += step->kind == STEP_POINT || (flow != FLOW_INVALID && flow != FLOW_ONWARD);
  }
  return fitting;
}

/* A part with no name is taken to be the first binary's. */
static void close_part(Part *part, Profgen *profgen, Str path) {
  Binaries *binaries = &profgen->binaries;
  if (!path.length && !build_id_is_known(part->build_id))
    path = str_from(binaries_get(binaries, 1)->path);
  SeenFile *file = binaries_identify(binaries, path, part->build_id);
  uint32_t number = file->binary;
  bool as_offsets = number && count_fitting(part, binaries, number, true) >
                                  count_fitting(part, binaries, number, false);
  for (uint32_t i = 0; i < part->steps.count; i++) {
    Step step = part->steps.items[i];
    file->samples = count_add(file->samples, step.count);
    if (!number)
      continue;
    step.start = translate(binaries, number, step.start, as_offsets);
    step.end = translate(binaries, number, step.end, as_offsets);
    step.target = translate(binaries, number, step.target, as_offsets);
    unwinder_add_step(&profgen->unwinder, step);
  }
  arena_free(&part->arena);
  *part = (Part){0};
}

static bool is_complete(const Part *part) {
  return part->lists == COUNT_OF(LISTS) && !part->left;
}

static bool parse_line(Part *part, Profgen *profgen, Str line, Error *error) {
  if (str_take_prefix(&line, "//")) {
    line = str_trim(line);
    if (str_take_prefix(&line, "build_id:"))
      part->build_id = build_id_from_hex(str_trim(line));
    else if (is_complete(part))
      close_part(part, profgen, line);
    return true;
  }
  if (part->left) {
    Step step;
    if (!parse_entry(line, LISTS[part->lists - 1], &step))
      return fail(error, "expected %s, found '%.*s'", FORMS[part->lists - 1], STR_EXCERPT(line));
    vec_push(&part->arena, &part->steps, step);
    part->left--;
    return true;
  }
  if (is_complete(part))
    close_part(part, profgen, (Str){"", 0});
  if (!str_to_number(line, UINT64_MAX, &part->left))
    return fail(error, "expected the length of a list, found '%.*s'", STR_EXCERPT(line));
  part->lists++;
  return true;
}

bool simpleperf_read(Stream *stream, Profgen *profgen, Damage *damage, Error *error) {
  Part part = {0};
  Str line;
  bool whole = true, parsed = true;
  while (parsed && stream_take_line(stream, &line, &whole))
    parsed = !str_trim(line).length || parse_line(&part, profgen, str_trim(line), error);
  bool has_named_parts = profgen->binaries.seen.count != 0;
  /* Whose a cut part is cannot be known, unless it is the only one. */
  damage->is_cut =
      part.lists && (!is_complete(&part) || (has_named_parts && !build_id_is_known(part.build_id)));
  damage->cut_at = stream->line;
  if (part.lists && (parsed || !whole) && (!damage->is_cut || !has_named_parts))
    close_part(&part, profgen, (Str){"", 0});
  arena_free(&part.arena);
  return parsed || (!whole && damage->is_cut) ||
         fail_within(error, "%s:%zu", stream->name, stream->line);
}
