/* fuzz_replay NAME FILE...: gives each file to a target, in a build without libFuzzer. */
#include "support/file.h"
#include "test/fuzz/fuzz.h"

#include <stdio.h>

int main(int argc, char **argv) {
  FuzzTarget *target = fuzz_target_named(argc > 1 ? argv[1] : "");
  for (int i = 2; i < argc; i++) {
    InputFile file;
    Error error;
    fprintf(stderr, "%s\n", argv[i]);
    fuzz_require_success(file_open(&file, argv[i], &error), &error);
    target(file.bytes);
    file_close(&file);
  }
  return 0;
}
