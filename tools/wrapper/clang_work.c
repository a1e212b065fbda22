#include "tools/wrapper/clang_work.h"

#include "support/file.h"
#include "support/path.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static bool matches(const char *word, const char *pattern) {
  return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

/* The last that matches, or NULL. */
static const char *find_word(const Words *job, const char *pattern) {
  for (uint32_t i = job->count; i--;)
    if (matches(job->items[i], pattern))
      return job->items[i];
  return NULL;
}

static void read_compile(Arena *arena, const Words *job, ClangWork *work) {
  const char *source = job->items[job->count - 1], *lto = clang_job_value(job, "-flto=");
  const char *depfile = clang_job_value(job, "-dependency-file");
  work->depfile = depfile && strcmp(depfile, "-") != 0 ? depfile : NULL;
  if (words_have(job, "-E"))
    work->preprocessed = source;
  if (!words_have(job, "-emit-obj") && !(lto && words_have(job, "-emit-llvm-bc")))
    return;
  vec_push(arena, &work->sources, source);
  const char *level = find_word(job, "-O*");
  work->optimizes = level && strcmp(level, "-O0") != 0;
  work->has_own_profile = find_word(job, "@(-fpass-plugin=*afdo.so|-fprofile-instrument*|"
                                         "-fprofile-sample-use=*)");
  work->lto = !lto ? LTO_NONE : strcmp(lto, "thin") == 0 ? LTO_THIN : LTO_FULL;
}

static void add_archive(Arena *arena, const Words *job, const char *name, Words *inputs) {
  for (uint32_t i = 0; i < job->count; i++) {
    Str folder = str_from(job->items[i]);
    const char *path =
        str_take_prefix(&folder, "-L") ? arena_printf(arena, "%s/lib%s", folder.data, name) : NULL;
    if (path && access(arena_printf(arena, "%s.so", path), F_OK) == 0 &&
        !words_have(job, "-static"))
      return;
    if (path && access(arena_printf(arena, "%s.a", path), F_OK) == 0) {
      words_add(arena, inputs, "%s.a", path);
      return;
    }
  }
}

static void read_link(Arena *arena, const Words *job, ClangWork *work) {
  work->links = true;
  work->is_static = words_have(job, "-static");
  work->suits_lld =
      matches(path_name(job->items[0]), "@(ld|*-ld|*lld*)") && !find_word(job, "@(-T*|--script*)");
  work->has_own_profile |= find_word(job, "--load-pass-plugin=*afdo.so") != NULL;
  if (!work->sources.count && find_word(job, "-plugin-opt=*"))
    work->lto = words_have(job, "-plugin-opt=thinlto") ? LTO_THIN : LTO_FULL;
  for (uint32_t i = 1; i < job->count; i++) {
    const char *word = job->items[i];
    if (strcmp(word, "-o") == 0)
      i++;
    else if (matches(word, "-l?*"))
      add_archive(arena, job, word + strlen("-l"), &work->inputs);
    else if (matches(word, "*.@(o|lo|obj|a)") && access(word, F_OK) == 0)
      vec_push(arena, &work->inputs, word);
  }
}

ClangWork clang_work_of(Arena *arena, const ClangJobs *jobs) {
  ClangWork work = {0};
  for (uint32_t i = 0; i < jobs->all.count; i++) {
    const Words *job = &jobs->all.items[i];
    bool is_compile = words_have(job, "-cc1"), is_link = !is_compile && words_have(job, "-m");
    if (is_compile)
      read_compile(arena, job, &work);
    else if (is_link) /* only a linker is told its emulation */
      read_link(arena, job, &work);
    if (is_compile || is_link)
      work.output = clang_job_value(job, "-o");
  }
  work.preprocessed = jobs->all.count == 1 ? work.preprocessed : NULL;
  return work;
}

bool clang_work_is_probe(const char *folder, char **arguments) {
  static const char PATHS[] = "@(?(*/)conftest*([0-9])?(.*)|*CMakeFiles/@(CMakeTmp|CMakeScratch|"
                              "*/CompilerId*)?(/*)|*meson-private?(/*))";
  for (char **argument = arguments; *argument; argument++)
    if (matches(*argument, PATHS) ||
        (strcmp(*argument, "-o") == 0 && argument[1] && strcmp(argument[1], "/dev/null") == 0))
      return true;
  return matches(folder, PATHS);
}

/* The section's name is enough: a false match only makes lld the linker. */
bool clang_work_has_fat_input(const ClangWork *work) {
  static const char SECTION[] = ".llvm.lto";
  bool has_it = false;
  for (uint32_t i = 0; !has_it && i < work->inputs.count; i++) {
    InputFile file;
    Error ignored; /* the linker will say */
    if (!file_open(&file, work->inputs.items[i], &ignored))
      continue;
    has_it = memmem(file.bytes.data, file.bytes.length, SECTION, sizeof SECTION);
    file_close(&file);
  }
  return has_it;
}
