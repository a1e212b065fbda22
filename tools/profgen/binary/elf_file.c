#include "tools/profgen/binary/elf_file.h"

#include "support/buffer.h"
#include "support/count.h"
#include "support/cursor.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which libelf knows only from 0.189. */
enum { COMPRESSED_BY_ZSTD = 2 };

/* libelf takes a file without the end of its section headers for one that has no sections. With
 * more of them than the header can count, it says 0. */
static bool is_cut(const ElfFile *file, const GElf_Ehdr *header) {
  size_t count = 0;
  elf_getshdrnum(file->elf, &count);
  return header->e_shoff && !count &&
         count_add(header->e_shoff, (uint64_t)header->e_shentsize * header->e_shnum) >=
             file->bytes.length;
}

/* Just opening a device can set it off. What is not a regular file gets a descriptor that names it
 * and no more. */
static int open_if_regular(const char *path) {
  const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  int place = open(path, O_PATH | O_CLOEXEC);
  struct stat status;
  if (place < 0 || fstat(place, &status) != 0 || !S_ISREG(status.st_mode))
    return place;
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", place);
  int descriptor = open(link, flags), cause = errno;
  close(place);
  errno = cause;
  return descriptor < 0 && cause == ENOENT ? open(path, flags) : descriptor; /* without /proc */
}

bool elf_file_open(ElfFile *file, const char *path, Error *error) {
  return elf_file_take(file, open_if_regular(path), path, error);
}

bool elf_file_take(ElfFile *file, int descriptor, const char *path, Error *error) {
  *file = (ElfFile){.path = path, .descriptor = descriptor};
  if (file->descriptor < 0)
    return fail_errno(error, path, "open");
  elf_version(EV_CURRENT);
  struct stat status;
  if (fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode))
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
  file->bytes.data = elf_rawfile(file->elf, &file->bytes.length);
  GElf_Ehdr header;
  if (!gelf_getehdr(file->elf, &header))
    error_set(error, "%s: this is not an ELF program or library", path);
  else if (!file->bytes.data)
    error_set(error, "%s: cannot read: %s", path, elf_errmsg(-1));
  else if (is_cut(file, &header))
    error_set(error, "%s: the file is cut short: its table of sections is missing", path);
  else
    return true;
  elf_end(file->elf);
  close(file->descriptor);
  *file = (ElfFile){0};
  return false;
}

void elf_file_close(ElfFile *file) {
  if (!file->elf)
    return;
  elf_end(file->elf);
  close(file->descriptor);
  *file = (ElfFile){0};
}

bool elf_file_is_linked(int descriptor) {
  Elf64_Ehdr header;
  return pread(descriptor, &header, sizeof header, 0) == sizeof header &&
         memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
         (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

BuildId elf_file_build_id(const ElfFile *file) {
  const void *bytes;
  ssize_t length = dwelf_elf_gnu_build_id(file->elf, &bytes);
  return length > 0 ? build_id_from_bytes(bytes, (size_t)length) : (BuildId){0};
}

typedef struct Section {
  Elf_Scn *handle;
  GElf_Shdr header;
  const char *name;
} Section;

/* Goes on to the next section that has contents. A zeroed Section is before the first. */
static bool next_section(const ElfFile *file, Section *section) {
  size_t names;
  if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
    return false;
  while ((section->handle = elf_nextscn(file->elf, section->handle))) {
    GElf_Shdr *header = gelf_getshdr(section->handle, &section->header);
    section->name = header ? elf_strptr(file->elf, names, header->sh_name) : NULL;
    if (section->name && header->sh_type != SHT_NOBITS && header->sh_size)
      return true;
  }
  return false;
}

bool elf_file_omits_code(const ElfFile *file) {
  for (Section section = {0}; next_section(file, &section);)
    if (section.header.sh_flags & SHF_EXECINSTR)
      return false;
  return elf_nextscn(file->elf, NULL) != NULL; /* a program need not have sections */
}

uint64_t elf_file_code_after(const ElfFile *file, uint64_t address) {
  for (Section section = {0}; next_section(file, &section);)
    if (section.header.sh_flags & SHF_EXECINSTR &&
        address - section.header.sh_addr < section.header.sh_size)
      return section.header.sh_addr + section.header.sh_size - address;
  return 0;
}

/* GNU's older way to compress .debug_info is to call it .zdebug_info. */
static bool has_gnu_name(const Section *section) {
  return str_starts_with(str_from(section->name), ".zdebug_");
}

/* As it would be uncompressed, and without the dot. */
static Str bare_name(const Section *section) {
  Str name = str_from(section->name);
  str_take_prefix(&name, has_gnu_name(section) ? ".z" : ".");
  return name;
}

Elf_Scn *elf_file_find(const ElfFile *file, const char *name) {
  for (Section section = {0}; next_section(file, &section);)
    if (str_is(bare_name(&section), name + 1))
      return section.handle;
  return NULL;
}

/* A frame need not state its size. Then four bytes may fill a block. */
static uint64_t most_in_frames(Str frames) {
  uint64_t most = 0;
  while (frames.length) {
    size_t length = ZSTD_findFrameCompressedSize(frames.data, frames.length);
    length = ZSTD_isError(length) ? frames.length : length;
    uint64_t stated = ZSTD_getFrameContentSize(frames.data, length);
    uint64_t possible = (uint64_t)length / 4 * ZSTD_BLOCKSIZE_MAX;
    most += stated < possible ? stated : possible;
    frames = (Str){frames.data + length, frames.length - length};
  }
  return most;
}

/* Returns the problem, or NULL. */
static const char *unpack_zstd(Arena *arena, Section *section, Cursor *packed) {
  uint64_t size = cursor_u64(packed);
  cursor_u64(packed); /* the alignment */
  Str frames = cursor_bytes(packed, cursor_left(packed));
  if (size > most_in_frames(frames))
    return "it is shorter than its header says";
  void *bytes = arena_alloc(arena, size, 1);
  size_t unpacked = ZSTD_decompress(bytes, size, frames.data, frames.length);
  if (ZSTD_isError(unpacked))
    return ZSTD_getErrorName(unpacked);
  if (unpacked != size)
    return "it is shorter than its header says";
  /* Versions of libdw differ in which of the two they ask for. */
  Elf_Data *raw = elf_rawdata(section->handle, NULL), *data = elf_getdata(section->handle, NULL);
  if (!data)
    return elf_errmsg(-1);
  raw->d_buf = data->d_buf = bytes;
  raw->d_size = data->d_size = section->header.sh_size = size;
  section->header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
  return gelf_update_shdr(section->handle, &section->header) ? NULL : elf_errmsg(-1);
}

/* Returns the problem, or NULL. Left to itself, libdw would take such a section to be absent. */
static const char *unpack(Arena *arena, Section *section) {
  Elf_Data *data = elf_rawdata(section->handle, NULL);
  if (!data)
    return elf_errmsg(-1);
  Cursor packed = {.bytes = {data->d_buf, data->d_size}};
  if (has_gnu_name(section) && str_starts_with(packed.bytes, "ZLIB"))
    return elf_compress_gnu(section->handle, 0, 0) < 0 ? elf_errmsg(-1) : NULL;
  if (!(section->header.sh_flags & SHF_COMPRESSED) || elf_compress(section->handle, 0, 0) >= 0)
    return NULL;
  return (uint32_t)cursor_u64(&packed) == COMPRESSED_BY_ZSTD ? unpack_zstd(arena, section, &packed)
                                                             : elf_errmsg(-1);
}

bool elf_file_unpack(const ElfFile *file, Arena *arena, const char *prefix, Error *error) {
  for (Section section = {0}; next_section(file, &section);) {
    const char *problem =
        str_starts_with(bare_name(&section), prefix + 1) ? unpack(arena, &section) : NULL;
    if (problem)
      return fail(error, "%s: %s: cannot read the section: %s", file->path, section.name, problem);
  }
  return true;
}

bool elf_file_read(const ElfFile *file, Arena *arena, const char *name, Str *contents,
                   Error *error) {
  *contents = (Str){"", 0};
  if (!elf_file_unpack(file, arena, name, error))
    return false;
  Buffer joined = {.arena = arena};
  for (Section section = {0}; next_section(file, &section);) {
    const Elf_Data *data =
        str_is(bare_name(&section), name + 1) ? elf_rawdata(section.handle, NULL) : NULL;
    if (!data || !data->d_buf)
      continue;
    Str part = {data->d_buf, data->d_size};
    if (contents->length) { /* nearly always there is one, which is then not copied */
      if (!joined.length)
        buffer_append(&joined, *contents);
      buffer_append(&joined, part);
    }
    *contents = joined.length ? buffer_contents(&joined) : part;
  }
  return true;
}
