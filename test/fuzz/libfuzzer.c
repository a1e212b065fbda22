/* fuzzer --target=NAME [OPTION]... [FOLDER]...: libFuzzer, which ignores options with two dashes.
 */
#include "test/fuzz/fuzz.h"

static FuzzTarget *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  const char *name = "";
  for (int i = 1; i < *argc; i++) {
    Str argument = str_from((*argv)[i]);
    if (str_take_prefix(&argument, "--target="))
      name = argument.data;
  }
  target = fuzz_target_named(name);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  target((Str){(const char *)data, size});
  return 0;
}
