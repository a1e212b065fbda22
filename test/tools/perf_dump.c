/* perf_dump FILE: prints what our perf.data reader finds: each sample's branches, on one line. */
#include "tools/profgen/readers/perf_data.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void out_of_memory(void) {
  abort();
}

#define IGNORED __attribute__((unused))

static void on_map(IGNORED void *self, IGNORED const MapEvent *event) {}
static void on_fork(IGNORED void *self, IGNORED uint32_t parent, IGNORED uint32_t child) {}
static void on_exec(IGNORED void *self, IGNORED uint32_t pid) {}
static void on_machine(IGNORED void *self, IGNORED Str name) {}

static void on_sample(IGNORED void *self, IGNORED uint32_t pid, Sample *sample) {
  for (uint32_t i = 0; i < sample->branch_count; i++)
    printf("0x%" PRIx64 "/0x%" PRIx64 " ", sample->branches[i].from, sample->branches[i].to);
  putchar('\n');
}

int main(int argc, char **argv) {
  Stream stream;
  Damage damage = {0};
  Error error;
  if (argc != 2)
    return 2;
  bool read =
      stream_open(&stream, argv[1], &error) &&
      perf_data_read(&stream, (EventSink){NULL, on_map, on_fork, on_exec, on_sample, on_machine},
                     &damage, &error);
  stream_close(&stream);
  if (!read)
    fprintf(stderr, "%s\n", error.message);
  return !read || damage.is_cut || damage.bad_records;
}
