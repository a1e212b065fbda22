#include "tools/profgen/binary/debug_info.h"

#include "profile/stale/coroutines.h"
#include "support/count.h"
#include "tools/profgen/binary/line_rows.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Deeper entries are left out, so that a damaged file cannot exhaust the stack. */
enum { MAX_NESTING = 1024 };

/* Compilers look a line up by this much of its distance from the function's. */
enum { LINE_OFFSET_MASK = 0xffff };

/* Of an inlined call. elfutils has no name for it. */
enum { AT_GNU_DISCRIMINATOR = 0x2136 };

/* The release in which GCC reworked its AutoFDO. */
enum { REWORKED_GCC = 16 };

/* Its discriminators have fields: from the lowest bit a base, the number of iterations that the
 * code stands for (0 for one), and an id for each copy of that code. */
enum { GCC_BASE_BITS = 8, GCC_MULTIPLICITY_BITS = 7 };

typedef struct AddressRange {
  uint64_t start, end;
} AddressRange;

/* A function or an inlined call. */
typedef struct Scope {
  Str name;
  uint32_t first_line, first_column, call_line, call_discriminator;
  VEC(AddressRange) ranges;
  VEC(struct Scope *) inlinees;
} Scope;

typedef VEC(LineRow) Sequence;

typedef struct Unit {
  uint64_t table; /* the offset of its line table */
  bool is_llvm;   /* its discriminators have LLVM's encoding */
  unsigned gcc_major;
  bool is_read;
  VEC(Sequence) sequences; /* none is empty */
} Unit;

typedef struct DescribedFunction {
  Dwarf_Die die;
  Unit *unit;
  Scope *scope; /* once read */
} DescribedFunction;

typedef struct Piece {
  DescribedFunction *function;
  AddressRange range;
  const Sequence *rows; /* once chosen */
  uint32_t entry_line;  /* of its first row, even an empty one; GCC's only, once the unit is read */
} Piece;

#define FOR_EACH_CHILD(child, die)                                                                 \
  for (int status = dwarf_child(die, &(child)); status == 0;                                       \
       status = dwarf_siblingof(&(child), &(child)))

static uint32_t number_attribute(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value;
  return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? (uint32_t)value
                                                                                   : 0;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Str name_of(Dwarf_Die *die) {
  static const unsigned NAMES[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (text_attribute(die, NAMES[i]))
      return name_canonical(str_from(text_attribute(die, NAMES[i])));
  return (Str){"", 0};
}

/* Several functions may claim one address: those that the linker folded, copies of an inline
 * function, and with gold dropped ones. The first that has the symbol's size is taken. */
static void index_function(DebugInfo *info, Dwarf_Die *die, Unit *unit) {
  DescribedFunction *function = NULL;
  Dwarf_Addr base, start, end;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
    const Function *symbol = binary_function_at(info->binary, start);
    const Piece *rival = map_pointer(&info->pieces, start);
    if (!symbol || end <= start ||
        (rival && (rival->range.end == symbol->end || end != symbol->end)))
      continue;
    if (!function) {
      function = NEW(&info->arena, DescribedFunction);
      *function = (DescribedFunction){*die, unit, NULL};
    }
    Piece *piece = NEW(&info->arena, Piece);
    *piece = (Piece){.function = function, .range = {start, end}};
    map_slot(&info->arena, &info->pieces, start)->pointer = piece;
  }
}

static bool is_base_variant(Str name, Str unified) {
  size_t same = 0;
  while (same < name.length && same < unified.length && name.data[same] == unified.data[same])
    same++;
  return same < name.length && name.length == unified.length && name.data[same] == '2' &&
         unified.data[same] == '4';
}

/* An inlined constructor or destructor is described as the variant C4 or D4, which has no code. GCC
 * 16 discards the samples of that name, and looks for those of the variant C2 or D2. */
static void index_variant(DebugInfo *info, Dwarf_Die *die) {
  Dwarf_Attribute attribute;
  Dwarf_Die origin;
  if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
    return;
  Str name = name_of(die), unified = name_of(&origin);
  if (is_base_variant(name, unified))
    map_slot(&info->arena, &info->variants, name_hash(unified))->pointer =
        arena_string(&info->arena, name.data, name.length);
}

static void index_functions(DebugInfo *info, Dwarf_Die *parent, Unit *unit, int depth) {
  Dwarf_Die die;
  FOR_EACH_CHILD (die, parent) {
    if (dwarf_tag(&die) == DW_TAG_subprogram)
      index_function(info, &die, unit);
    if (dwarf_tag(&die) == DW_TAG_subprogram && unit->gcc_major >= REWORKED_GCC)
      index_variant(info, &die);
    if (depth < MAX_NESTING && dwarf_tag(&die) != DW_TAG_inlined_subroutine)
      index_functions(info, &die, unit, depth + 1);
  }
}

/* Where libdw takes a file to be. */
static const char *real_path_of(Arena *arena, const ElfFile *file) {
  char resolved[PATH_MAX];
  const char *link = arena_printf(arena, "/proc/self/fd/%d", file->descriptor);
  return realpath(link, resolved) ? arena_printf(arena, "%s", resolved) : file->path;
}

/* libdw opens the files that debug information names, and would wait for ever at a pipe. `name` is
 * absolute, or else from the folder of `origin`. */
static bool is_special_file(Arena *arena, const char *origin, const char *name) {
  Str folder = {".", 1}, last;
  str_split_last(str_from(origin), '/', &folder, &last);
  const char *path = *name == '/' ? name : arena_printf(arena, "%.*s/%s", STR_ARG(folder), name);
  struct stat status;
  return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool can_open_split_unit(Arena *arena, const char *origin, Dwarf_Die *skeleton) {
  Dwarf_Attribute attribute;
  const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
  const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
  if (!name)
    name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
  return !is_special_file(arena, origin, arena_printf(arena, "%s.dwp", origin)) &&
         !(name && is_special_file(arena, origin, name)) &&
         !(name && folder &&
           is_special_file(arena, origin, arena_printf(arena, "%s/%s", folder, name)));
}

/* From "GNU C17 12.2.0 -O2". The assembler's "GNU AS 2.40" is no release of GCC. */
static unsigned gcc_major_of(Str producer) {
  if (!str_is(str_take_word(&producer), "GNU") || str_is(str_take_word(&producer), "AS"))
    return 0;
  uint64_t major;
  return str_to_number(str_take_until(&producer, "."), UINT16_MAX, &major) ? (unsigned)major : 0;
}

static void note_lacking_unit(DebugInfo *info, Dwarf_Die *skeleton) {
  info->lacks_split_units = true;
  const Function *past = info->binary->functions.items + info->binary->functions.count;
  Dwarf_Addr base, start, end;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(skeleton, at, &base, &start, &end)) > 0;)
    for (const Function *function = binary_function_at(info->binary, start);
         function && function < past && function->start < end; function++)
      map_slot(&info->arena, &info->in_lacking_units, function->start);
}

static void index_units(DebugInfo *info, const char *origin) {
  uint8_t type;
  Dwarf_Die die, split;
  for (Dwarf_CU *handle = NULL;
       dwarf_get_units(info->dwarf, handle, &handle, NULL, &type, &die, NULL) == 0;) {
    bool has_split = type == DW_UT_skeleton && can_open_split_unit(&info->arena, origin, &die) &&
                     dwarf_cu_info(handle, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
                     dwarf_tag(&split) == DW_TAG_compile_unit;
    if (type == DW_UT_skeleton && !has_split)
      note_lacking_unit(info, &die);
    Dwarf_Die *top = has_split ? &split : &die;
    const char *producer = text_attribute(top, DW_AT_producer);
    Unit *unit = NEW(&info->arena, Unit);
    unit->is_llvm = !producer || strncmp(producer, "GNU ", 4) != 0;
    unit->gcc_major = producer ? gcc_major_of(str_from(producer)) : 0;
    Dwarf_Attribute attribute;
    if (dwarf_formudata(dwarf_attr(&die, DW_AT_stmt_list, &attribute), &unit->table) != 0)
      unit->table = UINT64_MAX;
    index_functions(info, top, unit, 0);
  }
}

/* dwz moves what several binaries share, such as names, to a file of its own. */
static bool check_shared_file(DebugInfo *info, const ElfFile *file, const char *origin,
                              Error *error) {
  const char *name = "the file that .debug_sup names";
  const void *id;
  bool has_one = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id) > 0 ||
                 elf_file_find(file, ".debug_sup");
  return !has_one || (!is_special_file(&info->arena, origin, name) && dwarf_getalt(info->dwarf)) ||
         fail(error,
              "%s: dwz has moved a part of its debug information to %s, which is missing or which "
              "libdw cannot read; use the file as it was before dwz",
              file->path, name);
}

bool debug_info_open(DebugInfo *info, Binary *binary, Error *error) {
  *info = (DebugInfo){.binary = binary};
  const ElfFile *file = binary_file_with(binary, ".debug_info");
  if (!file)
    return fail(error, "%s: it has no debug information", binary->path);
  if (!elf_file_unpack(file, &binary->arena, ".debug_", error) ||
      !elf_file_read(file, &binary->arena, ".debug_line", &info->line_tables, error))
    return false;
  info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
  if (!info->dwarf)
    return fail(error, "%s: cannot read its debug information: %s", file->path, dwarf_errmsg(-1));
  const char *origin = real_path_of(&info->arena, file);
  if (!check_shared_file(info, file, origin, error))
    return false;
  index_units(info, origin);
  return true;
}

void debug_info_close(DebugInfo *info) {
  dwarf_end(info->dwarf);
  arena_free(&info->arena);
}

static Str scope_name(const DebugInfo *info, Dwarf_Die *die) {
  Str name = name_of(die);
  const char *variant = map_pointer(&info->variants, name_hash(name));
  return variant ? str_from(variant) : name;
}

static Scope *read_scope(DebugInfo *info, Dwarf_Die *die, int depth);

/* GCC splits f.part.0 off a function, and may inline it back. That looks like a call of f where f
 * is declared, but the source has no such call, and GCC would not look for its samples there. */
static bool is_own_part(const DebugInfo *info, const Scope *scope, Dwarf_Die *call) {
  return scope->first_column && number_attribute(call, DW_AT_call_column) == scope->first_column &&
         number_attribute(call, DW_AT_call_line) == scope->first_line &&
         str_equal(scope_name(info, call), scope->name);
}

static void read_inlinees(DebugInfo *info, Dwarf_Die *parent, Scope *scope, int depth) {
  Dwarf_Die die;
  if (depth == MAX_NESTING)
    return;
  FOR_EACH_CHILD (die, parent) {
    bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
    if (is_call && !is_own_part(info, scope, &die)) {
      Scope *inlinee = read_scope(info, &die, depth + 1);
      vec_push(&info->arena, &scope->inlinees, inlinee);
    } else if (is_call || dwarf_tag(&die) == DW_TAG_lexical_block) {
      read_inlinees(info, &die, scope, depth + 1);
    }
  }
}

static Scope *read_scope(DebugInfo *info, Dwarf_Die *die, int depth) {
  Scope *scope = NEW(&info->arena, Scope);
  scope->name = scope_name(info, die);
  scope->first_line = number_attribute(die, DW_AT_decl_line);
  scope->first_column = number_attribute(die, DW_AT_decl_column);
  scope->call_line = number_attribute(die, DW_AT_call_line);
  scope->call_discriminator = number_attribute(die, AT_GNU_DISCRIMINATOR);
  Dwarf_Addr base, start, end;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
    vec_push(&info->arena, &scope->ranges, (AddressRange){start, end});
  read_inlinees(info, die, scope, depth);
  return scope;
}

static bool covers(const Scope *scope, uint64_t address) {
  for (uint32_t i = 0; i < scope->ranges.count; i++)
    if (scope->ranges.items[i].start <= address && address < scope->ranges.items[i].end)
      return true;
  return false;
}

static const Scope *inlinee_at(const Scope *scope, uint64_t address) {
  for (uint32_t i = 0; i < scope->inlinees.count; i++)
    if (covers(scope->inlinees.items[i], address))
      return scope->inlinees.items[i];
  return NULL;
}

bool debug_info_call_covers(InlinedCall call, uint64_t address) {
  return covers(call.scope, address);
}

static const Scope *scope_of(DebugInfo *info, DescribedFunction *function) {
  if (!function->scope)
    function->scope = read_scope(info, &function->die, 0);
  return function->scope;
}

bool debug_info_knows_inlined_calls(const DebugInfo *info, uint64_t function) {
  return map_find(&info->pieces, function) || !map_find(&info->in_lacking_units, function);
}

InlinedCalls debug_info_inlined_calls(DebugInfo *info, uint64_t function, uint64_t address) {
  InlinedCalls calls = {0};
  const Piece *piece = map_pointer(&info->pieces, function);
  const Scope *scope = piece ? scope_of(info, piece->function) : NULL;
  while (scope && (scope = inlinee_at(scope, address)))
    vec_push(&info->arena, &calls, (InlinedCall){scope->name, scope->call_discriminator, scope});
  return calls;
}

typedef struct UnitReader {
  Arena *arena;
  const Map *pieces;
  Unit *unit;
  bool has_probes;
} UnitReader;

static void keep_row(void *self, LineRow row) {
  UnitReader *reader = self;
  Unit *unit = reader->unit;
  Piece *piece = unit->is_llvm ? NULL : map_pointer(reader->pieces, row.start);
  if (piece && !piece->entry_line)
    piece->entry_line = row.line;
  if (row.start >= row.end)
    return;
  reader->has_probes |= discriminator_decode(row.discriminator, &(Probe){0});
  if (!unit->sequences.count ||
      unit->sequences.items[unit->sequences.count - 1].items->sequence != row.sequence)
    vec_push(reader->arena, &unit->sequences, (Sequence){0});
  Sequence *sequence = &unit->sequences.items[unit->sequences.count - 1];
  vec_push(reader->arena, sequence, row);
}

/* A flow-sensitive discriminator has no fields to take apart: each copy counts by itself. */
static bool has_llvm_fields(const DebugInfo *info, const Unit *unit) {
  return unit->is_llvm && !info->binary->is_flow_sensitive;
}

static void read_unit(DebugInfo *info, Unit *unit) {
  UnitReader reader = {&info->arena, &info->pieces, unit, false};
  unit->is_read = true;
  line_rows_visit(line_rows_table_at(info->line_tables, unit->table), keep_row, &reader);
  if (reader.has_probes && has_llvm_fields(info, unit)) {
    info->has_lost_probes = true;
    unit->sequences.count = 0;
  }
}

/* How far the lines of these rows are from the starts of the functions that they would be in. */
static uint64_t misfit(DebugInfo *info, const Piece *piece, const Sequence *rows) {
  uint64_t sum = 0;
  for (uint32_t i = 0; i < rows->count; i++) {
    LineRow row = rows->items[i];
    const Scope *scope = scope_of(info, piece->function);
    for (const Scope *inlinee; (inlinee = inlinee_at(scope, row.start));)
      scope = inlinee;
    if (row.line)
      sum = count_add(sum, count_multiply((row.line - scope->first_line) & LINE_OFFSET_MASK,
                                          row.end - row.start));
  }
  return sum;
}

/* Functions that the linker has folded keep a sequence each, and nothing says which is whose. */
static const Sequence *choose_rows(DebugInfo *info, const Piece *piece) {
  static const Sequence NONE = {0};
  Unit *unit = piece->function->unit;
  if (!unit->is_read)
    read_unit(info, unit);
  const Sequence *best = &NONE;
  for (uint32_t i = 0; i < unit->sequences.count; i++) {
    const Sequence *rows = &unit->sequences.items[i];
    if (rows->items->start < piece->range.end &&
        piece->range.start < rows->items[rows->count - 1].end &&
        (best == &NONE || misfit(info, piece, rows) < misfit(info, piece, best)))
      best = rows;
  }
  return best;
}

static int compare_address_to_row(const void *key, const void *item) {
  uint64_t address = *(const uint64_t *)key;
  const LineRow *row = item;
  return address < row->start ? -1 : address >= row->end;
}

static const LineRow *row_at(DebugInfo *info, Piece *piece, uint64_t address) {
  if (!piece->rows)
    piece->rows = choose_rows(info, piece);
  const Sequence *rows = piece->rows;
  return rows->count
             ? bsearch(&address, rows->items, rows->count, sizeof(LineRow), compare_address_to_row)
             : NULL;
}

/* GCC gives a C++ function with internal linkage only its plain name, which its overloads share,
 * and every lambda. The symbol has the mangled one, before a suffix such as .constprop.0. */
static Str name_in_gcc(const DebugInfo *info, uint64_t function, Str described) {
  const Function *symbol = binary_function_at(info->binary, function);
  if (!symbol || !str_starts_with(symbol->name, "_Z") || str_starts_with(described, "_Z"))
    return described;
  Str name = symbol->name;
  return str_take_until(&name, ".");
}

/* LLVM 19 describes each part of a coroutine by the coroutine's name. */
static Str name_in_llvm(const DebugInfo *info, uint64_t function, Str described) {
  const Function *symbol = binary_function_at(info->binary, function);
  return symbol && str_equal(coroutine_of_part(symbol->name), described)
             ? name_canonical(symbol->name)
             : described;
}

/* GCC declares no line for a function that it makes up, such as the body of an OpenMP loop. It
 * counts from the line of the pragma, which it also gives to the function's entry. */
static void supply_first_line(DebugInfo *info, DescribedFunction *function) {
  const Scope *scope = scope_of(info, function);
  if (scope->first_line || !scope->ranges.count)
    return;
  const Piece *entry = map_pointer(&info->pieces, scope->ranges.items[0].start);
  function->scope->first_line = entry ? entry->entry_line : 0;
}

typedef struct Discriminator {
  uint32_t base, copies, copy_id;
} Discriminator;

static Discriminator take_apart(const DebugInfo *info, const Unit *unit, uint32_t whole) {
  if (has_llvm_fields(info, unit))
    return (Discriminator){discriminator_base(whole), discriminator_copies(whole), 0};
  if (unit->gcc_major < REWORKED_GCC)
    return (Discriminator){whole, 1, 0};
  uint32_t multiplicity = (whole >> GCC_BASE_BITS) % (1U << GCC_MULTIPLICITY_BITS);
  return (Discriminator){whole % (1U << GCC_BASE_BITS), multiplicity ? multiplicity : 1,
                         whole >> (GCC_BASE_BITS + GCC_MULTIPLICITY_BITS)};
}

bool debug_info_locate(DebugInfo *info, uint64_t function, uint64_t address, SourcePlace *place) {
  Piece *piece = map_pointer(&info->pieces, function);
  const LineRow *row = piece ? row_at(info, piece, address) : NULL;
  if (!row || !row->line)
    return false;

  DescribedFunction *described = piece->function;
  supply_first_line(info, described);
  place->frames.count = 0;
  place->copy_id = 0;
  place->gcc_major = described->unit->gcc_major;
  for (const Scope *scope = scope_of(info, described), *inlinee; scope; scope = inlinee) {
    if (!scope->first_line || !scope->name.length)
      return false;
    inlinee = inlinee_at(scope, address);
    Location at = inlinee ? (Location){inlinee->call_line, inlinee->call_discriminator}
                          : (Location){row->line, row->discriminator};
    at.id = (at.id - scope->first_line) & LINE_OFFSET_MASK;
    Discriminator fields = take_apart(info, described->unit, at.discriminator);
    at.discriminator = fields.base;
    place->copies = fields.copies; /* in the end, those of the instruction's own line */
    place->copy_id = key_extend(place->copy_id, fields.copy_id);
    vec_push(&info->arena, &place->frames, (SourceFrame){scope->name, at});
  }
  Str *outermost = &place->frames.items[0].function;
  *outermost = described->unit->is_llvm ? name_in_llvm(info, function, *outermost)
                                        : name_in_gcc(info, function, *outermost);
  return true;
}
