/* A file opens with an identification block, whose first record is a text such as "LLVM22.1.8". */
#include "tools/toolchain/bitcode.h"

enum { BLOCK_CONTENTS_BIT = 96, ID_WIDTH = 5 };
enum { DEFINE_ABBREVIATION = 2, UNABBREVIATED = 3 };
enum { ENCODING_FIXED = 1, ENCODING_VARIABLE = 2 };

/* Past the end, all bits are zero. */
typedef struct Bits {
  Str bytes;
  size_t position;
} Bits;

static unsigned take_fixed(Bits *bits, unsigned width) {
  unsigned value = 0;
  for (unsigned i = 0; i < width; i++, bits->position++)
    if (bits->position / 8 < bits->bytes.length)
      value |= ((unsigned char)bits->bytes.data[bits->position / 8] >> bits->position % 8 & 1U)
               << i;
  return value;
}

/* All numbers here are small, so two pieces are enough. */
static unsigned take_variable(Bits *bits, unsigned width) {
  unsigned more = 1U << (width - 1), value = take_fixed(bits, width);
  return value & more ? (value ^ more) | take_fixed(bits, width) << (width - 1) : value;
}

static void skip_abbreviation(Bits *bits) {
  for (unsigned left = take_variable(bits, 5); left; left--) {
    bool is_literal = take_fixed(bits, 1);
    unsigned encoding = is_literal ? 0 : take_fixed(bits, 3);
    if (is_literal || encoding == ENCODING_FIXED || encoding == ENCODING_VARIABLE)
      take_variable(bits, is_literal ? 8 : 5);
  }
}

unsigned bitcode_llvm_major(Str bytes) {
  static const char SIX_BITS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
  if (!str_starts_with(bytes, "BC\xc0\xde\x35\x14"))
    return 0;
  Bits bits = {bytes, BLOCK_CONTENTS_BIT};
  unsigned id;
  while ((id = take_fixed(&bits, ID_WIDTH)) == DEFINE_ABBREVIATION)
    skip_abbreviation(&bits);
  if (id == UNABBREVIATED)
    take_variable(&bits, 6); /* the record's code */
  take_variable(&bits, 6);   /* its length */
  char start[sizeof "LLVM123."];
  for (size_t i = 0; i < sizeof start; i++)
    start[i] =
        (char)(id == UNABBREVIATED ? (int)take_variable(&bits, 6) : SIX_BITS[take_fixed(&bits, 6)]);
  Str text = {start, sizeof start};
  uint64_t major;
  bool found =
      str_take_prefix(&text, "LLVM") && str_to_number(str_take_until(&text, "."), 999, &major);
  return found ? (unsigned)major : 0;
}
