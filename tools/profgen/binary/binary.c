#include "tools/profgen/binary/binary.h"

#include "support/count.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

const char *binary_machine_name(unsigned machine) {
  if (machine == EM_X86_64)
    return "x86-64";
  return machine == EM_AARCH64 ? "AArch64" : "another processor";
}

const ElfFile *binary_file_with(const Binary *binary, const char *section) {
  if (elf_file_find(&binary->file, section))
    return &binary->file;
  return elf_file_find(&binary->debug_file, section) ? &binary->debug_file : NULL;
}

bool binary_section(Binary *binary, const char *name, Str *contents, Error *error) {
  const ElfFile *file = binary_file_with(binary, name);
  return elf_file_read(file ? file : &binary->file, &binary->arena, name, contents, error);
}

static bool try_debug_file(Binary *binary, const char *path, Error *error) {
  if (!elf_file_open(&binary->debug_file, path, error))
    return false;
  if (build_id_equal(elf_file_build_id(&binary->debug_file), binary->build_id))
    return true;
  elf_file_close(&binary->debug_file);
  return fail(error, "%s: its build id differs from that of %s", path, binary->path);
}

/* A link may have the binary's own name, and so lead back to it. Without build ids, only the link's
 * checksum tells the file from that of another build. */
static bool try_linked_file(Binary *binary, const char *path, uint32_t checksum) {
  Error ignored;
  if (!try_debug_file(binary, path, &ignored))
    return false;
  Str bytes = binary->debug_file.bytes;
  if (!str_equal(bytes, binary->file.bytes) &&
      (build_id_is_known(binary->build_id) ||
       crc32_z(0, (const Bytef *)bytes.data, bytes.length) == checksum))
    return true;
  elf_file_close(&binary->debug_file);
  return false;
}

static void find_debug_file(Binary *binary) {
  Arena *arena = &binary->arena;
  Error ignored;
  const uint8_t *id;
  ssize_t length = dwelf_elf_gnu_build_id(binary->file.elf, (const void **)&id);
  const char *by_id = "/usr/lib/debug/.build-id/";
  for (ssize_t i = 0; i < length; i++)
    by_id = arena_printf(arena, "%s%02x%s", by_id, id[i], i ? "" : "/");
  if (length > 0 && try_debug_file(binary, arena_printf(arena, "%s.debug", by_id), &ignored))
    return;

  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink(binary->file.elf, &checksum);
  char resolved[PATH_MAX];
  Str folder, name;
  if (!link || !realpath(binary->path, resolved) ||
      !str_split_last(str_from(resolved), '/', &folder, &name))
    return;
  const char *places[][2] = {{"", ""}, {"", "/.debug"}, {"/usr/lib/debug", ""}};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    const char *path =
        arena_printf(arena, "%s%.*s%s/%s", places[i][0], STR_ARG(folder), places[i][1], link);
    if (try_linked_file(binary, path, checksum))
      return;
  }
}

/* Having an interpreter does not tell: the C library has one too. */
static bool is_marked_pie(const ElfFile *file) {
  Elf_Data *data = elf_getdata(elf_file_find(file, ".dynamic"), NULL);
  GElf_Dyn entry;
  for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
    if (entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE)
      return true;
  return false;
}

static bool fail_without_code(const Binary *binary, Error *error) {
  return fail(error,
              "%s: it holds no code to run; name the linked program, not an object or a debug file",
              binary->path);
}

static bool read_segments(Binary *binary, Error *error) {
  size_t count = 0, size = binary->file.bytes.length;
  const char *image = binary->file.bytes.data;
  elf_getphdrnum(binary->file.elf, &count);
  bool is_first = true;
  for (size_t i = 0; i < count; i++) {
    GElf_Phdr header;
    if (!gelf_getphdr(binary->file.elf, (int)i, &header) || header.p_type != PT_LOAD)
      continue;
    if (is_first)
      binary->first_load_address = header.p_vaddr;
    is_first = false;
    if (!(header.p_flags & PF_X) || !header.p_filesz)
      continue;
    if (header.p_offset > size || header.p_filesz > size - header.p_offset)
      return fail(error, "%s: the file is cut short: it ends inside its code", binary->path);
    vec_push(
        &binary->arena, &binary->segments,
        (CodeSegment){header.p_vaddr, header.p_offset, {image + header.p_offset, header.p_filesz}});
  }
  return binary->segments.count || fail_without_code(binary, error);
}

static bool read_headers(Binary *binary, const char *debug_path, Error *error) {
  const char *path = binary->path = binary->file.path =
      arena_printf(&binary->arena, "%s", binary->file.path);
  GElf_Ehdr header;
  if (!gelf_getehdr(binary->file.elf, &header))
    return fail(error, "%s: %s", path, elf_errmsg(-1));
  binary->machine = header.e_machine;
  if ((header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) ||
      header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return fail(error, "%s: only x86-64 and AArch64 programs are supported", path);
  binary->build_id = elf_file_build_id(&binary->file);
  binary->is_program = header.e_type == ET_EXEC || is_marked_pie(&binary->file);
  if (elf_file_omits_code(&binary->file))
    return fail_without_code(binary, error);
  if (!read_segments(binary, error))
    return false;
  if (debug_path)
    return try_debug_file(binary, arena_printf(&binary->arena, "%s", debug_path), error);
  if (!binary_file_with(binary, ".debug_info"))
    find_debug_file(binary);
  return true;
}

bool binary_open(Binary *binary, const char *path, const char *debug_path, Error *error) {
  *binary = (Binary){0};
  return elf_file_open(&binary->file, path, error) && read_headers(binary, debug_path, error);
}

bool binary_open_descriptor(Binary *binary, int descriptor, const char *path, Error *error) {
  *binary = (Binary){0};
  return elf_file_take(&binary->file, descriptor, path, error) && read_headers(binary, NULL, error);
}

/* f for f.cold, f.cold.1, f.eh or f.__part.1; empty for any other name. */
static Str name_of_whole(Str name) {
  Str rest, last;
  if (!str_split_last(name, '.', &rest, &last))
    return (Str){"", 0};
  bool is_piece = str_is_digits(last) ? str_split_last(rest, '.', &rest, &last) &&
                                            (str_is(last, "cold") || str_is(last, "__part"))
                                      : str_is(last, "cold") || str_is(last, "eh");
  return is_piece ? rest : (Str){"", 0};
}

static void note_marker(Binary *binary, Str name, uint64_t address) {
  if (str_is(name, "_text"))
    binary->kernel_text = address;
  else if (str_is(name, "_stext"))
    binary->kernel_stext = address;
  else if (str_is(name, "__llvm_fs_discriminator__"))
    binary->is_flow_sensitive = true;
}

/* mold names these as functions. Taken for such, they would hide where a call leads. */
static bool is_plt_entry(Str name) {
  Str function, suffix;
  return str_split_last(name, '$', &function, &suffix) &&
         (str_is(suffix, "plt") || str_is(suffix, "pltgot"));
}

/* Each function ends where its symbol says, within its segment. */
static void read_symbols(Binary *binary, const ElfFile *file) {
  Elf_Scn *section = elf_file_find(file, ".symtab");
  GElf_Shdr header;
  GElf_Sym symbol;
  Elf_Data *data = gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
  for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
    const char *text = elf_strptr(file->elf, header.sh_link, symbol.st_name);
    if (!text || !*text || symbol.st_shndx == SHN_UNDEF)
      continue;
    Str name = str_from(text);
    uint64_t start = symbol.st_value, room = binary_code_at(binary, start).length;
    note_marker(binary, name, start);
    /* LLVM gives the symbol of a piece no type. An IFUNC's is at its resolver, which has its own.
     */
    bool is_code = GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
                   (GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE && name_of_whole(name).length);
    if (is_code && room && !is_plt_entry(name))
      vec_push(
          &binary->arena, &binary->functions,
          (Function){.start = start, .end = start + count_min(symbol.st_size, room), .name = name});
  }
}

/* The longest comes first: a function without code shares the address of the next. */
static int compare_functions(const void *a, const void *b) {
  const Function *x = a, *y = b;
  if (x->start != y->start)
    return ORDER(x->start, y->start);
  return x->end != y->end ? ORDER(y->end, x->end) : str_compare(x->name, y->name);
}

/* GNU ld may leave a function no name but f@@VERSION. */
static void drop_versions(Binary *binary) {
  Function *functions = binary->functions.items;
  for (uint32_t i = 0, count = binary->functions.count; i < count; i++) {
    Str rest = functions[i].name, name = str_take_until(&rest, "@@");
    bool has_alias = (i && functions[i - 1].start == functions[i].start) ||
                     (i + 1 < count && functions[i + 1].start == functions[i].start &&
                      functions[i + 1].end == functions[i].end);
    if (rest.length && !has_alias)
      functions[i].name = str_copy(&binary->arena, name);
  }
}

/* Static functions of one name have their probes in the order of their addresses. */
typedef struct SymbolQueue {
  Indexes functions;
  uint32_t next;
} SymbolQueue;

typedef struct SymbolIndex {
  const Binary *binary;
  Map queues; /* by the GUID of the name */
  Map placed; /* a set of that GUID and an address */
} SymbolIndex;

/* A tool that moves code after the link leaves the notes' addresses as they were. */
static bool next_symbol(void *self, Guid name, const FunctionNote *note, uint64_t *address) {
  SymbolIndex *index = self;
  SymbolQueue *queue = map_pointer(&index->queues, name);
  if (note && map_find(&index->placed, key_extend(name, note->address))) {
    *address = note->address;
    queue->next++;
    return true;
  }
  if (!queue || queue->next >= queue->functions.count || (note && note->is_replaceable))
    return false;
  *address = index->binary->functions.items[queue->functions.items[queue->next++]].start;
  return true;
}

static bool read_probes(Binary *binary, Error *error) {
  ProbeSections sections;
  if (!binary_section(binary, ".pseudo_probe", &sections.probes, error) ||
      !binary_section(binary, ".pseudo_probe_desc", &sections.descriptors, error) ||
      !binary_section(binary, UNITS_SECTION, &sections.units, error) ||
      !binary_section(binary, NOTES_SECTION, &sections.notes, error))
    return false;
  Arena scratch = {0};
  SymbolIndex index = {.binary = binary};
  if (sections.probes.length) {
    map_reserve(&scratch, &index.queues, binary->functions.count);
    map_reserve(&scratch, &index.placed, binary->functions.count);
  }
  for (uint32_t i = 0; sections.probes.length && i < binary->functions.count; i++) {
    Guid name = name_guid(binary->functions.items[i].name);
    map_slot(&scratch, &index.placed, key_extend(name, binary->functions.items[i].start));
    MapValue *slot = map_slot(&scratch, &index.queues, name);
    if (!slot->pointer)
      slot->pointer = NEW(&scratch, SymbolQueue);
    SymbolQueue *queue = slot->pointer;
    vec_push(&scratch, &queue->functions, i);
  }
  bool read =
      probe_table_read(&binary->arena, sections, next_symbol, &index, &binary->probes, error);
  arena_free(&scratch);
  return read || fail_within(error, "%s", binary->path);
}

static void drop_aliases(Binary *binary) {
  Function *functions = binary->functions.items;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < binary->functions.count; i++) {
    vec_push(&binary->arena, &binary->function_names, functions[i].name);
    if (kept && functions[kept - 1].start == functions[i].start) {
      functions[kept - 1].name_count++;
      continue;
    }
    if (kept && functions[kept - 1].end > functions[i].start)
      functions[kept - 1].end = functions[i].start;
    functions[kept] =
        (Function){functions[i].start, functions[i].end, functions[i].name, i, 1, kept, NO_PIECE};
    kept++;
  }
  binary->functions.count = kept;
}

/* Assembly may give a function no size. It then runs to the next one, or to the end of its section.
 */
static void extend_unsized(Binary *binary) {
  Function *functions = binary->functions.items;
  for (uint32_t i = 0; i < binary->functions.count; i++) {
    uint64_t start = functions[i].start;
    if (functions[i].end != start)
      continue;
    uint64_t size =
        count_min(elf_file_code_after(&binary->file, start), binary_code_at(binary, start).length);
    if (i + 1 < binary->functions.count)
      size = count_min(size, functions[i + 1].start - start);
    functions[i].end = start + size;
  }
}

static bool has_pieces(const Binary *binary) {
  for (uint32_t i = 0; i < binary->functions.count; i++)
    if (name_of_whole(binary->functions.items[i].name).length)
      return true;
  return false;
}

static void join_pieces(Binary *binary) {
  if (!has_pieces(binary))
    return;
  Arena scratch = {0};
  Map by_name = {0};
  Function *functions = binary->functions.items;
  map_reserve(&scratch, &by_name, binary->functions.count);
  for (uint32_t i = 0; i < binary->functions.count; i++)
    for (uint32_t n = 0; n < functions[i].name_count && !name_of_whole(functions[i].name).length;
         n++)
      map_slot(&scratch, &by_name,
               name_hash(binary->function_names.items[functions[i].first_name + n]))
          ->pointer = &functions[i];
  for (uint32_t i = 0; i < binary->functions.count; i++) {
    Function *whole = map_pointer(&by_name, name_hash(name_of_whole(functions[i].name)));
    if (!whole)
      continue;
    functions[i].whole = whole->whole;
    functions[i].next_piece = whole->next_piece;
    whole->next_piece = i;
  }
  arena_free(&scratch);
}

static void index_functions(Binary *binary) {
  const Function *functions = binary->functions.items;
  uint32_t count = binary->functions.count;
  if (!count)
    return;
  Buckets buckets = binary->buckets =
      buckets_between(&binary->arena, functions[0].start, functions[count - 1].start, 4 * count);
  for (uint32_t i = 0; i < count; i++)
    buckets.first[buckets_find(&buckets, functions[i].start) + 1]++;
  for (uint32_t i = 0; i < buckets.count; i++)
    buckets.first[i + 1] += buckets.first[i];
}

bool binary_load(Binary *binary, Error *error) {
  const char *path = binary->path;
  const ElfFile *with_symbols = binary_file_with(binary, ".symtab");
  if (!with_symbols)
    return fail(error,
                "%s: it has been stripped, and no debug file for it was found; name the "
                "unstripped file, or add --debug-file",
                path);
  read_symbols(binary, with_symbols);
  vec_sort(&binary->functions, compare_functions);
  drop_versions(binary);
  if (!read_probes(binary, error))
    return false;
  drop_aliases(binary);
  extend_unsized(binary);
  join_pieces(binary);
  index_functions(binary);
  return true;
}

void binary_close(Binary *binary) {
  elf_file_close(&binary->file);
  elf_file_close(&binary->debug_file);
  arena_free(&binary->arena);
}

const Function *binary_function_at(const Binary *binary, uint64_t address) {
  if (!binary->buckets.count)
    return NULL;
  const uint32_t *first = &binary->buckets.first[buckets_find(&binary->buckets, address)];
  uint32_t low = first[0] ? first[0] - 1 : 0, high = first[1];
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    const Function *function = &binary->functions.items[middle];
    if (address < function->start)
      high = middle;
    else if (address >= function->end)
      low = middle + 1;
    else
      return function;
  }
  return NULL;
}

bool binary_is_within(const Binary *binary, const Function *function, uint64_t address) {
  const Function *other = binary_function_at(binary, address);
  return other && other->whole == function->whole;
}

Str binary_code_at(const Binary *binary, uint64_t address) {
  for (uint32_t i = 0; i < binary->segments.count; i++) {
    const CodeSegment *segment = &binary->segments.items[i];
    uint64_t into = address - segment->address;
    if (into < segment->bytes.length)
      return (Str){segment->bytes.data + into, segment->bytes.length - into};
  }
  return (Str){"", 0};
}

bool binary_address_of_offset(const Binary *binary, uint64_t offset, uint64_t *address) {
  for (uint32_t i = 0; i < binary->segments.count; i++) {
    const CodeSegment *segment = &binary->segments.items[i];
    *address = segment->address + (offset - segment->offset);
    if (offset - segment->offset < segment->bytes.length)
      return true;
  }
  return false;
}
