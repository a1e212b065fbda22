#include "tools/aarch64/decode.h"

static const struct {
  uint32_t mask, value;
  Aarch64Branch branch;
} BRANCHES[] = {
    {0xfc000000, 0x14000000, {AARCH64_JUMP, 0, 26}},        /* b */
    {0xfc000000, 0x94000000, {AARCH64_CALL, 0, 26}},        /* bl */
    {0xff00000e, 0x5400000e, {AARCH64_JUMP, 5, 19}},        /* b.al, and b.nv, which is the same */
    {0xff000000, 0x54000000, {AARCH64_CONDITIONAL, 5, 19}}, /* b.cond */
    {0x7e000000, 0x34000000, {AARCH64_CONDITIONAL, 5, 19}}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, {AARCH64_CONDITIONAL, 5, 14}}, /* tbz, tbnz */
    {0x7e000000, 0x74000000, {AARCH64_CONDITIONAL, 5, 9}},  /* cbeq and the other comparing ones */
    {0xfee00000, 0xd6000000, {AARCH64_JUMP, 0, 0}},         /* br, and its authenticated forms */
    {0xfee00000, 0xd6200000, {AARCH64_CALL, 0, 0}},         /* blr, likewise */
    {0xffe00000, 0xd6400000, {AARCH64_RETURN, 0, 0}},       /* ret, likewise */
    {0xffc0001f, 0x5500001f, {AARCH64_RETURN, 0, 0}},       /* retaasppc, retabsppc */
    {0xffe00000, 0xd6800000, {AARCH64_TRAP, 0, 0}},         /* eret */
    {0xff000000, 0xd4000000, {AARCH64_TRAP, 0, 0}},         /* svc, brk and their kin */
};

Aarch64Branch aarch64_decode(uint32_t word) {
  enum { GROUP_MASK = 0x1c000000, BRANCH_GROUP = 0x14000000 };
  for (unsigned i = 0;
       (word & GROUP_MASK) == BRANCH_GROUP && i < sizeof BRANCHES / sizeof *BRANCHES; i++)
    if ((word & BRANCHES[i].mask) == BRANCHES[i].value)
      return BRANCHES[i].branch;
  return (Aarch64Branch){AARCH64_ONWARD, 0, 0};
}
