#include "tools/sampler/core/modules.h"

#include "tools/sampler/core/session.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#pragma weak _dl_find_object

enum { MAX_PATCHED = 64, MAX_FIRST_OBJECTS = 128, PATH_BYTES = PATH_MAX };

_Atomic uint64_t modules_epoch;

static _Atomic int changes_under_way;
static char program_path[PATH_BYTES];

/* The starts of the code segments that the program has made writable. If they overflow, no code is
 * followed. */
static _Atomic uint64_t patched[MAX_PATCHED];
static _Atomic uint32_t patched_count;

/* A loaded ELF file. */
typedef struct Object {
  const char *name;
  const void *link_map; /* NULL for one of `first_objects` */
  const Elf64_Phdr *headers;
  size_t header_count;
  uint64_t bias;
  bool is_program;
} Object;

/* Files that stay loaded, the program first. musl cannot be asked for the others without a lock, so
 * there these are all that were loaded at the start. */
static Object first_objects[MAX_FIRST_OBJECTS];
static uint32_t first_object_count;

static const Elf64_Phdr *find_segment(const Object *object, uint32_t type) {
  for (size_t i = 0; i < object->header_count; i++)
    if (object->headers[i].p_type == type)
      return &object->headers[i];
  return NULL;
}

static Object object_of_info(const struct dl_phdr_info *info) {
  return (Object){.name = info->dlpi_name,
                  .headers = info->dlpi_phdr,
                  .header_count = info->dlpi_phnum,
                  .bias = info->dlpi_addr,
                  .is_program = (uint64_t)info->dlpi_phdr == getauxval(AT_PHDR)};
}

static bool read_elf_header(const Elf64_Ehdr *header, Object *object) {
  object->headers = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
  object->header_count = header->e_phnum;
  return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0;
}

static int take_program(struct dl_phdr_info *info, size_t size, void *program) {
  (void)size;
  Object first = object_of_info(info);
  if (first.is_program) /* it is not, for a caller that dlmopen has loaded */
    *(Object *)program = first;
  return 1;
}

static int add_library(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)size, (void)unused;
  Object object = object_of_info(info);
  if (!object.is_program)
    first_objects[first_object_count++] = object;
  return first_object_count == MAX_FIRST_OBJECTS;
}

static void add_vdso(void) {
  uint64_t start = getauxval(AT_SYSINFO_EHDR);
  Object vdso = {.name = "linux-vdso.so.1"};
  const Elf64_Phdr *first =
      start && read_elf_header(memory_at(start), &vdso) ? find_segment(&vdso, PT_LOAD) : NULL;
  if (!first)
    return;
  vdso.bias = start - first->p_vaddr;
  first_objects[first_object_count++] = vdso;
}

static void read_program_path(const Object *program) {
  /* If the kernel has loaded no dynamic linker, it has run that itself as the program. */
  if (find_segment(program, PT_INTERP) && !getauxval(AT_BASE) &&
      realpath(memory_at(getauxval(AT_EXECFN)), program_path))
    return;
  long length = SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/self/exe", program_path, PATH_BYTES - 1);
  program_path[length > 0 ? length : 0] = '\0';
}

bool modules_have_glibc(void) {
  return _dl_find_object != NULL;
}

void modules_start(void) {
  Object *program = &first_objects[0];
  dl_iterate_phdr(take_program, program);
  read_program_path(program);
  program->name = program_path;
  first_object_count = 1;
  add_vdso();
  if (!modules_have_glibc())
    dl_iterate_phdr(add_library, NULL);
}

static bool holds(const Object *object, uint64_t address) {
  for (size_t i = 0; i < object->header_count; i++) {
    const Elf64_Phdr *segment = &object->headers[i];
    uint64_t start = object->bias + segment->p_vaddr;
    AddressRange pages = {start & -system_page_bytes(),
                          system_round_to_pages(start + segment->p_memsz)};
    if (segment->p_type == PT_LOAD && range_holds(pages, address))
      return true;
  }
  return false;
}

static bool find_object(uint64_t address, Object *object) {
  for (uint32_t i = 0; i < first_object_count; i++)
    if (holds(&first_objects[i], address)) {
      *object = first_objects[i];
      return true;
    }
  struct dl_find_object found;
  if (!modules_have_glibc() || _dl_find_object(memory_at(address), &found) != 0)
    return false;
  const struct link_map *map = found.dlfo_link_map;
  if (!map || !*map->l_name) /* a gap in the program */
    return false;
  *object = (Object){.name = map->l_name, .link_map = map, .bias = map->l_addr};
  return read_elf_header(found.dlfo_map_start, object);
}

static const void *unwind_table_of(const Object *object) {
  const Elf64_Phdr *table = find_segment(object, PT_GNU_EH_FRAME);
  return table ? memory_at(object->bias + table->p_vaddr) : NULL;
}

static AddressRange range_of(const Object *object, const Elf64_Phdr *segment) {
  uint64_t start = object->bias + segment->p_vaddr;
  return (AddressRange){start, start + segment->p_filesz};
}

static bool is_code_in(const Object *object, const Elf64_Phdr *segment, AddressRange range) {
  AddressRange code = range_of(object, segment);
  return segment->p_type == PT_LOAD && segment->p_flags & PF_X && range.start < code.end &&
         code.start < range.end;
}

static const Elf64_Phdr *code_at(const Object *object, uint64_t address) {
  for (size_t i = 0; i < object->header_count; i++)
    if (is_code_in(object, &object->headers[i], (AddressRange){address, address + 1}))
      return &object->headers[i];
  return NULL;
}

uint64_t modules_program_start(void) {
  return (uint64_t)first_objects[0].headers;
}

static int read_unload_count(struct dl_phdr_info *info, size_t size, void *count) {
  (void)size;
  *(uint64_t *)count = info->dlpi_subs;
  return 1;
}

static uint64_t unload_count(void) {
  uint64_t count = 0;
  dl_iterate_phdr(read_unload_count, &count);
  return count;
}

uint64_t modules_begin_change(void) {
  uint64_t count = unload_count();
  changes_under_way++;
  return count;
}

void modules_end_change(uint64_t unloaded_before) {
  modules_epoch += unload_count() != unloaded_before;
  changes_under_way--;
}

bool modules_are_changing(void) {
  return changes_under_way != 0;
}

static bool was_patched(uint64_t code_start) {
  for (uint32_t i = 0; i < patched_count; i++)
    if (i == MAX_PATCHED || patched[i] == code_start)
      return true;
  return false;
}

bool modules_note_writable(uint64_t start, uint64_t length) {
  AddressRange pages = {start, system_round_to_pages(start + length)};
  Object object;
  if (!find_object(pages.start, &object) && !find_object(pages.end - 1, &object))
    return false;
  bool has_code = false;
  for (size_t i = 0; i < object.header_count; i++) {
    uint64_t code_start = range_of(&object, &object.headers[i]).start;
    if (!is_code_in(&object, &object.headers[i], pages) || was_patched(code_start))
      continue;
    uint32_t index = patched_count++;
    if (index < MAX_PATCHED)
      patched[index] = code_start;
    modules_epoch++;
    has_code = true;
  }
  return has_code;
}

bool modules_are_still_loaded(const Modules *modules) {
  for (uint32_t i = 0; i < modules->count; i++) {
    const Module *module = &modules->items[i];
    struct dl_find_object found;
    if (module->link_map &&
        (_dl_find_object(memory_at(module->source.code.start), &found) != 0 ||
         found.dlfo_link_map != module->link_map || found.dlfo_eh_frame != module->unwind_table))
      return false;
  }
  return true;
}

static const Elf64_Nhdr *find_note(const Object *object, const char *name, uint32_t type) {
  size_t name_bytes = strlen(name) + 1;
  for (size_t i = 0; i < object->header_count; i++) {
    if (object->headers[i].p_type != PT_NOTE)
      continue;
    AddressRange notes = range_of(object, &object->headers[i]);
    const uint64_t pad = 3; /* mold puts such notes in segments that are aligned to 8 */
    for (uint64_t at = notes.start; at + sizeof(Elf64_Nhdr) <= notes.end;) {
      const Elf64_Nhdr *note = memory_at(at);
      uint64_t content = (at + sizeof *note + note->n_namesz + pad) & ~pad;
      if (note->n_type == type && note->n_namesz == name_bytes &&
          memcmp(note + 1, name, name_bytes) == 0)
        return note;
      at = (content + note->n_descsz + pad) & ~pad;
    }
  }
  return NULL;
}

const void *modules_find_programs_note(const char *name, uint32_t type) {
  Object program = {0};
  dl_iterate_phdr(take_program, &program);
  return find_note(&program, name, type);
}

static void read_build_id(const Object *object, ChannelSegment *segment) {
  const Elf64_Nhdr *note = find_note(object, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
  if (!note || note->n_descsz > sizeof segment->build_id)
    return;
  segment->build_id_length = (uint8_t)note->n_descsz;
  memcpy(segment->build_id, (const char *)(note + 1) + sizeof ELF_NOTE_GNU, note->n_descsz);
}

static void read_path(const Object *object, char *path) {
  const char *name = object->name;
  long used = 0;
  if (name[0] != '/' && strchr(name, '/')) {
    used = SYSTEM_CALL(getcwd, path, PATH_BYTES / 2);
    if (used > 0)
      path[used - 1] = '/';
    else
      used = 0;
  }
  size_t length = strnlen(name, PATH_BYTES - 1 - (size_t)used);
  memcpy(path + used, name, length);
  path[(size_t)used + length] = '\0';
}

static bool is_same_segment(const Channel *channel, const ChannelSegment *known,
                            const ChannelSegment *wanted, const char *path, size_t path_bytes) {
  uint32_t at = known->path;
  return known->ready && known->offset == wanted->offset && known->size == wanted->size &&
         memcmp(known->build_id, wanted->build_id, sizeof wanted->build_id) == 0 &&
         at <= CHANNEL_PATH_BYTES - path_bytes &&
         memcmp(channel->paths + at, path, path_bytes) == 0;
}

/* Returns the segment's first address, or 0 if there is no room. A race may list one twice. */
static CodeAddress announce(const Object *object, const Elf64_Phdr *code) {
  ChannelSegment wanted = {
      .is_program = object->is_program, .offset = code->p_offset, .size = (uint32_t)code->p_filesz};
  char path[PATH_BYTES];
  read_build_id(object, &wanted);
  read_path(object, path);
  size_t path_bytes = strlen(path) + 1;

  Channel *channel = session.channel;
  for (uint32_t i = 0; i < channel->segment_count && i < CHANNEL_SEGMENTS; i++)
    if (is_same_segment(channel, &channel->segments[i], &wanted, path, path_bytes))
      return channel->segments[i].first;
  /* A last call returns to the byte after the end. */
  uint64_t granules = (code->p_filesz >> GRANULE_BITS) + 1;
  uint64_t first = (atomic_fetch_add(&channel->granules, granules) + 1) << GRANULE_BITS;
  uint64_t path_at = atomic_fetch_add(&channel->path_bytes, path_bytes);
  uint32_t index = channel->segment_count++;
  if (index >= CHANNEL_SEGMENTS || first + code->p_filesz > CODE_ADDRESS_MASK ||
      path_at > CHANNEL_PATH_BYTES - path_bytes) {
    channel->problem = PROBLEM_TOO_MUCH_CODE;
    return 0;
  }
  wanted.first = (CodeAddress)first;
  wanted.path = (uint32_t)path_at;
  memcpy(channel->paths + path_at, path, path_bytes);
  memcpy(&channel->segments[index], &wanted, sizeof wanted);
  channel->segments[index].ready = true;
  return wanted.first;
}

/* In a file that can be loaded anywhere, only writable data can hold addresses. */
static void list_data(const Object *object, CodeSource *source) {
  unsigned count = 0;
  for (size_t i = object->header_count; i-- > 0 && count < SOURCE_DATA_RANGES;) {
    const Elf64_Phdr *segment = &object->headers[i];
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W || !object->bias))
      source->data[count++] = range_of(object, segment);
  }
}

const Module *modules_known(const Modules *modules, uint64_t address) {
  for (uint32_t i = 0; i < modules->count; i++)
    if (range_holds(modules->items[i].source.code, address))
      return &modules->items[i];
  return NULL;
}

const Module *modules_find(Modules *modules, uint64_t address) {
  const Module *known = modules_known(modules, address);
  Object object;
  if (known || modules->count == MAX_MODULES || !find_object(address, &object))
    return known;
  const Elf64_Phdr *segment = code_at(&object, address);
  CodeAddress first = segment ? announce(&object, segment) : 0;
  if (!first)
    return NULL;
  AddressRange code = range_of(&object, segment);
  Module *module = &modules->items[modules->count];
  *module = (Module){{.code = code, .first = first},
                     object.link_map,
                     unwind_table_of(&object),
                     !(segment->p_flags & PF_W) && !was_patched(code.start)};
  list_data(&object, &module->source);
  modules->count++;
  return module;
}
