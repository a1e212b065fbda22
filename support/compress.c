#include "support/compress.h"

#define ZLIB_CONST
#include <zlib.h>

enum { STEP = 1 << 16, GZIP = 16 + MAX_WBITS, ZLIB_OR_GZIP = 32 + MAX_WBITS };
enum { DEFAULT_MEMORY_LEVEL = 8 };

struct Inflater {
  z_stream stream;
  Str bytes;
  size_t used;
  bool is_done;
};

void compress_bytes(Str bytes, Buffer *out) {
  uLongf length = compressBound(bytes.length);
  Bytef *room = (Bytef *)buffer_room(out, length);
  if (compress(room, &length, (const Bytef *)bytes.data, bytes.length) != Z_OK)
    out_of_memory();
  out->length += length;
}

static void *take_memory(void *arena, uInt count, uInt size) {
  return arena_alloc(arena, count, size);
}

static void leave_memory(void *arena, void *memory) {
  (void)arena, (void)memory;
}

void compress_gzip(Str bytes, Buffer *out) {
  Arena scratch = {0};
  z_stream stream = {.zalloc = take_memory, .zfree = leave_memory, .opaque = &scratch};
  int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP, DEFAULT_MEMORY_LEVEL,
                            Z_DEFAULT_STRATEGY);
  stream.next_in = (const Bytef *)bytes.data;
  while (status == Z_OK) {
    size_t left = bytes.length - stream.total_in;
    stream.avail_in = left < STEP ? (uInt)left : STEP;
    stream.next_out = (Bytef *)buffer_room(out, STEP);
    stream.avail_out = STEP;
    status = deflate(&stream, left <= STEP ? Z_FINISH : Z_NO_FLUSH);
    out->length += STEP - stream.avail_out;
  }
  if (status != Z_STREAM_END)
    out_of_memory();
  arena_free(&scratch);
}

Inflater *inflater_start(Arena *arena, Str bytes) {
  Inflater *inflater = NEW(arena, Inflater);
  inflater->stream = (z_stream){.zalloc = take_memory, .zfree = leave_memory, .opaque = arena};
  inflater->bytes = bytes;
  if (inflateInit2(&inflater->stream, ZLIB_OR_GZIP) != Z_OK)
    out_of_memory();
  return inflater;
}

bool inflater_step(Inflater *inflater, Buffer *out, Error *error) {
  z_stream *stream = &inflater->stream;
  size_t left = inflater->bytes.length - inflater->used;
  uInt offered = left < STEP ? (uInt)left : STEP;
  stream->next_in = (const Bytef *)inflater->bytes.data + inflater->used;
  stream->avail_in = offered;
  stream->next_out = (Bytef *)buffer_room(out, STEP);
  stream->avail_out = STEP;
  int status = inflate(stream, Z_NO_FLUSH);
  inflater->used += offered - stream->avail_in;
  out->length += STEP - stream->avail_out;

  if (status == Z_STREAM_END) {
    /* Tapes and archives pad a file with zeros, with which no stream starts. */
    while (inflater->used < inflater->bytes.length && !inflater->bytes.data[inflater->used])
      inflater->used++;
    inflater->is_done = inflater->used == inflater->bytes.length;
    inflateReset(stream);
  } else if (status != Z_OK) {
    return fail(error, "the compressed data is damaged after %zu bytes: %s", inflater->used,
                stream->msg ? stream->msg : "it ends early");
  }
  return true;
}

bool inflater_is_done(const Inflater *inflater) {
  return inflater->is_done;
}

bool decompress_bytes(Str bytes, size_t limit, Buffer *out, Error *error) {
  Arena scratch = {0};
  Inflater *inflater = inflater_start(&scratch, bytes);
  size_t start = out->length;
  bool sound = true;
  while (sound && !inflater->is_done)
    sound = inflater_step(inflater, out, error) &&
            (out->length - start <= limit ||
             fail(error, "the compressed data holds more than %zu bytes", limit));
  arena_free(&scratch);
  return sound;
}
