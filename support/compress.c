#include "support/compress.h"

#define ZLIB_CONST
#include <zlib.h>

enum { STEP = 1 << 16, ZLIB_OR_GZIP = 32 + MAX_WBITS };

void compress_bytes(Str bytes, Buffer *out) {
  uLongf length = compressBound(bytes.length);
  Bytef *room = (Bytef *)buffer_room(out, length);
  if (compress(room, &length, (const Bytef *)bytes.data, bytes.length) != Z_OK)
    out_of_memory();
  out->length += length;
}

static bool inflate_all(z_stream *stream, Str bytes, size_t limit, Buffer *out, Error *error) {
  size_t start = out->length;
  for (size_t done = 0;;) {
    uInt offered = bytes.length - done < STEP ? (uInt)(bytes.length - done) : STEP;
    stream->next_in = (const Bytef *)bytes.data + done;
    stream->avail_in = offered;
    stream->next_out = (Bytef *)buffer_room(out, STEP);
    stream->avail_out = STEP;
    int status = inflate(stream, Z_NO_FLUSH);
    done += offered - stream->avail_in;
    out->length += STEP - stream->avail_out;

    if (out->length - start > limit)
      return fail(error, "the compressed data holds more than %zu bytes", limit);
    if (status == Z_STREAM_END && done == bytes.length)
      return true;
    if (status == Z_STREAM_END)
      inflateReset(stream);
    else if (status == Z_MEM_ERROR)
      out_of_memory();
    else if (status != Z_OK)
      return fail(error, "the compressed data is damaged after %zu bytes: %s", done,
                  stream->msg ? stream->msg : "it ends early");
  }
}

bool decompress_bytes(Str bytes, size_t limit, Buffer *out, Error *error) {
  z_stream stream = {0};
  if (inflateInit2(&stream, ZLIB_OR_GZIP) != Z_OK)
    out_of_memory();
  bool inflated = inflate_all(&stream, bytes, limit, out, error);
  inflateEnd(&stream);
  return inflated;
}
