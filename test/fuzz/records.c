/* A decision record, alone in its folder. */
#include "tools/afdo/report/records.h"
#include "support/file.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <unistd.h>

static void check_module(Arena *arena, const Module *module) {
  fuzz_require(module->stage < STAGE_COUNT, "a record has a known phase");
  for (uint32_t v = 0; v < module->visits.count; v++) {
    const Visit *visit = &module->visits.items[v];
    place_label(arena, visit->place);
    for (uint32_t d = 0; d < visit->decisions.count; d++) {
      const Decision *decision = &visit->decisions.items[d];
      fuzz_require(decision->visit == visit, "a decision points at its visit");
      fuzz_require(decision->callee->parent, "a callee has a caller");
      place_label(arena, decision->place);
    }
  }
}

void fuzz_records(Str input) {
  Arena arena = {0};
  Error error;
  char *folder = file_temporary_pattern(&arena);
  fuzz_require(mkdtemp(folder), "a temporary folder can be made");
  const char *path = arena_printf(&arena, "%s/record.json", folder);
  fuzz_require_success(file_write(path, input, &error), &error);
  Records records = {0};
  bool read = records_read(&records, folder, &error);
  unlink(path);
  rmdir(folder);
  if (read)
    check_module(&arena, records.modules.items[0]);
  profile_free(&records.tree);
  arena_free(&arena);
}
