/* The AArch64 port's copies, read rather than run. They are held to LLVM's disassembler, and to the
 * rules of real processors that an emulator does not enforce. */
#include "test/unit/unit.h"
#include "tools/sampler/arch/aarch64/writer.h"

#include <fnmatch.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

/* --- In place of the core, and of the processor --- */

enum { STUBS_AT = 1 << 17, CODE_BYTES = 2 * STUBS_AT, SWITCH_BYTES = 64, PROGRAM_WORDS = 1024 };

static const uint32_t NOP = 0xd503201f;

static CodeCache *cache;
static uint8_t fetched[CODE_BYTES]; /* the cache's code, as an instruction cache may have it */
static uint32_t program[PROGRAM_WORDS];

/* The copies only jump to these, which are then the cache's first instruction. */
const uint8_t switch_enter[1];
extern const uint8_t switch_look_up[1] __attribute__((alias("switch_enter")));
extern const uint8_t switch_other_stack[1] __attribute__((alias("switch_enter")));

void processor_sync_code(const void *start, const void *end) {
  const uint8_t *first = start;
  memcpy(fetched + (first - cache->code), first, (size_t)((const uint8_t *)end - first));
}

bool sequences_is_descriptor(const CodeSource *source, uint64_t address) {
  (void)source, (void)address;
  return false;
}

bool sizes_are_noted_at(uint64_t pc) {
  (void)pc;
  return false;
}

static int make_cache(void **state) {
  static Exit exits[STUBS_AT / AARCH64_BYTES];
  static Origin origins[STUBS_AT / AARCH64_BYTES];
  static ListedBlock blocks[PROGRAM_WORDS + 1];
  (void)state;
  cache = aligned_alloc(_Alignof(CodeCache), sizeof *cache + CODE_BYTES);
  memset(cache, 0, sizeof *cache + CODE_BYTES);
  cache->exits = exits;
  cache->origins = origins;
  cache->blocks = blocks;
  return 0;
}

static void empty_cache(void) {
  if (cache->block_count)
    memset(cache->block_lists, 0, sizeof cache->block_lists);
  cache->code_used = SWITCH_BYTES;
  cache->stubs_used = STUBS_AT;
  cache->exit_count = cache->newest_exits = cache->origin_count = cache->block_count = 0;
}

/* Of a program with so many words. */
static void translate(uint64_t pc, unsigned length) {
  arch_translate(cache, &(CodeSource){.code = {(uint64_t)program, (uint64_t)(program + length)}},
                 pc);
}

/* --- Each instruction, by what LLVM calls it --- */

static LLVMDisasmContextRef disassembler;

/* An instruction's text has a space after its name, and a comma after each operand. */
typedef struct Text {
  char chars[128];
} Text;

/* LLVM takes unallocated system instructions for moves of registers that start with S0. */
static bool disassemble(uint32_t word, Text *text) {
  char raw[sizeof *text - 2];
  if (!LLVMDisasmInstruction(disassembler, (uint8_t *)&word, sizeof word, 0, raw, sizeof raw))
    return false;
  char *end = stpcpy(text->chars, raw + 1), *tab = strchr(text->chars, '\t');
  *(tab ? tab : end++) = ' ';
  stpcpy(end, ",");
  return !strstr(raw, "S0_");
}

static bool matches(const Text *text, const char *const *patterns) {
  for (; *patterns; patterns++)
    if (**patterns == *text->chars && fnmatch(*patterns, text->chars, 0) == 0)
      return true;
  return false;
}

#define MATCHES(text, ...) matches(text, (const char *const[]){__VA_ARGS__, NULL})

static Aarch64Flow flow_of(const Text *text) {
  if (MATCHES(text, "b *", "b.al *", "b.nv *", "bc.al *", "bc.nv *", "br *", "bra*"))
    return AARCH64_JUMP;
  if (MATCHES(text, "b.*", "bc.*", "cb*", "tbz *", "tbnz *"))
    return AARCH64_CONDITIONAL;
  if (MATCHES(text, "bl *", "blr*"))
    return AARCH64_CALL;
  if (MATCHES(text, "ret*"))
    return AARCH64_RETURN;
  return MATCHES(text, "svc *", "hvc *", "smc *", "brk *", "hlt *", "dcps*", "eret*", "tenter *")
             ? AARCH64_TRAP
             : AARCH64_ONWARD;
}

static bool goes_by_pc(const Text *text) {
  return MATCHES(text, "adr x*", "adrp *") ||
         (MATCHES(text, "ldr *", "ldrsw *", "prfm *") && !strchr(text->chars, '['));
}

/* A prefix, or an exclusive load or store, is alone here. */
static bool belongs_in_place(const Text *text) {
  if (MATCHES(text, "msr NZCV*", "msr FPCR*", "msr FPSR*"))
    return false;
  return MATCHES(text, "msr *", "smst*", "cfinv *", "xaflag *", "axflag *", "cpy*]!*", "set*]!*",
                 "ld64b *", "st64b*", "pac*sppc *", "aut*sppc *", "pacm *", "wf*", "ldx[rp]*",
                 "ldax[rp]*", "ldtxr *", "ldatxr *", "stx[rp]*", "stlx[rp]*", "sttxr *", "stltxr *",
                 "movprfx *");
}

static bool names(const Text *text, unsigned number) {
  for (const char *at = strchr(text->chars, ' '); (at = strpbrk(at, "wx")); at++)
    if (strchr(" [", at[-1]) && strtoul(at + 1, NULL, 10) == number)
      return true;
  return false;
}

/* Returns what is wrong, or NULL. */
static const char *judge(uint32_t word, const Text *text) {
  Aarch64Branch branch = aarch64_decode(word);
  if (branch.flow != flow_of(text))
    return "has another flow";
  if (branch.bits &&
      aarch64_target(branch, word, 0) != (uint64_t)strtol(strrchr(text->chars, '#') + 1, NULL, 0))
    return "has another target";
  empty_cache();
  program[0] = word;
  translate((uint64_t)program, 1);
  const Origin *origin = cache->origins;
  bool is_verbatim = cache->origin_count && origin->is_verbatim;
  if (branch.flow != AARCH64_ONWARD || goes_by_pc(text) || belongs_in_place(text))
    return is_verbatim ? "is copied as it is" : NULL;
  if (!is_verbatim)
    return "is not copied";
  bool has_x28 = origin->port[ORIGIN_BORROWING] == BORROWS_BASE;
  return names(text, has_x28 ? origin->port[ORIGIN_REGISTER] : X28) ? "names our register" : NULL;
}

/* Returns whether it is an instruction. */
static bool check(uint32_t word) {
  Text text;
  if (!disassemble(word, &text))
    return false;
  const char *fault = judge(word, &text);
  if (fault)
    print_error("%08x: %s %s\n", word, text.chars, fault);
  assert_null(fault);
  return true;
}

/* Often one that a copy borrows, or that has a meaning of its own. */
static uint32_t random_register(void) {
  static const uint8_t CHOSEN[] = {X28, X28, 26, 24, X30, SP_OR_ZERO, SP_OR_ZERO, X0};
  return random_below(4) ? CHOSEN[random_below(sizeof CHOSEN)] : random_below(32);
}

TEST(all_that_llvm_decodes_is_copied_rightly) {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64Disassembler();
  disassembler = LLVMCreateDisasmCPUFeatures("aarch64", "", "+all", NULL, 0, NULL, NULL);
  unsigned known = 0;
  for (uint32_t high = 0; high < 1 << 11; high++)
    for (uint32_t middle = 0; middle < 1 << 6; middle++)
      for (int i = 0; i < 4; i++)
        known += check(high << 21 | random_register() << 16 | middle << 10 |
                       random_register() << 5 | random_register());
  /* In these groups, the fields of registers tell instructions apart too. */
  for (uint32_t rest = 0; rest < 1 << 16; rest++) {
    known += check(0xd5000000 | rest << 5 | SP_OR_ZERO); /* of the system */
    known += check(0xd65f0000 | rest);                   /* returns */
    known += check(0xdac10000 | rest);                   /* signatures */
  }
  LLVMDisasmDispose(disassembler);
  assert_true(known > 200000);
}

/* --- Random programs, translated and linked as the dispatcher would --- */

static const uint32_t MOVPRFX = 0x0420bc00, SVE_ADD = 0x04c00000, MADD = 0x9b000000;

static uint32_t random_branch(uint32_t form, unsigned shift, unsigned bits, unsigned at) {
  return form | aarch64_field(random_below(PROGRAM_WORDS) - at, 0, bits) << shift;
}

/* With one branch in so many instructions. */
static void make_program(unsigned spacing) {
  for (unsigned at = 0; at < PROGRAM_WORDS; at++) {
    uint32_t first = random_register(), operands = random_register() << 5 | first;
    const uint32_t branches[] = {random_branch(0x14000000, 0, 26, at),         /* b */
                                 random_branch(0x54000000, 5, 19, at),         /* b.eq */
                                 random_branch(0x36000000 | first, 5, 14, at), /* tbz */
                                 0xd63f0000 | first << 5};                     /* blr */
    const uint32_t others[] = {NOP, MADD | operands, MOVPRFX | operands, 0x58000000 /* ldr */};
    program[at] = (random_below(spacing) ? others : branches)[random_below(4)];
    if (program[at] == (MOVPRFX | operands) && at + 1 < PROGRAM_WORDS)
      program[++at] = SVE_ADD | random_register() << 5 | first;
  }
}

static void add_run(uint64_t pc) {
  cache_add_block(cache, (Block){pc, cache->code_used, 0});
  translate(pc, PROGRAM_WORDS);
}

/* Links an exit, which is often among the newest. Or else it starts a run anywhere. */
static void grow(void) {
  uint32_t count = cache->exit_count, choices = random_below(2) && count > 3 ? 3 : count;
  Exit *exit = count ? &cache->exits[count - 1 - random_below(choices)] : NULL;
  if (!exit || exit->linked || exit->kind > EXIT_CONDITIONAL) {
    uint64_t pc = (uint64_t)&program[random_below(PROGRAM_WORDS)];
    if (!cache_find_block(cache, pc))
      add_run(pc);
    return;
  }
  uint64_t pc = exit->pc + (uint64_t)exit->distance;
  const Block *block = cache_find_block(cache, pc);
  arch_link(cache, exit, block);
  exit->linked = block ? block->code : cache->code_used;
  if (!block)
    add_run(pc);
}

/* Calls `after_step` as each cache grows, and `at_word` on all its code. Either may be NULL. */
static void fill_caches(void (*after_step)(uint32_t added), void (*at_word)(const uint32_t *at)) {
  for (unsigned round = 0; round < 30; round++) {
    make_program(round % 2 ? 4 : 100);
    memset(cache->code, 0, CODE_BYTES); /* or unused relays would hold pieces of older code */
    memset(fetched, 0, CODE_BYTES);
    empty_cache();
    for (int i = 0; i < 600 && cache->code_used + MAX_RUN_BYTES < STUBS_AT; i++) {
      uint32_t before = cache->code_used;
      grow();
      if (after_step)
        after_step(cache->code_used > before ? cache->code_used - before : 0);
    }
    for (uint32_t at = SWITCH_BYTES; at_word && at < cache->code_used; at += AARCH64_BYTES)
      at_word(code_at(cache, at));
  }
}

static void check_step(uint32_t added) {
  assert_true(added <= MAX_RUN_BYTES);
  assert_false(memcmp(fetched, cache->code, cache->code_used));
  assert_false(memcmp(fetched + STUBS_AT, cache->code + STUBS_AT, cache->stubs_used - STUBS_AT));
}

TEST(all_new_or_patched_code_reaches_the_instruction_cache) {
  fill_caches(check_step, NULL);
}

static void check_prefix(const uint32_t *at) {
  if (*at >> 10 == MOVPRFX >> 10)
    assert_int_equal(at[1] >> 10, SVE_ADD >> 10);
}

TEST(a_prefix_stays_in_front_of_its_instruction) {
  fill_caches(NULL, check_prefix);
}

/* The programs have no loads but literal ones, so any other is ours. */
static void check_errata(const uint32_t *at) {
  bool follows_access = (at[-1] & 0x0a000000) == 0x08000000;
  assert_false(*at >> 24 == MADD >> 24 && follows_access);
  assert_false((*at & 0x9f000000) == 0x90000000 && (uintptr_t)at % 4096 >= 4088); /* adrp */
}

TEST(copies_avoid_the_errata_of_cortex_a53) {
  fill_caches(NULL, check_errata);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(all_that_llvm_decodes_is_copied_rightly),
      cmocka_unit_test(all_new_or_patched_code_reaches_the_instruction_cache),
      cmocka_unit_test(a_prefix_stays_in_front_of_its_instruction),
      cmocka_unit_test(copies_avoid_the_errata_of_cortex_a53),
  };
  return cmocka_run_group_tests(tests, make_cache, NULL);
}
