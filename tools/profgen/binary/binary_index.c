#include "tools/profgen/binary/binary_index.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

static uint64_t key_of_id(BuildId id) {
  return name_hash((Str){(const char *)id.bytes, BUILD_ID_BYTES});
}

static unsigned rank_of(const ElfFile *file) {
  static const char *const NEEDS[] = {".pseudo_probe", ".symtab", ".debug_info"};
  unsigned rank = 1;
  for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
    rank = 2 * rank + (elf_file_find(file, NEEDS[i]) != NULL);
  return rank;
}

void binary_index_add_file(BinaryIndex *index, const char *path) {
  ElfFile file;
  Error ignored;
  BuildId id = elf_file_open(&file, path, &ignored) ? elf_file_build_id(&file) : (BuildId){0};
  if (build_id_is_known(id)) {
    MapValue *slot = map_slot(&index->arena, &index->builds, key_of_id(id));
    if (!slot->pointer)
      slot->pointer = NEW(&index->arena, IndexedBuild);
    IndexedBuild *build = slot->pointer;
    unsigned rank = rank_of(&file);
    const char *copy = arena_printf(&index->arena, "%s", path);
    if (rank > build->code_rank && !elf_file_omits_code(&file)) {
      if (build->code_rank > build->symbols_rank)
        *build = (IndexedBuild){.symbols = build->code, .symbols_rank = build->code_rank};
      build->code = copy;
      build->code_rank = rank;
    } else if (rank > build->symbols_rank) {
      build->symbols = copy;
      build->symbols_rank = rank;
    }
  }
  elf_file_close(&file);
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool binary_index_add_folder(BinaryIndex *index, const char *path, Error *error) {
  FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, compare_names);
  if (!tree)
    return fail_errno(error, path, "read");
  int problem = 0;
  for (FTSENT *found; (found = fts_read(tree));) {
    if (found->fts_info == FTS_F)
      binary_index_add_file(index, found->fts_path);
    else if (!found->fts_level && (found->fts_info == FTS_DNR || found->fts_info == FTS_NS))
      problem = found->fts_errno;
  }
  fts_close(tree);
  errno = problem;
  return !problem || fail_errno(error, path, "read");
}

BinaryPath binary_index_find(const BinaryIndex *index, BuildId id) {
  const IndexedBuild *build = map_pointer(&index->builds, key_of_id(id));
  if (!build)
    return (BinaryPath){0};
  bool adds = build->symbols_rank & ~build->code_rank;
  return (BinaryPath){build->code, adds ? build->symbols : NULL};
}
