#include "tools/afdo/produce/window_files.h"

#include "support/buffer.h"
#include "support/clock.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Each window needs a name of its own. */
static const char *with_time(Arena *arena, const char *pattern) {
  const char *slash = strrchr(pattern, '/'), *name = slash ? slash + 1 : pattern;
  const char *dot = strrchr(name, '.'), *end = dot && dot > name ? dot : strchr(name, '\0');
  return strstr(pattern, "%t")
             ? pattern
             : arena_printf(arena, "%.*s-%%t%s", (int)(end - pattern), pattern, end);
}

/* NULL if the letter stands for nothing. */
static const char *meaning_of(Arena *arena, char letter, const Recording *recording) {
  struct utsname system;
  char text[32];
  time_t now = (time_t)(clock_ns(CLOCK_REALTIME) / 1000000000);
  switch (letter) {
  case 'h':
    uname(&system);
    return arena_printf(arena, "%s", system.nodename);
  case 'p':
    return arena_printf(arena, "%d", recording->pid ? recording->pid : getpid());
  case 't':
    strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    return arena_printf(arena, "%s", text);
  case '%':
    return "%";
  default:
    return NULL;
  }
}

static WrittenFiles copy_names(Arena *arena, WrittenFiles names) {
  return (WrittenFiles){names.output ? arena_printf(arena, "%s", names.output) : NULL,
                        names.kept_samples ? arena_printf(arena, "%s", names.kept_samples) : NULL};
}

/* So that a recording may go on for ever. */
static void renew_arena(WindowFiles *files) {
  WindowFiles renewed = {files->pattern, files->recording, files->keep, {0}, {0}};
  for (uint32_t i = 0; i < files->written.count; i++)
    vec_push(&renewed.arena, &renewed.written, copy_names(&renewed.arena, files->written.items[i]));
  arena_free(&files->arena);
  *files = renewed;
}

const char *window_files_name(WindowFiles *files) {
  const Recording *recording = files->recording;
  if (!recording->pid && !recording->duration_ns)
    return files->pattern;
  renew_arena(files);
  Buffer name = {.arena = &files->arena};
  for (const char *at = recording->every_ns ? with_time(name.arena, files->pattern)
                                            : files->pattern;
       *at; at++) {
    const char *meaning = *at == '%' ? meaning_of(name.arena, at[1], recording) : NULL;
    if (meaning)
      buffer_text(&name, meaning);
    else
      buffer_byte(&name, *at);
    at += meaning != NULL;
  }
  buffer_byte(&name, '\0');
  return name.data;
}

static bool is_same_name(const char *a, const char *b) {
  return a && b && strcmp(a, b) == 0;
}

/* Two windows may have started in one second, and so share a name. */
static void remove_unless_rewritten(const WindowFiles *files, const char *name) {
  for (uint32_t i = 0; i < files->written.count; i++)
    if (is_same_name(name, files->written.items[i].output) ||
        is_same_name(name, files->written.items[i].kept_samples))
      return;
  if (name)
    unlink(name);
}

void window_files_note_written(WindowFiles *files, WrittenFiles written) {
  if (!files->keep || (!written.output && !written.kept_samples))
    return;
  vec_push(&files->arena, &files->written, copy_names(&files->arena, written));
  if (files->written.count <= files->keep)
    return;
  WrittenFiles oldest = files->written.items[0];
  vec_remove(&files->written, 0);
  remove_unless_rewritten(files, oldest.output);
  remove_unless_rewritten(files, oldest.kept_samples);
}

void window_files_free(WindowFiles *files) {
  arena_free(&files->arena);
}
