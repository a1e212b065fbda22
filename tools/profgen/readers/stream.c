#include "tools/profgen/readers/stream.h"

#include "support/count.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 256 * 1024, REPORT_BYTES = 32 << 20, MAX_LINE_BYTES = 16 << 20 };

bool stream_open(Stream *stream, const char *path, Error *error) {
  bool is_input = strcmp(path, "-") == 0;
  *stream = (Stream){.name = is_input ? "standard input" : path,
                     .next_report = isatty(STDERR_FILENO) ? REPORT_BYTES : 0};
  stream->window.arena = &stream->arena;
  stream->descriptor = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  struct stat status;
  if (stream->descriptor < 0 || fstat(stream->descriptor, &status) != 0)
    return fail_errno(error, stream->name, "open");
  stream->seekable = S_ISREG(status.st_mode);
  stream->size = (uint64_t)status.st_size;
  return true;
}

void stream_close(Stream *stream) {
  if (stream->next_report > REPORT_BYTES)
    fputs("\r\033[K", stderr);
  if (stream->descriptor >= 0)
    close(stream->descriptor);
  arena_free(&stream->arena);
}

static void show_progress(Stream *stream) {
  if (!stream->next_report || stream->position < stream->next_report)
    return;
  stream->next_report = stream->position + REPORT_BYTES;
  fprintf(stderr, "\r\033[Kafdo: read %" PRIu64 " MB", stream->position >> 20);
  if (stream->seekable)
    fprintf(stderr, " of %" PRIu64, stream->size >> 20);
}

static bool read_more(Stream *stream) {
  Buffer *window = &stream->window;
  if (stream->used)
    memmove(window->data, window->data + stream->used, window->length - stream->used);
  window->length -= stream->used;
  stream->used = 0;
  show_progress(stream);
  for (;;) {
    ssize_t got = read(stream->descriptor, buffer_room(window, READ_BYTES), READ_BYTES);
    if (got < 0 && errno == EINTR)
      continue;
    if (got < 0)
      stream->read_error = errno;
    window->length += got > 0 ? (size_t)got : 0;
    return got > 0;
  }
}

static Str unread(const Stream *stream) {
  Str all = buffer_contents(&stream->window);
  return (Str){all.data + stream->used, all.length - stream->used};
}

Str stream_peek(Stream *stream, size_t length) {
  while (unread(stream).length < length && read_more(stream))
    continue;
  return (Str){unread(stream).data, count_min(unread(stream).length, length)};
}

Str stream_take(Stream *stream, size_t length) {
  Str bytes = stream_peek(stream, length);
  stream->used += bytes.length;
  stream->position += bytes.length;
  return bytes;
}

bool stream_skip(Stream *stream, uint64_t length) {
  for (size_t taken = 1; length && taken; length -= taken)
    taken = stream_take(stream, count_min(length, READ_BYTES)).length;
  return !length;
}

bool stream_take_line(Stream *stream, Str *line, bool *whole) {
  if (!stream->line) {
    Str start = stream_peek(stream, READ_BYTES);
    stream->line_end = !str_contains(start, "\n") && str_contains(start, "\r") ? '\r' : '\n';
  }
  const char *end;
  while (!(end = memchr(unread(stream).data, stream->line_end, unread(stream).length)) &&
         unread(stream).length < MAX_LINE_BYTES && read_more(stream))
    continue;
  *whole = end != NULL;
  *line =
      stream_take(stream, end ? (size_t)(end - unread(stream).data) + 1 : unread(stream).length);
  if (!line->length)
    return false;
  line->length -= *whole;
  line->length -= line->length && line->data[line->length - 1] == '\r';
  if (!stream->line++)
    str_take_prefix(line, "\xef\xbb\xbf");
  return true;
}

bool stream_make_seekable(Stream *stream, Error *error) {
  if (stream->seekable)
    return true;
  char *path = file_temporary_pattern(&stream->arena);
  int copy = mkostemp(path, O_CLOEXEC);
  if (copy < 0)
    return fail_errno(error, path, "create");
  unlink(path);
  bool copied = true;
  for (Str bytes; copied && (bytes = stream_take(stream, READ_BYTES)).length;)
    copied = file_write_descriptor(copy, path, bytes, error);
  close(stream->descriptor);
  stream->descriptor = copy;
  stream->seekable = true;
  stream->size = stream->position;
  stream_seek(stream, 0);
  return copied;
}

void stream_seek(Stream *stream, uint64_t position) {
  stream->position = count_min(position, stream->size);
  stream->window.length = stream->used = 0;
  if (lseek(stream->descriptor, (off_t)stream->position, SEEK_SET) < 0)
    stream->read_error = errno;
}
