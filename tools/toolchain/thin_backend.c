#include "tools/toolchain/thin_backend.h"

#include "support/file.h"
#include "tools/toolchain/bitcode.h"
#include "tools/toolchain/clang_jobs.h"
#include "tools/toolchain/compiler.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* afdo-backend's status when the thin link has left it nothing to do. */
enum { EXIT_NOT_THIN = 3 };

/* The flags of `clang -cc1` that concern the optimiser, and afdo-backend's for the same. */
typedef struct Translation {
  const char *theirs, *ours;
} Translation;

static const Translation VALUES[] = {
    {THIN_BACKEND_INDEX_FLAG, "-job-index="},      {"-target-cpu", "-mcpu="},
    {"-mrelocation-model", "-relocation-model="},  {"-Rpass=", "-pass-remarks="},
    {"-Rpass-missed=", "-pass-remarks-missed="},   {"-Rpass-analysis=", "-pass-remarks-analysis="},
    {"-opt-record-file", "-job-record="},          {"-opt-record-format", "-job-record-format="},
    {"-opt-record-passes", "-job-record-passes="},
};

static const Translation SWITCHES[] = {
    {"-vectorize-loops", "-job-vectorize-loops"},
    {"-vectorize-slp", "-job-vectorize-slp"},
    {"-fdiagnostics-show-hotness", "-job-hotness"},
    {"-no-integrated-as", "-job-external-assembler"},
};

static const char *const OTHER_PROFILES[] = {"-fprofile-sample-use=", "-fprofile-instrument=cs",
                                             "-fprofile-instrument-use-path="};
static const char *const NOT_APPLIED[] = {"-fveclib=", "-floop-interchange", "-save-temps="};

typedef struct Backend {
  Arena arena;
  Compiler clang;
  ClangJobs jobs;
  const char *plugin;
  ThinBackendWarn *warn;
} Backend;

static const char *input_of(const Words *job) {
  return job->items[job->count - 1];
}

static const Words *thin_job(const ClangJobs *jobs) {
  for (uint32_t i = 0; i < jobs->all.count; i++)
    if (clang_job_value(&jobs->all.items[i], THIN_BACKEND_INDEX_FLAG))
      return &jobs->all.items[i];
  return NULL;
}

static unsigned level_of(const Words *job) {
  unsigned level = 0;
  for (uint32_t i = 0; i < job->count; i++) {
    Str name = str_from(job->items[i]);
    if (!str_take_prefix(&name, "-O"))
      continue;
    if (str_is(name, "0"))
      level = 0;
    else if (str_is(name, "") || str_is(name, "1") || str_is(name, "g"))
      level = 1;
    else
      level = str_is(name, "2") || str_is(name, "s") || str_is(name, "z") ? 2 : 3;
  }
  return level;
}

static bool check_flags(const Backend *backend, const Words *job, Error *error) {
  for (uint32_t i = 0; i < job->count; i++) {
    Str word = str_from(job->items[i]);
    for (size_t k = 0; k < COUNT_OF(OTHER_PROFILES); k++)
      if (str_starts_with(word, OTHER_PROFILES[k]))
        return fail(error, "%s: %s is for another kind of PGO; leave it out, or use clang",
                    input_of(job), word.data);
    for (size_t k = 0; k < COUNT_OF(NOT_APPLIED); k++)
      if (str_starts_with(word, NOT_APPLIED[k]))
        backend->warn("%s: %s does not reach the optimiser", input_of(job), word.data);
  }
  return true;
}

static Words optimizer_command(Backend *backend, const char *program, const Words *job) {
  Arena *arena = &backend->arena;
  Words command = {0};
  vec_push(arena, &command, program);
  words_add(arena, &command, "-load=%s", backend->plugin);
  words_add(arena, &command, "-job-plugin=%s", backend->plugin);
  words_add(arena, &command, "-job-level=%u", level_of(job));
  if (words_have(job, "-funroll-loops") ||
      (level_of(job) > 1 && !words_have(job, "-fno-unroll-loops")))
    vec_push(arena, &command, "-job-unroll");
  for (size_t i = 0; i < COUNT_OF(VALUES); i++)
    if (clang_job_value(job, VALUES[i].theirs))
      words_add(arena, &command, "%s%s", VALUES[i].ours, clang_job_value(job, VALUES[i].theirs));
  for (size_t i = 0; i < COUNT_OF(SWITCHES); i++)
    if (words_have(job, SWITCHES[i].theirs))
      vec_push(arena, &command, SWITCHES[i].ours);
  for (uint32_t i = 0; i + 1 < job->count; i++) {
    if (strcmp(job->items[i], "-mllvm") == 0)
      vec_push(arena, &command, job->items[++i]);
    else if (strcmp(job->items[i], "-target-feature") == 0)
      words_add(arena, &command, "-mattr=%s", job->items[++i]);
  }
  vec_push(arena, &command, "--");
  vec_push(arena, &command, input_of(job));
  return command;
}

/* The plugin runs no pass here, but it sets options of the code generator. */
static Words generator_command(Backend *backend, const Words *job) {
  Arena *arena = &backend->arena;
  Words command = {0};
  for (uint32_t i = 0; i + 1 < job->count; i++) {
    Str word = str_from(job->items[i]);
    if (str_starts_with(word, "-opt-record-"))
      i++; /* it would overwrite the optimiser's record */
    else if (!str_starts_with(word, THIN_BACKEND_INDEX_FLAG))
      vec_push(arena, &command, job->items[i]);
  }
  vec_push(arena, &command, "-load");
  vec_push(arena, &command, backend->plugin);
  words_add(arena, &command, "-fpass-plugin=%s", backend->plugin);
  vec_push(arena, &command, "-disable-llvm-passes");
  vec_push(arena, &command, "-");
  return command;
}

static bool run_thin_job(Backend *backend, const Words *job, int *status, Error *error) {
  const char *program;
  if (!check_flags(backend, job, error) ||
      !installation_part(&backend->arena, backend->clang.llvm, "afdo.so", &backend->plugin,
                         error) ||
      !installation_part(&backend->arena, backend->clang.llvm, "afdo-backend", &program, error))
    return false;
  int bitcode = memfd_create("afdo", MFD_CLOEXEC);
  if (bitcode < 0)
    return fail_errno(error, input_of(job), "hold the optimised bitcode");
  Words optimizer = optimizer_command(backend, program, job);
  Words generator = generator_command(backend, job);
  bool ran = process_run(&optimizer, (Streams){.output = bitcode}, status, error);
  lseek(bitcode, 0, SEEK_SET);
  if (ran && *status == EXIT_NOT_THIN)
    ran = process_run(job, (Streams){0}, status, error);
  else if (ran && *status == 0)
    ran = process_run(&generator, (Streams){.input = bitcode}, status, error);
  close(bitcode);
  return ran;
}

/* There is more than one job with an external assembler, whose input the driver would remove. */
static bool run_jobs(Backend *backend, int *status, Error *error) {
  const ClangJobs *jobs = &backend->jobs;
  for (uint32_t i = 0; i < jobs->diagnostics.count; i++)
    fprintf(stderr, "%s\n", jobs->diagnostics.items[i]);
  bool ran = true;
  for (uint32_t i = 0; ran && !*status && i < jobs->all.count; i++) {
    const Words *job = &jobs->all.items[i];
    ran = clang_job_value(job, THIN_BACKEND_INDEX_FLAG)
              ? run_thin_job(backend, job, status, error)
              : process_run(job, (Streams){0}, status, error);
  }
  const Words *job = thin_job(jobs);
  if (job + 1 < jobs->all.items + jobs->all.count && words_have(job, "-S") &&
      words_have(job + 1, clang_job_value(job, "-o")) && !clang_job_value(job, "-save-temps="))
    unlink(clang_job_value(job, "-o"));
  return ran;
}

static const Llvm *llvm_of_input(const Words *job) {
  InputFile input;
  Error ignored;
  if (!job || !file_open(&input, input_of(job), &ignored))
    return NULL;
  const Llvm *llvm = installation_find_llvm(bitcode_llvm_major(input.bytes));
  file_close(&input);
  return llvm;
}

static bool list_jobs_with(Backend *backend, const Llvm *llvm, char **arguments, Error *error) {
  backend->clang = (Compiler){COMPILER_CLANG, compiler_find_clang(&backend->arena, llvm), llvm};
  if (!backend->clang.program)
    return fail(error, "found no clang-%u to generate the code; name one with --clang",
                llvm->major);
  return clang_jobs_list(&backend->arena, backend->clang.program, arguments, &backend->jobs, error);
}

/* Only a clang can tell which argument is the input, and only the input which clang it needs. */
static bool list_jobs(Backend *backend, const char *clang, char **arguments, Error *error) {
  if (clang)
    return compiler_identify(&backend->arena, clang, &backend->clang, error) &&
           clang_jobs_list(&backend->arena, clang, arguments, &backend->jobs, error);
  unsigned index = 0;
  while (installation_llvm(index + 1) &&
         !compiler_find_clang(&backend->arena, installation_llvm(index)))
    index++;
  if (!list_jobs_with(backend, installation_llvm(index), arguments, error))
    return false;
  const Llvm *wanted = llvm_of_input(thin_job(&backend->jobs));
  return !wanted || wanted == backend->clang.llvm ||
         list_jobs_with(backend, wanted, arguments, error);
}

ThinBackendResult thin_backend_run(const char *clang, char **arguments, ThinBackendWarn *warn,
                                   Error *error) {
  Backend backend = {.warn = warn};
  ThinBackendResult result = THIN_BACKEND_ERROR;
  int status = 0;
  bool listed = (!clang && !*arguments) || list_jobs(&backend, clang, arguments, error);
  if (listed && !thin_job(&backend.jobs))
    result = THIN_BACKEND_NO_JOB;
  else if (listed && run_jobs(&backend, &status, error))
    result = status ? THIN_BACKEND_JOB_FAILED : THIN_BACKEND_DONE;
  arena_free(&backend.arena);
  return result;
}
