#include "support/name.h"

#include <md5.h>
#include <xxhash.h>

Guid name_guid(Str name) {
  MD5_CTX md5;
  uint8_t digest[MD5_DIGEST_LENGTH];
  MD5Init(&md5);
  if (name.length)
    MD5Update(&md5, (const uint8_t *)name.data, name.length);
  MD5Final(digest, &md5);
  Guid guid = 0;
  for (int i = 7; i >= 0; i--)
    guid = guid << 8 | digest[i];
  return guid;
}

uint64_t name_hash(Str name) {
  return XXH3_64bits(name.data, name.length);
}

Str name_canonical(Str name) {
  Str rest, kind, number;
  while (str_split_last(name, '.', &rest, &number) && str_is_digits(number) &&
         str_split_last(rest, '.', &rest, &kind) && (str_is(kind, "llvm") || str_is(kind, "part")))
    name = rest;
  return name;
}

bool name_is_uniqued(Str name) {
  return str_contains(name, ".__uniq.");
}
