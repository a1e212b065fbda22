/* One fuzz target for each of our parsers. A target takes any bytes, and aborts if it finds a
 * fault. Its name is also that of its folder in corpus/. */
#ifndef AFDO_TEST_FUZZ_FUZZ_H
#define AFDO_TEST_FUZZ_FUZZ_H

#include "support/error.h"
#include "support/str.h"

typedef void FuzzTarget(Str input);

FuzzTarget fuzz_text, fuzz_extbinary, fuzz_gcov;
FuzzTarget fuzz_perf_data, fuzz_perf_script, fuzz_simpleperf;
FuzzTarget fuzz_raw, fuzz_channel;
FuzzTarget fuzz_probes, fuzz_block_map, fuzz_block_keys, fuzz_line_rows;
FuzzTarget fuzz_records, fuzz_remapping, fuzz_layout, fuzz_block_counts;
FuzzTarget fuzz_rust_name;

/* Exits, with a list of the names, if there is no such target. */
FuzzTarget *fuzz_target_named(const char *name);

/* These abort unless the claim holds. The second also prints why a call has failed. */
void fuzz_require(bool holds, const char *claim);
void fuzz_require_success(bool succeeded, const Error *error);

/* What libFuzzer calls. It has no header for C. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
