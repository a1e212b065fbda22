#include "probes/sections.h"

#include "support/count.h"
#include "support/cursor.h"

enum {
  KIND_MASK = 0xf,
  IS_SENTINEL = 0x20, /* not a probe: it names the symbol, where that is not the function's own */
  HAS_DISCRIMINATOR = 0x40,
  IS_DELTA = 0x80,
  MAX_INLINE_DEPTH = 1024,
  /* With the headers of bodies, real programs have between these. */
  FEW_BYTES_A_PROBE = 4,
  MANY_BYTES_A_PROBE = 8,
};

/* Those of one symbol are in the order of its records. */
typedef struct NoteQueue {
  VEC(const FunctionNote *) notes;
  uint32_t next;
} NoteQueue;

typedef struct Reader {
  Arena *arena, scratch, note_arena;
  Cursor cursor;
  ProbeTable *table;
  SymbolFinder *find;
  void *self;
  Guid function, symbol; /* of the record being read */
  bool is_placed;        /* its first probe has been read */
  bool has_address;      /* false if the linker has dropped the function */
  uint64_t address;      /* of the last probe */
  Guid last_function, last_symbol;
  uint64_t symbol_address;
  Map notes;                /* NoteQueue, by symbol */
  Map bodies;               /* ProbeDescriptor, by unit and function */
  Map inlinee_units;        /* of the note, by caller and callee */
  const FunctionNote *note; /* of the symbol being read, or NULL */
  VEC(ProbeBody *) record;  /* the bodies of the record being read */
} Reader;

static ProbeDescriptor *body_in(const Reader *reader, uint64_t unit, Guid function) {
  return map_pointer(&reader->bodies, key_extend(unit, function));
}

static void take_note(Reader *reader, const FunctionNote *note) {
  reader->note = note;
  reader->inlinee_units = (Map){0};
  arena_reset(&reader->note_arena);
  for (uint32_t i = 0; note && i < note->inlinees.count; i++) {
    ForeignInlinee inlinee = note->inlinees.items[i];
    map_slot(&reader->note_arena, &reader->inlinee_units,
             key_extend(inlinee.caller, inlinee.callee))
        ->number = inlinee.unit;
  }
}

/* An inlinee's probes that have lost their inline stack make records of their own. All records of
 * one symbol come together, by rising GUID; after that, the name is another symbol's. So it is too
 * if only the next one's unit has the function, under a name for that body. */
static void place_record(Reader *reader) {
  NoteQueue *queue = map_pointer(&reader->notes, reader->symbol);
  const FunctionNote *next =
      queue && queue->next < queue->notes.count ? queue->notes.items[queue->next] : NULL;
  if (reader->symbol != reader->last_symbol || reader->function <= reader->last_function ||
      (next && reader->note && body_in(reader, next->unit, reader->function) &&
       !body_in(reader, reader->note->unit, reader->function))) {
    take_note(reader, next);
    if (next)
      queue->next++;
    reader->has_address =
        reader->find(reader->self, reader->symbol, reader->note, &reader->symbol_address);
  }
  reader->last_symbol = reader->symbol;
  reader->last_function = reader->function;
  reader->address = reader->symbol_address;
}

static void read_descriptors(Arena *arena, Cursor *cursor, ProbeTable *table) {
  while (cursor_left(cursor)) {
    Guid function = cursor_u64(cursor);
    uint64_t checksum = cursor_u64(cursor);
    Str name = cursor_bytes(cursor, cursor_uleb(cursor));
    MapValue *slot = map_slot(arena, &table->descriptors, function);
    ProbeDescriptor *descriptor = slot->pointer;
    if (!descriptor) {
      slot->pointer = descriptor = NEW(arena, ProbeDescriptor);
      *descriptor = (ProbeDescriptor){.checksum = checksum, .name = name, .guid = function};
      vec_push(arena, &table->bodies, descriptor);
    }
    descriptor->ambiguous |= descriptor->checksum != checksum;
  }
}

/* The body that has the section's checksum takes over its descriptor. */
static ProbeDescriptor *add_body(Reader *reader, const ProbeUnit *unit, UnitBody body) {
  ProbeDescriptor *first = map_pointer(&reader->table->descriptors, body.function), *found = first;
  if (!first)
    return NULL;
  if (first->unit || first->checksum != body.checksum) {
    found = NEW(reader->arena, ProbeDescriptor);
    *found = (ProbeDescriptor){.checksum = body.checksum, .name = first->name, .guid = first->guid};
    vec_push(reader->arena, &reader->table->bodies, found);
  }
  found->unit = unit;
  found->kind = body.kind;
  found->instance = body.instance;
  return found;
}

static void index_units(Reader *reader, const ProbeUnits *units, const FunctionNotes *notes) {
  Arena *scratch = &reader->scratch;
  Map distinct = {0};
  map_reserve(scratch, &distinct, reader->table->bodies.count);
  map_reserve(scratch, &reader->bodies, reader->table->bodies.count);
  map_reserve(scratch, &reader->notes, notes->count);
  for (const ProbeUnit *unit = units->items; unit < units->items + units->count; unit++)
    for (const UnitBody *body = unit->bodies.items; body < unit->bodies.items + unit->bodies.count;
         body++) {
      uint64_t key = key_extend(body->function, units_body_key(unit, body->checksum, body->kind));
      MapValue *slot = map_slot(scratch, &distinct, key);
      slot->pointer = slot->pointer ? slot->pointer : add_body(reader, unit, *body);
      map_slot(scratch, &reader->bodies, key_extend(unit->key, body->function))->pointer =
          slot->pointer;
    }
  for (const FunctionNote *note = notes->items; note < notes->items + notes->count; note++) {
    MapValue *slot = map_slot(scratch, &reader->notes, note->symbol);
    if (!slot->pointer)
      slot->pointer = NEW(scratch, NoteQueue);
    vec_push(scratch, &((NoteQueue *)slot->pointer)->notes, note);
  }
}

static ProbeDescriptor *trusted_descriptor(const ProbeTable *table, Guid function) {
  ProbeDescriptor *descriptor = map_pointer(&table->descriptors, function);
  return descriptor && !descriptor->ambiguous ? descriptor : NULL;
}

static ProbeDescriptor *noted_descriptor(const Reader *reader, const ProbeBody *body) {
  uint64_t unit = body->caller ? map_number(&reader->inlinee_units,
                                            key_extend(body->caller->function, body->function))
                               : 0;
  return body_in(reader, unit ? unit : reader->note->unit, body->function);
}

/* Which symbol a record is of, and so which note, is known only once it has been read. */
static void describe_record(Reader *reader) {
  for (uint32_t i = 0; i < reader->record.count; i++) {
    ProbeBody *body = reader->record.items[i];
    ProbeDescriptor *descriptor = reader->note ? noted_descriptor(reader, body) : NULL;
    if (descriptor)
      descriptor->has_code |= reader->has_address;
    else
      descriptor = trusted_descriptor(reader->table, body->function);
    if (descriptor && body->last_probe)
      descriptor->has_probes = true;
    body->descriptor = descriptor;
  }
  reader->record.count = 0;
}

static void read_probe(Reader *reader, ProbeBody *body) {
  Cursor *cursor = &reader->cursor;
  PlacedProbe probe = {.body = body, .id = cursor_uleb32(cursor)};
  unsigned flags = (unsigned)cursor_fixed(cursor, 1);
  uint64_t value = flags & IS_DELTA ? (uint64_t)cursor_sleb(cursor) : cursor_u64(cursor);
  probe.discriminator = flags & HAS_DISCRIMINATOR ? cursor_uleb32(cursor) : 0;
  if (flags & IS_SENTINEL) {
    reader->symbol = value;
    body->has_sentinel = true;
    reader->is_placed = false;
    return;
  }
  if (!(flags & IS_DELTA))
    reader->has_address = true;
  else if (!reader->is_placed)
    place_record(reader);
  reader->is_placed = true;
  probe.address = reader->address = flags & IS_DELTA ? reader->address + value : value;
  if ((flags & KIND_MASK) > PROBE_DIRECT_CALL)
    cursor_fail(cursor, "a probe is of an unknown kind");
  else
    probe.kind = (ProbeKind)(flags & KIND_MASK);
  if (cursor->problem || !reader->has_address)
    return;
  probe.previous = body->last_probe;
  vec_push(reader->arena, &reader->table->probes, probe);
  body->probe_count++;
  body->last_probe = reader->table->probes.count;
}

static void read_body(Reader *reader, ProbeBody *caller, uint32_t depth) {
  Cursor *cursor = &reader->cursor;
  uint32_t site = caller ? cursor_uleb32(cursor) : 0;
  Guid function = cursor_u64(cursor);
  ProbeBody *body = caller;
  if (site != FRONT_END_CALL_ID) {
    body = NEW(reader->arena, ProbeBody);
    *body = (ProbeBody){.function = function, .caller = caller, .site = site};
    vec_push(&reader->scratch, &reader->record, body);
  }
  if (!caller) {
    reader->symbol = reader->function = body->function;
    reader->is_placed = false;
  }
  if (depth == MAX_INLINE_DEPTH)
    cursor_fail(cursor, "inlining is nested deeper than in any real program");
  uint32_t probes = cursor_item_count(cursor, 3), inlinees = cursor_item_count(cursor, 11);
  for (; probes && !cursor->problem; probes--)
    read_probe(reader, body);
  for (; inlinees && !cursor->problem; inlinees--)
    read_body(reader, body, depth + 1);
}

/* Probes at one address keep the order of the section, in which they lie in one array. */
static int compare_addresses(const void *a, const void *b) {
  const PlacedProbe *x = *(const PlacedProbe *const *)a, *y = *(const PlacedProbe *const *)b;
  return x->address != y->address ? ORDER(x->address, y->address) : ORDER(x, y);
}

bool probe_table_read(Arena *arena, ProbeSections sections, SymbolFinder *find, void *self,
                      ProbeTable *table, Error *error) {
  Cursor cursor = {.bytes = sections.descriptors};
  read_descriptors(arena, &cursor, table);
  if (cursor.problem)
    return fail(error, ".pseudo_probe_desc, at byte %zu: %s", cursor.position, cursor.problem);
  ProbeUnits units = {0};
  FunctionNotes notes = {0};
  if (!units_read(arena, sections.units, &units, error) ||
      !units_read_notes(arena, sections.notes, &notes, error))
    return false;

  Reader reader = {.arena = arena,
                   .cursor = {.bytes = sections.probes},
                   .table = table,
                   .find = find,
                   .self = self};
  index_units(&reader, &units, &notes);
  vec_reserve(arena, &table->probes, sections.probes.length / FEW_BYTES_A_PROBE);
  arena_will_fill(table->probes.items,
                  sections.probes.length / MANY_BYTES_A_PROBE * sizeof(PlacedProbe));
  while (cursor_left(&reader.cursor)) {
    read_body(&reader, NULL, 0);
    describe_record(&reader);
  }
  arena_free(&reader.scratch);
  arena_free(&reader.note_arena);
  if (reader.cursor.problem)
    return fail(error, ".pseudo_probe, at byte %zu: %s", reader.cursor.position,
                reader.cursor.problem);
  probe_table_index(arena, table);
  return true;
}

static void sort_bucket(const PlacedProbe **probes, uint32_t count) {
  enum { FEW = 32 };
  if (count > FEW)
    vec_sort_items((void *)probes, count, sizeof *probes, compare_addresses);
  for (uint32_t i = 1; count <= FEW && i < count; i++) {
    const PlacedProbe *probe = probes[i];
    uint32_t place = i;
    for (; place && probes[place - 1]->address > probe->address; place--)
      probes[place] = probes[place - 1];
    probes[place] = probe;
  }
}

/* A counting sort into buckets, which leaves a few probes in each to be sorted among themselves. */
void probe_table_index(Arena *arena, ProbeTable *table) {
  const PlacedProbe *probes = table->probes.items;
  uint32_t count = table->probes.count;
  uint64_t lowest = count ? UINT64_MAX : 0, highest = 0;
  for (uint32_t i = 0; i < count; i++) {
    lowest = count_min(lowest, probes[i].address);
    highest = count_max(highest, probes[i].address);
  }
  Buckets buckets = table->buckets = buckets_between(arena, lowest, highest, count / 2);
  for (uint32_t i = 0; i < count; i++)
    buckets.first[buckets_find(&buckets, probes[i].address)]++;
  for (uint32_t i = 0; i < buckets.count; i++)
    buckets.first[i + 1] += buckets.first[i];
  table->by_address.count = 0;
  const PlacedProbe **sorted = vec_reserve(arena, &table->by_address, count);
  arena_will_fill((void *)sorted, count * sizeof *sorted);
  table->by_address.count = count;
  for (uint32_t i = count; i-- > 0;)
    sorted[--buckets.first[buckets_find(&buckets, probes[i].address)]] = &probes[i];
  for (uint32_t i = 0; i < buckets.count; i++)
    sort_bucket(sorted + buckets.first[i], buckets.first[i + 1] - buckets.first[i]);
}

const ProbeDescriptor *probe_table_descriptor(const ProbeTable *table, Guid function) {
  return trusted_descriptor(table, function);
}

const ProbeBody *probe_table_outer_body(const ProbeTable *table, uint64_t start, uint64_t end) {
  uint32_t first = probe_table_search(table, start);
  if (first == table->by_address.count || table->by_address.items[first]->address >= end)
    return NULL;
  const ProbeBody *body = table->by_address.items[first]->body;
  while (body->caller)
    body = body->caller;
  return body;
}

uint32_t probe_table_search(const ProbeTable *table, uint64_t address) {
  if (!table->by_address.count)
    return 0;
  const uint32_t *first = &table->buckets.first[buckets_find(&table->buckets, address)];
  uint32_t low = first[0], high = first[1];
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (table->by_address.items[middle]->address < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const PlacedProbe *probe_table_call_at(const ProbeTable *table, uint64_t address) {
  for (uint32_t i = probe_table_search(table, address);
       i < table->by_address.count && table->by_address.items[i]->address == address; i++)
    if (table->by_address.items[i]->kind != PROBE_BLOCK)
      return table->by_address.items[i];
  return NULL;
}
