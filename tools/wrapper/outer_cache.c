#include "tools/wrapper/outer_cache.h"

#include "support/file.h"
#include "support/map.h"
#include "tools/wrapper/depfile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* One of ccache's links has a compiler's name. */
bool outer_cache_is_parent(Arena *arena) {
  char parent[PATH_MAX] = "";
  return readlink(arena_printf(arena, "/proc/%d/exe", getppid()), parent, sizeof parent - 1) > 0 &&
         tool_kind(parent) == TOOL_CACHE;
}

/* The cache takes the wrapper for the compiler, so it would miss an upgrade of the true one too. */
static bool digest_compile(const Step *step, const FlagRequest *request, uint64_t *digest,
                           Error *error) {
  CompileFlags flags = {0};
  if (step->mode != MODE_OFF && !compile_flags_make(step->arena, request, &flags, error))
    return false;
  struct stat compiler;
  const char *program = process_find_program(step->arena, request->compiler.program);
  if (!program || stat(program, &compiler) != 0)
    return fail_errno(error, request->compiler.program, "find");
  *digest = key_extend(key_extend(step->mode, compiler.st_mtime), compiler.st_size);
  for (uint32_t i = 0; i < flags.compile.count; i++)
    *digest = key_extend(*digest, file_digest(str_from(flags.compile.items[i])));
  return true;
}

static bool append(const char *path, Str text, Error *error) {
  if (strcmp(path, "-") == 0)
    return file_write_descriptor(STDOUT_FILENO, "standard output", text, error);
  int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0)
    return fail_errno(error, path, "open");
  bool is_written = file_write_descriptor(file, path, text, error);
  close(file);
  return is_written;
}

int outer_cache_preprocess(const Step *step, Compiler compiler, const ClangWork *work) {
  FlagRequest request = step_request(step, compiler, work->preprocessed);
  Words command = step_command(step, compiler.program, &(Words){0});
  uint64_t digest = 0;
  int status;
  Error error;
  if (!digest_compile(step, &request, &digest, &error) ||
      !process_run(&command, (Streams){0}, &status, &error))
    return step_fail(&error);
  if (status)
    return status;
  const char *lines =
      arena_printf(step->arena, "# 1 \"/dev/null/afdo\"\n#pragma afdo %016" PRIx64 "\n", digest);
  /* sccache has this step list the inputs, not the compile. */
  bool lists = work->depfile && request.profile;
  return append(work->output, str_from(lines), &error) &&
                 (!lists || depfile_extend(step->arena, work->depfile, request.profile, "", &error))
             ? status
             : step_fail(&error);
}
