#include "tools/afdo/produce/inputs.h"

#include "support/file.h"
#include "support/text.h"
#include "tools/afdo/output/console.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool inputs_parse(const char *argument, Origin *input, Error *error) {
  Str rest = str_from(argument), weight = str_take_until(&rest, ",");
  *input = (Origin){argument, 1};
  if (!rest.length || !str_is_digits(weight) || access(argument, F_OK) == 0)
    return true;
  input->path = rest.data;
  if (access(input->path, F_OK) != 0) /* as in "3, a.afdo" */
    input->path += strspn(input->path, " \t");
  return (str_to_number(weight, UINT64_MAX, &input->weight) && input->weight) ||
         fail(error, "the weight in '%s' must be from 1 to 2^64 - 1", argument);
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_passed_over(const FTSENT *found, const struct stat *output) {
  return found->fts_level > 0 &&
         (found->fts_name[0] == '.' || fnmatch(FILE_TEMPORARY_NAMES, found->fts_name, 0) == 0 ||
          (found->fts_info == FTS_F && found->fts_statp->st_dev == output->st_dev &&
           found->fts_statp->st_ino == output->st_ino));
}

static bool walk(Inputs *inputs, FTS *tree, Origin folder, Error *error) {
  struct stat output = {0};
  stat(inputs->output, &output);
  for (FTSENT *found; (errno = 0, found = fts_read(tree));) {
    if (is_passed_over(found, &output)) {
      fts_set(tree, found, FTS_SKIP);
    } else if (found->fts_info == FTS_F || found->fts_info == FTS_SLNONE) {
      vec_push(inputs->arena, &inputs->files,
               (Origin){arena_printf(inputs->arena, "%s", found->fts_path), folder.weight});
    } else if (found->fts_info == FTS_DNR || found->fts_info == FTS_ERR ||
               found->fts_info == FTS_NS) {
      errno = found->fts_errno;
      return fail_errno(error, found->fts_path, "read");
    }
  }
  return !errno || fail_errno(error, folder.path, "read");
}

bool inputs_add(Inputs *inputs, Origin input, Error *error) {
  struct stat status;
  input.path = console_input_path(input.path);
  if (stat(input.path, &status) != 0 || !S_ISDIR(status.st_mode)) {
    vec_push(inputs->arena, &inputs->files, input);
    return true;
  }
  FTS *tree = fts_open((char *[]){(char *)input.path, NULL}, FTS_LOGICAL, compare_names);
  if (!tree)
    return fail_errno(error, input.path, "read");
  uint32_t before = inputs->files.count;
  bool walked = walk(inputs, tree, input, error);
  fts_close(tree);
  return walked && (inputs->files.count > before ||
                    fail(error, "%s: the folder holds no profiles", input.path));
}

static bool add_line(Inputs *inputs, Str line, Error *error) {
  line = str_trim(line);
  if (!line.length || line.data[0] == '#')
    return true;
  if (memchr(line.data, '\0', line.length))
    return fail(error, "the line holds binary data; this is not a list of files");
  Origin input;
  return inputs_parse(str_copy(inputs->arena, line).data, &input, error) &&
         inputs_add(inputs, input, error);
}

bool inputs_add_list(Inputs *inputs, const char *path, Error *error) {
  InputFile file;
  if (!file_open(&file, console_input_path(path), error))
    return false;
  uint32_t before = inputs->files.count;
  Str text = text_as_utf8(inputs->arena, file.bytes);
  bool added = true;
  for (size_t line = 1; added && text.length; line++)
    added =
        add_line(inputs, text_take_line(&text), error) || fail_within(error, "%s:%zu", path, line);
  file_close(&file);
  return added &&
         (inputs->files.count > before || fail(error, "%s: the list names no profiles", path));
}
