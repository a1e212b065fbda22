#include "tools/toolchain/clang_jobs.h"

#include "support/buffer.h"

#include <string.h>

/* A job is a line of ` "word"`, with backslashes before quotes. A word may hold a line break. */
static Words take_job(Arena *arena, Str *text) {
  Words job = {0};
  while (str_take_prefix(text, " \"")) {
    Buffer word = {.arena = arena};
    while (text->length && !str_take_prefix(text, "\"")) {
      size_t taken = text->data[0] == '\\' && text->length > 1 ? 2 : 1;
      buffer_byte(&word, text->data[taken - 1]);
      *text = (Str){text->data + taken, text->length - taken};
    }
    buffer_byte(&word, '\0');
    vec_push(arena, &job, word.data);
  }
  return job;
}

bool clang_jobs_list(Arena *arena, const char *clang, char **arguments, ClangJobs *jobs,
                     Error *error) {
  *jobs = (ClangJobs){0};
  Words command = {0};
  vec_push(arena, &command, clang);
  vec_push(arena, &command, "-###");
  for (; *arguments; arguments++)
    vec_push(arena, &command, *arguments);
  Str text;
  int status;
  if (!process_capture(arena, &command, &text, &status, error))
    return false;
  const char *said = "";
  while (text.length) {
    Words job = take_job(arena, &text);
    Str line = str_take_until(&text, "\n");
    if (job.count) {
      vec_push(arena, &jobs->all, job);
    } else if (str_contains(line, "error: ") || str_contains(line, "warning: ")) {
      words_add(arena, &jobs->diagnostics, "%.*s", STR_ARG(line));
      said = arena_printf(arena, "%s\n%.*s", said, STR_ARG(line));
    }
  }
  return status == 0 || fail(error, "%s refuses the arguments%s", clang, said);
}

const char *clang_job_value(const Words *job, const char *flag) {
  size_t length = strlen(flag);
  for (uint32_t i = job->count; i--;) {
    if (flag[length - 1] == '=' && strncmp(job->items[i], flag, length) == 0)
      return job->items[i] + length;
    if (i + 1 < job->count && strcmp(job->items[i], flag) == 0)
      return job->items[i + 1];
  }
  return NULL;
}
