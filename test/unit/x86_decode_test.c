/* Our x86-64 decoder, against Zydis and on instructions that Zydis does not know. */
#include "support/vec.h"
#include "test/unit/unit.h"
#include "tools/x86/decode.h"

#include <Zydis/Zydis.h>

static X86Flow flow_by_zydis(const ZydisDecodedInstruction *theirs) {
  switch (theirs->mnemonic) {
  case ZYDIS_MNEMONIC_IRET:
  case ZYDIS_MNEMONIC_IRETD:
  case ZYDIS_MNEMONIC_IRETQ:
    return X86_TRAP;
  case ZYDIS_MNEMONIC_XABORT: /* these go on, outside a transaction or the kernel */
  case ZYDIS_MNEMONIC_XEND:
  case ZYDIS_MNEMONIC_RSM:
    return X86_ONWARD;
  default:
    break;
  }
  switch (theirs->meta.category) {
  case ZYDIS_CATEGORY_COND_BR:
    return X86_CONDITIONAL;
  case ZYDIS_CATEGORY_UNCOND_BR:
    return X86_JUMP;
  case ZYDIS_CATEGORY_CALL:
    return X86_CALL;
  case ZYDIS_CATEGORY_RET:
    return X86_RETURN;
  case ZYDIS_CATEGORY_SYSCALL:
  case ZYDIS_CATEGORY_SYSRET:
  case ZYDIS_CATEGORY_INTERRUPT:
    return X86_TRAP;
  default:
    return X86_ONWARD;
  }
}

/* Random bytes, which often start as the rarer schemes and maps do. */
static void make_bytes(uint8_t *bytes) {
  static const uint8_t STARTS[] = {0x0f, 0x0f, 0x0f, 0x38, 0x3a, 0x48, 0x41, 0x62,
                                   0x66, 0x67, 0x8f, 0xc4, 0xc5, 0xf2, 0xf3, 0x64};
  for (unsigned i = 0, chosen = random_below(4); i < X86_LONGEST; i++)
    bytes[i] = i < chosen ? STARTS[random_below(sizeof STARTS)] : (uint8_t)random_below(256);
}

static bool is_of_knights_corner(const ZydisDecodedInstruction *theirs) {
  ZydisISAExt extension = theirs->meta.isa_ext;
  return extension == ZYDIS_ISA_EXT_KNC || extension == ZYDIS_ISA_EXT_KNCE ||
         extension == ZYDIS_ISA_EXT_KNCV;
}

TEST(all_that_zydis_decodes_is_decoded_alike) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  unsigned compared[SCHEME_XOP + 1] = {0};
  for (unsigned round = 0; round < 4000000; round++) {
    uint8_t bytes[X86_LONGEST];
    make_bytes(bytes);
    ZydisDecodedInstruction theirs;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, sizeof bytes, &theirs)) ||
        is_of_knights_corner(&theirs))
      continue;
    X86Instruction ours = x86_decode(bytes, sizeof bytes);
    if (ours.length != theirs.length || ours.flow != flow_by_zydis(&theirs))
      print_error("%s, from %02x %02x %02x %02x %02x\n", ZydisMnemonicGetString(theirs.mnemonic),
                  bytes[0], bytes[1], bytes[2], bytes[3], bytes[4]);
    assert_int_equal(ours.length, theirs.length);
    assert_int_equal(ours.flow, flow_by_zydis(&theirs));
    assert_int_equal(ours.modrm_at,
                     theirs.attributes & ZYDIS_ATTRIB_HAS_MODRM ? theirs.raw.modrm.offset : 0);
    assert_int_equal(ours.is_relative, theirs.raw.imm[0].is_relative);
    if (ours.is_relative)
      assert_int_equal(x86_immediate(&ours, bytes), theirs.raw.imm[0].value.s);
    assert_int_equal(x86_decode(bytes, theirs.length - 1U).flow, X86_INVALID);
    compared[ours.scheme]++;
  }
  assert_true(compared[SCHEME_VEX] && compared[SCHEME_EVEX] && compared[SCHEME_XOP]);
}

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

/* As llvm-mc encodes them. */
TEST(newer_extensions_have_their_lengths) {
  const struct {
    const uint8_t *bytes;
    size_t length;
    X86Flow flow;
  } cases[] = {
      {BYTES("\xd5\x58\x01\xc8"), X86_ONWARD},                 /* add r16, r17 */
      {BYTES("\xd5\x18\xb8\1\2\3\4\5\6\7\10"), X86_ONWARD},    /* movabs r16 */
      {BYTES("\xd5\x10\xff\xd0"), X86_CALL},                   /* call r16 */
      {BYTES("\xd5\x00\xa1\1\2\3\4\5\6\7\10"), X86_JUMP},      /* jmpabs */
      {BYTES("\x62\xf4\xec\x18\x01\xc8"), X86_ONWARD},         /* add rdx, rax, rcx */
      {BYTES("\x62\xf4\xec\x18\x81\xc0\1\2\3\4"), X86_ONWARD}, /* add rdx, rax, imm32 */
      {BYTES("\x62\xf4\x6d\x18\x81\xc0\1\2"), X86_ONWARD},     /* add dx, ax, imm16 */
      {BYTES("\x62\xf4\x84\x04\xf7\xc0\1\2\3\4"), X86_ONWARD}, /* cteste rax, imm32 */
      {BYTES("\x62\xf4\xec\x18\x24\xc8\1"), X86_ONWARD},       /* shld rdx, rax, rcx, 1 */
      {BYTES("\xc4\xe2\x73\x50\x05\1\2\3\4"), X86_ONWARD},     /* vpdpbssd, by the pc */
      {BYTES("\xc4\xe2\x7f\xcc\xc1"), X86_ONWARD},             /* vsha512msg1 */
      {BYTES("\x62\xf3\xf5\x48\x52\xc2\1"), X86_ONWARD},       /* vminmaxpd */
      {BYTES("\xc4\xe7\x7b\xf8\xc0\1\2\3\4"), X86_ONWARD},     /* urdmsr */
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    X86Instruction found = x86_decode(cases[i].bytes, cases[i].length);
    assert_int_equal(found.length, cases[i].length);
    assert_int_equal(found.flow, cases[i].flow);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(all_that_zydis_decodes_is_decoded_alike),
      cmocka_unit_test(newer_extensions_have_their_lengths),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
