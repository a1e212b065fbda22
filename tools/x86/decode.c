#include "tools/x86/decode.h"

/* What follows each opcode of the two old maps, in rows of sixteen.
 *
 *   .  nothing               b  a byte            w  two bytes        z  two bytes or four
 *   m  a ModRM operand       B  that and a byte   Z  that and `z`     v  two, four or eight bytes
 *   t  as `m`, but its `test` has `b` or `z` too  a  an address       e  three bytes
 *   j  a distance of a byte  J  one of four       r  a ModRM byte that always names registers
 *   p  it is a prefix        -  it is invalid, or opens another map */
static const char ONE_BYTE[] = "mmmmbz--mmmmbz--"
                               "mmmmbz--mmmmbz--"
                               "mmmmbzp-mmmmbzp-"
                               "mmmmbzp-mmmmbzp-"
                               "pppppppppppppppp"
                               "................"
                               "---mppppzZbB...."
                               "jjjjjjjjjjjjjjjj"
                               "BZ-Bmmmmmmmmmmmm"
                               "..........-....."
                               "aaaa....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw.--BZe.w..b-."
                               "mmmm---.mmmmmmmm"
                               "jjjjbbbbJJ-j...."
                               "p.pp..tt......mm";

static const char TWO_BYTES[] = "mmmm-.....-.-m.B"
                                "mmmmmmmmmmmmmmmm"
                                "rrrr----mmmmmmmm"
                                "......-.--------"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "BBBBmmm.mm--mmmm"
                                "JJJJJJJJJJJJJJJJ"
                                "mmmmmmmmmmmmmmmm"
                                "...mBmmm...mBmmm"
                                "mmmmmmmmmmBmmmmm"
                                "mmBmBBBm........"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm"
                                "mmmmmmmmmmmmmmmm";

/* Only the newer schemes have this form: a ModRM operand and four bytes. */
enum { FORM_DOUBLE_WORD = 'D' };

typedef struct Decoder {
  const uint8_t *bytes;
  unsigned at, available;
  X86Instruction found;
} Decoder;

/* Past the end there are zeros, and the length then shows that the instruction is cut short. */
static uint8_t peek(const Decoder *decoder) {
  return decoder->at < decoder->available ? decoder->bytes[decoder->at] : 0;
}

static uint8_t next(Decoder *decoder) {
  uint8_t byte = peek(decoder);
  decoder->at++;
  return byte;
}

static uint8_t prefix_bit(uint8_t byte) {
  switch (byte) {
  case 0x64:
    return PREFIX_FS;
  case 0x65:
    return PREFIX_GS;
  case 0x66:
    return PREFIX_OPERAND_SIZE;
  case 0x67:
    return PREFIX_ADDRESS_SIZE;
  case 0xf2:
  case 0xf3:
    return PREFIX_REPEAT;
  default:
    return 0;
  }
}

static void read_prefixes(Decoder *decoder) {
  while (ONE_BYTE[peek(decoder)] == 'p') {
    uint8_t byte = next(decoder), bit = prefix_bit(byte);
    decoder->found.rex = byte >> 4 == 4 ? byte & 0xf : 0; /* which counts only if it comes last */
    if (bit & (PREFIX_FS | PREFIX_GS))
      decoder->found.prefixes &= (uint8_t)~(PREFIX_FS | PREFIX_GS);
    decoder->found.prefixes |= bit;
  }
}

/* APX moves the old arithmetic instructions here, with their immediates. */
static char promoted_form(uint8_t opcode) {
  char old = ONE_BYTE[opcode];
  if (opcode == 0x24 || opcode == 0x2c) /* shld and shrd */
    return 'B';
  return (char)(old == 'B' || old == 'Z' || old == 't' ? old : 'm');
}

static char vector_form(const X86Instruction *found) {
  switch (found->map) {
  case 1:
    if (found->opcode == 0x77 && found->scheme == SCHEME_VEX) /* vzeroupper */
      return '.';
    return TWO_BYTES[found->opcode] == 'B' ? 'B' : 'm';
  case 2:
  case 5:
  case 6:
  case 9:
    return 'm';
  case 3:
  case 8:
    return 'B';
  case 4:
    return promoted_form(found->opcode);
  case 7:
  case 10:
    return FORM_DOUBLE_WORD;
  default:
    return '-';
  }
}

/* VEX, XOP and EVEX store the bits of registers inverted. */
static char read_vector_opcode(Decoder *decoder, uint8_t escape) {
  X86Instruction *found = &decoder->found;
  bool is_short = escape == 0xc5;
  found->scheme = escape == 0x62 ? SCHEME_EVEX : escape == 0x8f ? SCHEME_XOP : SCHEME_VEX;
  uint8_t first = next(decoder), second = is_short ? first & 0x7f : next(decoder);
  found->map = is_short ? 1 : first & (found->scheme == SCHEME_EVEX ? 7 : 31);
  found->rex = (uint8_t)(((uint8_t)~first >> 5 & (is_short ? REX_R : 7)) | (second >> 7) * REX_W);
  found->extra_register = (uint8_t)~second >> 3 & 15;
  found->prefixes |= (second & 3) == 1 ? PREFIX_OPERAND_SIZE : 0;
  if (found->scheme == SCHEME_EVEX) {
    found->high_rex =
        (uint8_t)((first & 8 ? REX_B : 0) | (second & 4 ? 0 : REX_X) | (first & 16 ? 0 : REX_R));
    next(decoder);
  }
  found->opcode = next(decoder);
  if ((found->map >= 8) != (found->scheme == SCHEME_XOP))
    return '-';
  return vector_form(found);
}

static char read_rex2_opcode(Decoder *decoder) {
  X86Instruction *found = &decoder->found;
  uint8_t payload = next(decoder);
  found->scheme = SCHEME_REX2;
  found->map = payload >> 7;
  found->high_rex = payload >> 4 & 7;
  found->rex = payload & 15;
  found->opcode = next(decoder);
  return (found->map ? TWO_BYTES : ONE_BYTE)[found->opcode];
}

/* Returns the form of what follows the opcode. */
static char read_opcode(Decoder *decoder) {
  X86Instruction *found = &decoder->found;
  uint8_t byte = found->opcode = next(decoder);
  if (byte == 0xc4 || byte == 0xc5 || byte == 0x62 || (byte == 0x8f && peek(decoder) & 0x18))
    return read_vector_opcode(decoder, byte);
  if (byte == 0xd5)
    return read_rex2_opcode(decoder);
  if (byte != 0x0f)
    return ONE_BYTE[byte];
  byte = next(decoder);
  found->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
  found->opcode = found->map == 1 ? byte : next(decoder);
  return (char)(found->map == 1 ? TWO_BYTES[byte] : found->map == 2 ? 'm' : 'B');
}

static void read_operand(Decoder *decoder, bool names_registers) {
  X86Instruction *found = &decoder->found;
  found->modrm_at = (uint8_t)decoder->at;
  found->modrm = next(decoder) | (names_registers ? 0xc0 : 0);
  if (x86_has_sib(found))
    found->sib = next(decoder);
  unsigned mode = found->modrm >> 6, base = (x86_has_sib(found) ? found->sib : found->modrm) & 7;
  decoder->at += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
}

static uint8_t immediate_bytes(const X86Instruction *found, char form) {
  uint8_t word = found->prefixes & PREFIX_OPERAND_SIZE && !(found->rex & REX_W) ? 2 : 4;
  switch (form) {
  case 'b':
  case 'B':
  case 'j':
    return 1;
  case 'w':
    return 2;
  case 'e':
    return 3;
  case 'J':
  case FORM_DOUBLE_WORD:
    return 4;
  case 'z':
  case 'Z':
    return word;
  case 'v':
    return found->rex & REX_W ? 8 : word;
  case 'a':
    return found->prefixes & PREFIX_ADDRESS_SIZE ? 4 : 8;
  case 't':
    return x86_reg_field(found) > 1 ? 0 : found->opcode & 1 ? word : 1;
  default: /* AMD's extrq and insertq have two, and share their opcode with vmread */
    return found->opcode == 0x78 && found->map == 1 && found->scheme == SCHEME_LEGACY &&
                   found->prefixes & (PREFIX_OPERAND_SIZE | PREFIX_REPEAT)
               ? 2
               : 0;
  }
}

static X86Flow one_byte_flow(X86Instruction *found) {
  static const uint8_t GROUP_FF[] = {X86_ONWARD, X86_ONWARD, X86_CALL,   X86_CALL,
                                     X86_JUMP,   X86_JUMP,   X86_ONWARD, X86_INVALID};
  switch (found->opcode) {
  case 0xa1: /* jmpabs */
    return found->scheme == SCHEME_REX2 ? X86_JUMP : X86_ONWARD;
  case 0xc2:
  case 0xc3:
  case 0xca:
  case 0xcb:
    return X86_RETURN;
  case 0xc7: /* xbegin */
    found->is_relative = found->modrm == 0xf8;
    return found->is_relative ? X86_CONDITIONAL : X86_ONWARD;
  case 0xcc:
  case 0xcd:
  case 0xcf:
  case 0xf1:
    return X86_TRAP;
  case 0xe8:
    return X86_CALL;
  case 0xe9:
  case 0xeb:
    return X86_JUMP;
  case 0xff:
    return (X86Flow)GROUP_FF[x86_reg_field(found)];
  default:
    return found->is_relative ? X86_CONDITIONAL : X86_ONWARD;
  }
}

static X86Flow flow_of(X86Instruction *found) {
  if (found->scheme > SCHEME_REX2 || found->map > 1)
    return X86_ONWARD;
  if (found->map == 0)
    return one_byte_flow(found);
  uint8_t opcode = found->opcode;
  if (opcode == 0x05 || opcode == 0x07 || opcode == 0x34 || opcode == 0x35)
    return X86_TRAP;
  return found->is_relative ? X86_CONDITIONAL : X86_ONWARD;
}

X86Instruction x86_decode(const uint8_t *bytes, size_t available) {
  Decoder decoder = {bytes, 0, available < X86_LONGEST ? (unsigned)available : X86_LONGEST, {0}};
  X86Instruction *found = &decoder.found;
  read_prefixes(&decoder);
  char form = read_opcode(&decoder);
  if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'r' ||
      form == FORM_DOUBLE_WORD)
    read_operand(&decoder, form == 'r');
  found->immediate_bytes = immediate_bytes(found, form);
  found->is_relative = form == 'j' || form == 'J';
  found->length = (uint8_t)(decoder.at + found->immediate_bytes);
  found->flow = flow_of(found);
  if (form == '-' || form == 'p' || found->flow == X86_INVALID || found->length > decoder.available)
    return (X86Instruction){.flow = X86_INVALID, .length = 1};
  return *found;
}

int64_t x86_signed(const uint8_t *bytes, unsigned count) {
  uint64_t value = count && bytes[count - 1] & 0x80 ? UINT64_MAX : 0;
  while (count)
    value = value << 8 | bytes[--count];
  return (int64_t)value;
}
