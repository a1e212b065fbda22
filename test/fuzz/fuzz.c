#include "test/fuzz/fuzz.h"

#include "support/vec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  FuzzTarget *run;
} TARGETS[] = {
    {"text", fuzz_text},
    {"extbinary", fuzz_extbinary},
    {"gcov", fuzz_gcov},
    {"rust-name", fuzz_rust_name},
    {"perf-data", fuzz_perf_data},
    {"perf-script", fuzz_perf_script},
    {"simpleperf", fuzz_simpleperf},
    {"raw", fuzz_raw},
    {"channel", fuzz_channel},
    {"probes", fuzz_probes},
    {"block-map", fuzz_block_map},
    {"block-keys", fuzz_block_keys},
    {"layout", fuzz_layout},
    {"line-rows", fuzz_line_rows},
    {"records", fuzz_records},
    {"remapping", fuzz_remapping},
    {"block-counts", fuzz_block_counts},
};

FuzzTarget *fuzz_target_named(const char *name) {
  for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
    if (strcmp(name, TARGETS[i].name) == 0)
      return TARGETS[i].run;
  fprintf(stderr, "There is no fuzz target '%s'. These exist:", name);
  for (size_t i = 0; i < COUNT_OF(TARGETS); i++)
    fprintf(stderr, " %s", TARGETS[i].name);
  fputc('\n', stderr);
  exit(2);
}

void fuzz_require(bool holds, const char *claim) {
  if (holds)
    return;
  fprintf(stderr, "fault: it is not true that %s\n", claim);
  abort();
}

void fuzz_require_success(bool succeeded, const Error *error) {
  if (succeeded)
    return;
  fprintf(stderr, "fault: %s\n", error->message);
  abort();
}

void out_of_memory(void) {
  fputs("fault: out of memory\n", stderr);
  abort();
}
