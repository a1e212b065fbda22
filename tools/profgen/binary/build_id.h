/* A hash that identifies a linked file, whatever it is called. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_BUILD_ID_H
#define AFDO_TOOLS_PROFGEN_BINARY_BUILD_ID_H

#include "support/arena.h"
#include "support/str.h"

/* perf keeps 20 bytes of an id, padded with zeros, so that is what is compared. All zeros is none.
 */
enum { BUILD_ID_BYTES = 20 };

typedef struct BuildId {
  uint8_t bytes[BUILD_ID_BYTES];
} BuildId;

BuildId build_id_from_bytes(const void *bytes, size_t length);

/* Returns none for anything but hexadecimal digits, after an optional 0x. */
BuildId build_id_from_hex(Str text);

bool build_id_is_known(BuildId id);
bool build_id_equal(BuildId a, BuildId b);

/* "PATH (build id …)", or just the path. */
const char *build_id_describe(Arena *arena, Str path, BuildId id);

#endif
