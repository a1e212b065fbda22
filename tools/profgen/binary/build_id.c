#include "tools/profgen/binary/build_id.h"

#include <stdio.h>
#include <string.h>

BuildId build_id_from_bytes(const void *bytes, size_t length) {
  BuildId id = {0};
  if (length)
    memcpy(id.bytes, bytes, length < BUILD_ID_BYTES ? length : BUILD_ID_BYTES);
  return id;
}

BuildId build_id_from_hex(Str text) {
  BuildId id = {0};
  str_take_prefix(&text, "0x");
  for (size_t i = 0; i < BUILD_ID_BYTES && 2 * i + 1 < text.length; i++) {
    uint64_t byte;
    if (!str_to_hex((Str){text.data + 2 * i, 2}, &byte))
      return (BuildId){0};
    id.bytes[i] = (uint8_t)byte;
  }
  return id;
}

bool build_id_equal(BuildId a, BuildId b) {
  return memcmp(a.bytes, b.bytes, BUILD_ID_BYTES) == 0;
}

bool build_id_is_known(BuildId id) {
  return !build_id_equal(id, (BuildId){0});
}

const char *build_id_describe(Arena *arena, Str path, BuildId id) {
  size_t length = BUILD_ID_BYTES;
  while (length && memcmp(id.bytes + length - 4, "\0\0\0", 4) == 0)
    length -= 4;
  char hex[2 * BUILD_ID_BYTES + 1];
  for (size_t i = 0; i < length; i++)
    snprintf(hex + 2 * i, 3, "%02x", id.bytes[i]);
  return length ? arena_printf(arena, "%.*s (build id %s)", STR_ARG(path), hex)
                : arena_string(arena, path.data, path.length);
}
