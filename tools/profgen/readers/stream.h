/* A recording, read front to back from a file or a pipe, of which only a window is in memory. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_STREAM_H
#define AFDO_TOOLS_PROFGEN_READERS_STREAM_H

#include "support/buffer.h"
#include "support/error.h"

typedef struct Stream {
  const char *name; /* for messages */
  int descriptor;
  bool seekable;
  uint64_t size;     /* if it is seekable */
  uint64_t position; /* of the next byte */
  size_t line;       /* of the last line taken */
  char line_end;
  int read_error; /* an errno; reading stops there, as at the end */
  Arena arena;
  Buffer window;
  size_t used;          /* of the window */
  uint64_t next_report; /* the position at which to show progress, or 0 */
} Stream;

/* What was wrong with a recording that could still be used. */
typedef struct Damage {
  bool is_cut, lacks_build_ids;
  uint64_t cut_at; /* a byte, or for text a line */
  uint64_t bad_records;
  uint64_t lost_samples; /* that perf could not write down */
  bool has_stack_copies; /* in place of call stacks, for `perf script` to unwind */
} Damage;

/* "-" is standard input. Progress is shown if standard error is a terminal. The caller closes the
 * stream, after a failure too. */
bool stream_open(Stream *stream, const char *path, Error *error);
void stream_close(Stream *stream);

/* These return fewer bytes only at the end. The bytes last until the next call. */
Str stream_peek(Stream *stream, size_t length);
Str stream_take(Stream *stream, size_t length);

/* Returns false if the stream ends first. */
bool stream_skip(Stream *stream, uint64_t length);

/* Returns false at the end. The line is without its line ending; `whole` says if it had one. */
bool stream_take_line(Stream *stream, Str *line, bool *whole);

/* Copies a pipe's contents to a temporary file. Nothing may have been taken yet. */
bool stream_make_seekable(Stream *stream, Error *error);
void stream_seek(Stream *stream, uint64_t position);

#endif
