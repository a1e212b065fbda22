/* The demo's program: runs a JavaScript file in Duktape. Usage: demo SCRIPT SEED ROUNDS */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static char script[1 << 16];
  FILE *file = argc == 4 ? fopen(argv[1], "r") : NULL;
  if (!file)
    return 2;
  size_t length = fread(script, 1, sizeof script, file);
  fclose(file);

  duk_context *engine = duk_create_heap_default();
  int failed = duk_peval_lstring(engine, script, length);
  if (!failed) {
    duk_push_string(engine, argv[2]);
    duk_push_string(engine, argv[3]);
    failed = duk_pcall(engine, 2);
  }
  puts(duk_safe_to_string(engine, -1));
  duk_destroy_heap(engine);
  return failed;
}
