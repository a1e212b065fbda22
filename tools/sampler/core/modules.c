#include "tools/sampler/core/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <linux/rseq.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { MAX_PATCHED = 64, PATH_BYTES = sizeof((ChannelSegment){0}.path) };
_Static_assert(PATH_BYTES >= PATH_MAX, "realpath");

/* All the flags that the descriptor of a restartable sequence may have. */
enum {
  SEQUENCE_FLAGS = RSEQ_CS_FLAG_NO_RESTART_ON_PREEMPT | RSEQ_CS_FLAG_NO_RESTART_ON_SIGNAL |
                   RSEQ_CS_FLAG_NO_RESTART_ON_MIGRATE
};

_Atomic uint64_t modules_epoch;

static _Atomic int changes_under_way;
static char program_path[PATH_BYTES];

/* The starts of the code segments that the program has made writable. If they overflow, no code is
 * followed. */
static _Atomic uint64_t patched[MAX_PATCHED];
static _Atomic uint32_t patched_count;

typedef struct Object {
  struct dl_find_object found;
  const Elf64_Phdr *headers;
  size_t header_count;
  uint64_t bias;
  bool is_program;
} Object;

void modules_start(void) {
  /* If the kernel has loaded no dynamic linker, it has run that itself as the program. */
  if (!getauxval(AT_BASE) && realpath(memory_at(getauxval(AT_EXECFN)), program_path))
    return;
  long length = arch_system_call(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe",
                                 (long)program_path, PATH_BYTES - 1);
  program_path[length > 0 ? length : 0] = '\0';
}

static bool find_object(uint64_t address, Object *object) {
  if (_dl_find_object(memory_at(address), &object->found) != 0 || !object->found.dlfo_link_map)
    return false;
  object->bias = object->found.dlfo_link_map->l_addr;
  object->is_program = !*object->found.dlfo_link_map->l_name;
  if (object->is_program) { /* it may have gaps, and then the found range is only a part */
    object->headers = memory_at(getauxval(AT_PHDR));
    object->header_count = getauxval(AT_PHNUM);
    return true;
  }
  const Elf64_Ehdr *header = object->found.dlfo_map_start;
  object->headers = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
  object->header_count = header->e_phnum;
  return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0;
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

void modules_begin_change(void) {
  changes_under_way++;
  modules_epoch++;
}

void modules_end_change(void) {
  modules_epoch++;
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

void modules_note_writable(uint64_t start, uint64_t length) {
  AddressRange pages = {start, system_round_to_pages(start + length)};
  Object object;
  if (!find_object(pages.start, &object) && !find_object(pages.end - 1, &object))
    return;
  for (size_t i = 0; i < object.header_count; i++) {
    uint64_t code_start = range_of(&object, &object.headers[i]).start;
    if (!is_code_in(&object, &object.headers[i], pages) || was_patched(code_start))
      continue;
    uint32_t index = patched_count++;
    if (index < MAX_PATCHED)
      patched[index] = code_start;
    modules_epoch++;
  }
}

bool modules_are_still_loaded(const Modules *modules) {
  for (uint32_t i = 0; i < modules->count; i++) {
    const Module *module = &modules->items[i];
    struct dl_find_object found;
    if (_dl_find_object(memory_at(module->code.start), &found) != 0 ||
        found.dlfo_link_map != module->link_map || found.dlfo_eh_frame != module->unwind_table)
      return false;
  }
  return true;
}

static void read_build_id(const Object *object, ChannelSegment *segment) {
  for (size_t i = 0; i < object->header_count; i++) {
    if (object->headers[i].p_type != PT_NOTE)
      continue;
    AddressRange notes = range_of(object, &object->headers[i]);
    uint64_t pad = object->headers[i].p_align == 8 ? 7 : 3;
    for (uint64_t at = notes.start; at + sizeof(Elf64_Nhdr) <= notes.end;) {
      const Elf64_Nhdr *note = memory_at(at);
      uint64_t content = (at + sizeof *note + note->n_namesz + pad) & ~pad;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
          memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
          note->n_descsz <= sizeof segment->build_id) {
        segment->build_id_length = (uint8_t)note->n_descsz;
        memcpy(segment->build_id, memory_at(content), note->n_descsz);
      }
      at = (content + note->n_descsz + pad) & ~pad;
    }
  }
}

static void read_path(const Object *object, char *path) {
  const char *name = object->is_program ? program_path : object->found.dlfo_link_map->l_name;
  long used = 0;
  if (name[0] != '/' && strchr(name, '/')) {
    used = arch_system_call(SYS_getcwd, (long)path, PATH_BYTES / 2, 0, 0);
    if (used > 0)
      path[used - 1] = '/';
    else
      used = 0;
  }
  memcpy(path + used, name, strnlen(name, PATH_BYTES - 1 - (size_t)used));
}

/* Returns the segment's number, or 0 if the table is full. A race may list one segment twice. */
static uint32_t announce(const Object *object, const Elf64_Phdr *code) {
  ChannelSegment wanted = {
      .is_program = object->is_program, .offset = code->p_offset, .size = code->p_filesz};
  read_build_id(object, &wanted);
  read_path(object, wanted.path);

  Channel *channel = sampler.channel;
  for (uint32_t i = 0; i < channel->segment_count && i < CHANNEL_SEGMENTS; i++) {
    const ChannelSegment *known = &channel->segments[i];
    if (known->ready && known->offset == wanted.offset && known->size == wanted.size &&
        memcmp(known->build_id, wanted.build_id, sizeof wanted.build_id) == 0 &&
        strcmp(known->path, wanted.path) == 0)
      return i + 1;
  }
  uint32_t index = channel->segment_count++;
  if (index >= CHANNEL_SEGMENTS)
    return 0;
  memcpy(&channel->segments[index], &wanted, sizeof wanted);
  channel->segments[index].ready = true;
  return index + 1;
}

/* Each restartable sequence has a descriptor among its module's data, which its layout gives away.
 * Descriptors hold addresses, so in a relocatable module they can only be in writable data. Returns
 * false if there are too many. */
static bool find_sequences(Modules *modules, const Object *object, AddressRange code) {
  for (size_t i = 0; i < object->header_count; i++) {
    const Elf64_Phdr *segment = &object->headers[i];
    if (segment->p_type != PT_LOAD || (object->bias && !(segment->p_flags & PF_W)))
      continue;
    AddressRange data = range_of(object, segment);
    const uint64_t step = sizeof(struct rseq_cs);
    for (uint64_t at = (data.start + step - 1) / step * step; at + step <= data.end; at += step) {
      const struct rseq_cs *sequence = memory_at(at);
      if (sequence->version || sequence->flags > SEQUENCE_FLAGS ||
          sequence->start_ip < code.start || sequence->start_ip >= code.end ||
          !sequence->post_commit_offset ||
          sequence->post_commit_offset > code.end - sequence->start_ip ||
          sequence->abort_ip < code.start || sequence->abort_ip >= code.end)
        continue;
      if (modules->sequence_count == MAX_SEQUENCES)
        return false;
      modules->sequences[modules->sequence_count++] =
          (AddressRange){sequence->start_ip, sequence->start_ip + sequence->post_commit_offset};
    }
  }
  return true;
}

const Module *modules_find(Modules *modules, uint64_t address) {
  for (uint32_t i = 0; i < modules->count; i++)
    if (modules->items[i].code.start <= address && address < modules->items[i].code.end)
      return &modules->items[i];

  Object object;
  if (modules->count == MAX_MODULES || !find_object(address, &object))
    return NULL;
  const Elf64_Phdr *segment = code_at(&object, address);
  uint64_t number = segment ? announce(&object, segment) : 0;
  if (!number)
    return NULL;
  AddressRange code = range_of(&object, segment);
  Module *module = &modules->items[modules->count++];
  *module = (Module){code, (number << SEGMENT_SHIFT) + segment->p_offset - code.start,
                     object.found.dlfo_link_map, object.found.dlfo_eh_frame, false};
  /* If the search faults, the module stays as it is now: known, and not to be followed. */
  atomic_signal_fence(memory_order_seq_cst);
  module->can_follow = !(segment->p_flags & PF_W) && !was_patched(code.start) &&
                       find_sequences(modules, &object, code);
  return module;
}

uint64_t modules_follow_limit(const Modules *modules, const Module *module, uint64_t address) {
  uint64_t limit = module->can_follow ? module->code.end : address;
  for (uint32_t i = 0; i < modules->sequence_count; i++) {
    AddressRange sequence = modules->sequences[i];
    if (address < sequence.end && sequence.start < limit)
      limit = sequence.start > address ? sequence.start : address;
  }
  return limit;
}
