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

/* So that a recording may go on for ever. */
static void renew_arena(WindowFiles *files) {
  WindowFiles renewed = {files->pattern, files->recording, files->keep, {0}, {0}, NULL};
  for (uint32_t i = 0; i < files->written.count; i++)
    vec_push(&renewed.arena, &renewed.written,
             arena_printf(&renewed.arena, "%s", files->written.items[i]));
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
  return files->current = name.data;
}

void window_files_note_written(WindowFiles *files) {
  uint32_t count = files->written.count;
  if (!files->keep || (count && strcmp(files->written.items[count - 1], files->current) == 0))
    return;
  vec_push(&files->arena, &files->written, files->current);
  if (count == files->keep) {
    unlink(files->written.items[0]);
    vec_remove(&files->written, 0);
  }
}

void window_files_free(WindowFiles *files) {
  arena_free(&files->arena);
}
