#include "tools/wrapper/clang_work.h"

#include "support/file.h"
#include "support/path.h"
#include "tools/wrapper/intercept/intercept.h"

#include <elf.h>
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

/* The section's name is enough: a false match only makes lld the linker. */
static bool names_bitcode(Str bytes) {
  static const char SECTION[] = ".llvm.lto";
  return memmem(bytes.data, bytes.length, SECTION, sizeof SECTION);
}

/* clang keeps the sections' names in section 1, with the symbols'. Linkers and GNU's tools give
 * them a table of their own, near the end. */
static bool is_rewritten_fat_object(Str bytes) {
  Elf64_Ehdr header;
  Elf64_Shdr names;
  if (bytes.length < sizeof header)
    return false;
  memcpy(&header, bytes.data, sizeof header);
  if (header.e_shstrndx == SHN_XINDEX) /* too far down for the header to say */
    return true;
  uint64_t place = header.e_shoff + header.e_shstrndx * sizeof names;
  if (header.e_type != ET_REL || header.e_shstrndx == 1 || place > bytes.length - sizeof names)
    return false;
  memcpy(&names, bytes.data + place, sizeof names);
  return names.sh_offset <= bytes.length && names.sh_size <= bytes.length - names.sh_offset &&
         names_bitcode((Str){bytes.data + names.sh_offset, names.sh_size});
}

/* An archive holds its members as they are. */
static bool holds_rewritten_fat_object(Str bytes) {
  const char *end = bytes.data + bytes.length;
  for (const char *at = bytes.data; (at = memmem(at, end - at, ELFMAG, SELFMAG)); at++)
    if (is_rewritten_fat_object((Str){at, end - at}))
      return true;
  return false;
}

static void read_inputs(ClangWork *work) {
  for (uint32_t i = 0; !work->rewritten_input && i < work->inputs.count; i++) {
    InputFile file;
    Error ignored; /* the linker will say */
    if (!file_open(&file, work->inputs.items[i], &ignored))
      continue;
    if (names_bitcode(file.bytes)) {
      work->has_fat_input = true;
      work->rewritten_input = holds_rewritten_fat_object(file.bytes) ? work->inputs.items[i] : NULL;
    }
    file_close(&file);
  }
}

static void read_link(Arena *arena, const Words *job, ClangWork *work) {
  work->links = true;
  work->is_static = words_have(job, "-static");
  work->is_foreign = !words_have(job, NATIVE_EMULATION);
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
  read_inputs(work);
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
