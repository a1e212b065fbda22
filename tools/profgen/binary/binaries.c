#include "tools/profgen/binary/binaries.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LISTED = 12 };

uint32_t binaries_add(Binaries *binaries, const Binary *binary) {
  Binary *copy = NEW(&binaries->arena, Binary);
  *copy = *binary;
  vec_push(&binaries->arena, &binaries->all, copy);
  return binaries->all.count;
}

void binaries_free(Binaries *binaries) {
  for (uint32_t i = 0; i < binaries->all.count; i++)
    binary_close(binaries->all.items[i]);
  arena_free(&binaries->arena);
  *binaries = (Binaries){0};
}

static Str base_name(Str path) {
  Str folder, name = path;
  str_split_last(path, '/', &folder, &name);
  if (name.length > strlen(" (deleted)") && str_contains(name, " (deleted)"))
    name.length -= strlen(" (deleted)");
  return name;
}

static bool is_same_file(const char *a, const char *b) {
  struct stat x, y;
  return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static BuildId build_id_of_file(const char *path) {
  ElfFile file;
  Error ignored;
  BuildId id = elf_file_open(&file, path, &ignored) ? elf_file_build_id(&file) : (BuildId){0};
  elf_file_close(&file);
  return id;
}

static bool matches(const Binary *binary, const SeenFile *file) {
  bool comparable = build_id_is_known(binary->build_id);
  if (comparable && build_id_is_known(file->build_id))
    return build_id_equal(binary->build_id, file->build_id);
  Str name = base_name(file->path);
  if (str_take_prefix(&name, KERNEL_MAPPING))
    return binary->kernel_stext != 0;
  if (str_equal(name, base_name(str_from(binary->path))))
    return true;
  /* The recorded file may still be there, as a copy of ours under another name. */
  return file->path.data[0] == '/' &&
         (is_same_file(file->path.data, binary->path) ||
          (comparable && build_id_equal(build_id_of_file(file->path.data), binary->build_id)));
}

SeenFile *binaries_identify(Binaries *binaries, Str path, BuildId build_id) {
  uint64_t key =
      key_extend(name_hash(path), name_hash((Str){(const char *)&build_id, sizeof build_id}));
  MapValue *slot = map_slot(&binaries->arena, &binaries->seen_by_path, key);
  if (slot->pointer)
    return slot->pointer;
  SeenFile *file = slot->pointer = NEW(&binaries->arena, SeenFile);
  file->path = str_copy(&binaries->arena, path);
  file->build_id = build_id;
  for (uint32_t number = binaries->all.count; number; number--)
    if (matches(binaries_get(binaries, number), file))
      file->binary = number;
  vec_push(&binaries->arena, &binaries->seen, file);
  return file;
}

static int compare_by_samples(const void *a, const void *b) {
  const SeenFile *x = *(SeenFile *const *)a, *y = *(SeenFile *const *)b;
  return x->samples != y->samples ? ORDER(y->samples, x->samples) : str_compare(x->path, y->path);
}

const char *binaries_list_seen(Binaries *binaries) {
  Arena *arena = &binaries->arena;
  vec_sort(&binaries->seen, compare_by_samples);
  const char *list = NULL;
  for (uint32_t i = 0; i < binaries->seen.count && binaries->seen.items[i]->samples; i++) {
    const SeenFile *file = binaries->seen.items[i];
    if (i == MAX_LISTED)
      return arena_printf(arena, "%s; and others", list);
    list = arena_printf(arena, "%s%s%s: %" PRIu64, list ? list : "", list ? "; " : "",
                        build_id_describe(arena, file->path, file->build_id), file->samples);
  }
  return list;
}

Address address_of_link_address(const Binaries *binaries, uint32_t number, uint64_t address) {
  const Binary *binary = binaries_get(binaries, number);
  bool fits = (address - binary->segments.items[0].address) >> ADDRESS_BITS == 0;
  return fits && binary_code_at(binary, address).length ? address_in(binaries, number, address) : 0;
}

Address address_of_offset(const Binaries *binaries, uint32_t number, uint64_t offset) {
  uint64_t address;
  return binary_address_of_offset(binaries_get(binaries, number), offset, &address)
             ? address_of_link_address(binaries, number, address)
             : 0;
}

Place place_of(const Binaries *binaries, Address address) {
  const Binary *binary = binary_of(binaries, address);
  if (!binary)
    return (Place){0};
  uint64_t linked = binary->segments.items[0].address + (address & ~(UINT64_MAX << ADDRESS_BITS));
  return (Place){binary, linked, binary_function_at(binary, linked)};
}

Address address_function(const Binaries *binaries, Address address) {
  Place place = place_of(binaries, address);
  return place.function ? address - (place.address - place.function->start) : 0;
}
