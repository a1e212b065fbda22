/* A sample is one line: optional fields, the last of which ends in a colon, then an address and the
 * branches. With a call stack it is several: the fields, a line for each frame, then the branches.
 */
#include "tools/profgen/readers/perf_script.h"

#include "support/count.h"

#include <string.h>

typedef struct Parser {
  EventSink sink;
  Arena arena;
  uint32_t pid;        /* from the last line of fields */
  VEC(uint64_t) chain; /* the leaf, then the return addresses */
  bool has_stack;
  uint64_t inlined_at; /* the last frame's address as printed, if it was of an inlined function */
  VEC(Branch) branches;
  Map mappings; /* the latest MapEvent of each file, in each process and in any */
  uint64_t understood, lost_samples;
} Parser;

static void deliver(Parser *parser) {
  if (!parser->chain.count && !parser->branches.count)
    return;
  Sample sample = {.branches = parser->branches.items, .branch_count = parser->branches.count};
  if (parser->chain.count) {
    sample.ip = parser->chain.items[0];
    sample.frames = parser->has_stack ? parser->chain.items + 1 : NULL;
    sample.frame_count = parser->chain.count - 1;
  }
  parser->sink.sample(parser->sink.self, parser->pid, &sample);
  parser->understood++;
  parser->chain.count = parser->branches.count = 0;
  parser->pid = UNKNOWN_PID;
}

static bool parse_pid(Str text, uint32_t *pid) {
  uint64_t number = KERNEL_PID;
  bool parsed = str_is(text, "-1") || str_to_number(text, UINT32_MAX, &number);
  *pid = (uint32_t)number;
  return parsed;
}

/* 12/12: [0x1000(0x2000) @ 0x3000 fe:00 4 5]: r-xp PATH, or with <BUILD-ID> after the offset */
static bool parse_mapping(Parser *parser, Str text) {
  MapEvent event = {0};
  str_take_word(&text);
  if (!parse_pid(str_take_until(&text, "/"), &event.pid))
    return false;
  str_take_until(&text, "[");
  Str start = str_take_until(&text, "("), length = str_take_until(&text, ") @ ");
  Str place = str_take_until(&text, "]: "), offset = str_take_word(&place);
  if (!str_to_hex(start, &event.start) || !str_to_hex(length, &event.length) ||
      !str_to_hex(offset, &event.offset))
    return false;
  if (str_take_prefix(&place, "<"))
    event.build_id = build_id_from_hex(str_take_until(&place, ">"));
  bool is_code = str_contains(str_take_word(&text), "x");
  event.path = text;
  if (!is_code)
    return true;
  parser->sink.map(parser->sink.self, &event);
  MapEvent *copy = NEW(&parser->arena, MapEvent);
  *copy = event;
  map_slot(&parser->arena, &parser->mappings, key_extend(event.pid, name_hash(text)))->pointer =
      copy;
  map_slot(&parser->arena, &parser->mappings, name_hash(text))->pointer = copy;
  return true;
}

/* Some versions of perf print a frame as an offset in its file. `rest` may name that: f+0x1 (PATH)
 */
static uint64_t frame_address(const Parser *parser, uint64_t value, Str rest) {
  Str symbol, path;
  if (!str_split_last(rest, '(', &symbol, &path) || !path.length)
    return value;
  uint64_t key = name_hash((Str){path.data, path.length - 1});
  const MapEvent *mapping = map_pointer(&parser->mappings, key_extend(parser->pid, key));
  if (!mapping)
    mapping = map_pointer(&parser->mappings, key);
  bool is_offset = mapping && value - mapping->start >= mapping->length &&
                   value - mapping->offset < mapping->length;
  return is_offset ? value - mapping->offset + mapping->start : value;
}

/* The text follows "PERF_RECORD_". */
static bool parse_event(Parser *parser, Str text) {
  parser->understood++;
  uint32_t child, parent;
  uint64_t lost;
  if (str_take_prefix(&text, "LOST lost ") && str_to_number(text, UINT64_MAX, &lost))
    parser->lost_samples = count_add(parser->lost_samples, lost);
  if (str_take_prefix(&text, "MMAP"))
    return parse_mapping(parser, text);
  if (str_take_prefix(&text, "FORK(") && parse_pid(str_take_until(&text, ":"), &child)) {
    str_take_until(&text, "):(");
    if (parse_pid(str_take_until(&text, ":"), &parent))
      parser->sink.fork(parser->sink.self, parent, child);
  }
  return true;
}

/* An address in a branch may be followed by its file: 0x1234(/bin/ls). */
static bool take_address(Str *text, uint64_t *address) {
  size_t length = 0;
  while (length < text->length && text->data[length] != '/' && text->data[length] != '(')
    length++;
  bool parsed =
      length > 2 && text->data[1] == 'x' && str_to_hex((Str){text->data, length}, address);
  *text = (Str){text->data + length, text->length - length};
  if (str_take_prefix(text, "("))
    str_take_until(text, ")/");
  else
    parsed &= str_take_prefix(text, "/");
  return parsed;
}

/* The flags start with P or M for the prediction, and N if the branch was not taken. They may end
 * with what became of the speculation. */
static bool was_taken(Str flags) {
  return !str_contains(flags, "/SPEC_WRONG_PATH") &&
         !str_contains(str_take_until(&flags, "/"), "N");
}

/* FROM/TO/FLAGS… */
static bool parse_branches(Parser *parser, Str text) {
  while (text.length > 1 && text.data[0] == '0' && text.data[1] == 'x') {
    Branch branch;
    if (!take_address(&text, &branch.from) || !take_address(&text, &branch.to))
      return false;
    if (was_taken(str_take_word(&text)))
      vec_push(&parser->arena, &parser->branches, branch);
  }
  return true;
}

/* Splits a line in front of its first branch. */
static Str take_branches(Str *line) {
  for (Str rest = *line; rest.length; str_take_word(&rest)) {
    uint64_t address;
    if (rest.data[0] == '0' && take_address(&(Str){rest.data, rest.length}, &address)) {
      *line = str_trim((Str){line->data, (size_t)(rest.data - line->data)});
      return rest;
    }
  }
  return (Str){"", 0};
}

/* 1234.567890: */
static bool is_time(Str word) {
  Str seconds = str_take_until(&word, "."), fraction = str_take_until(&word, ":");
  return str_is_digits(seconds) && str_is_digits(fraction) && fraction.length >= 6 && !word.length;
}

static bool has_time(Str line) {
  while (line.length)
    if (is_time(str_take_word(&line)))
      return true;
  return false;
}

/* Removes the fields, and notes the process: the number before the CPU or the time. A thread's
 * name, which comes first, may hold colons and numbers of its own. */
static bool take_fields(Parser *parser, Str *line) {
  bool found = false, before_time = has_time(*line);
  Str last_number = {"", 0};
  for (Str rest = *line; rest.length;) {
    Str word = str_take_word(&rest), id = word;
    id = str_take_until(&id, "/");
    if (!found && str_is_digits(id))
      last_number = id;
    before_time &= !is_time(word);
    if (!before_time && word.data[word.length - 1] == ':') {
      found = true;
      *line = rest;
    } else if (found && !str_is_digits(word)) {
      break; /* an address, whose symbol may hold anything */
    }
  }
  if (found && !parse_pid(last_number, &parser->pid))
    parser->pid = UNKNOWN_PID;
  return found;
}

/* perf prints a frame after a tab and any other address after a space, both 16 columns wide. So a
 * frame can still be told once an editor has turned the tab into spaces. */
static bool is_frame(Str line) {
  enum { ADDRESS_END = 17 };
  Str rest = str_trim(line), word = str_take_word(&rest);
  uint64_t address;
  return str_to_hex(word, &address) &&
         (line.data[0] == '\t' || word.data + word.length - line.data > ADDRESS_END);
}

/* Where no field ends in a colon, a name and ids may still come first. They are shorter. */
static void skip_to_address(Str *line) {
  size_t longest = 0;
  for (Str rest = *line; rest.length;) {
    Str from_here = rest, word = str_take_word(&rest);
    uint64_t address;
    if (word.length > longest && word.length >= 4 && str_to_hex(word, &address)) {
      longest = word.length;
      *line = from_here;
    }
  }
}

static bool take_chain_address(Parser *parser, Str text, bool is_in_stack) {
  uint64_t address;
  if (!str_to_hex(str_take_word(&text), &address))
    return false;
  parser->has_stack = is_in_stack;
  /* A frame is printed once more for each function inlined there. Only the last names the file. */
  if (parser->chain.count && address && address == parser->inlined_at)
    parser->chain.count--;
  parser->inlined_at = str_contains(text, "(inlined)") ? address : 0;
  vec_push(&parser->arena, &parser->chain, frame_address(parser, address, text));
  return true;
}

static bool parse_line(Parser *parser, Str line) {
  Str text = str_trim(line), whole = text, branches = take_branches(&text);
  if (!branches.length && is_frame(line))
    return take_chain_address(parser, text, true);
  if (text.length || !branches.length) /* only a line of branches goes on with a call stack */
    deliver(parser);
  Str machine = whole;
  if (str_take_prefix(&machine, "# arch : ")) /* from --header */
    parser->sink.machine(parser->sink.self, str_trim(machine));
  if (!whole.length || whole.data[0] == '#')
    return true;
  if (str_contains(text, "PERF_RECORD_")) {
    str_take_until(&whole, "PERF_RECORD_");
    return parse_event(parser, whole);
  }

  bool has_fields = take_fields(parser, &text);
  if (!has_fields)
    skip_to_address(&text);
  bool has_address = take_chain_address(parser, text, false);
  if (!parse_branches(parser, branches))
    return false;
  if (has_address || branches.length)
    deliver(parser);
  return has_fields || has_address || branches.length;
}

bool perf_script_read(Stream *stream, EventSink sink, Damage *damage, Error *error) {
  enum { MAX_LINES_IN_VAIN = 100 };
  Parser parser = {.sink = sink, .pid = UNKNOWN_PID};
  Str line;
  bool whole;
  while (stream_take_line(stream, &line, &whole) &&
         (parser.understood || damage->bad_records < MAX_LINES_IN_VAIN)) {
    if (parse_line(&parser, line) && whole) /* perf ends every line */
      continue;
    damage->is_cut = !whole;
    damage->cut_at = damage->cut_at && whole ? damage->cut_at : stream->line;
    damage->bad_records += whole;
    deliver(&parser);
  }
  deliver(&parser);
  arena_free(&parser.arena);
  damage->lost_samples = parser.lost_samples;
  return parser.understood > damage->bad_records ||
         fail(error,
              "%s:%zu: this is not a recording: expected perf.data, the output of 'perf script', "
              "or that of 'simpleperf inject'",
              stream->name, damage->cut_at ? (size_t)damage->cut_at : 1);
}
