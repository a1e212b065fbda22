/* zlib and gzip streams. */
#ifndef AFDO_SUPPORT_COMPRESS_H
#define AFDO_SUPPORT_COMPRESS_H

#include "support/buffer.h"
#include "support/error.h"

/* Appends `bytes` to `out` as a zlib stream. */
void compress_bytes(Str bytes, Buffer *out);

/* The same as a gzip file, which has no name and no time. */
void compress_gzip(Str bytes, Buffer *out);

/* Appends the contents of zlib or gzip streams, one or several in a row, to `out`. Fails if they
 * are damaged or hold more than `limit` bytes. */
bool decompress_bytes(Str bytes, size_t limit, Buffer *out, Error *error);

/* The same, a step at a time. It lives in the arena, and needs no end. */
typedef struct Inflater Inflater;
Inflater *inflater_start(Arena *arena, Str bytes);
bool inflater_step(Inflater *inflater, Buffer *out, Error *error);
bool inflater_is_done(const Inflater *inflater);

#endif
