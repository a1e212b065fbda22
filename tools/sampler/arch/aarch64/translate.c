/* Copies AArch64 code into the cache, with the logging of each taken branch.
 *
 * A call gives x30 the real return address, so signing it, exceptions and longjmp work. A copy
 * never uses the program's stack for itself, and changes no flag. */
#include "tools/sampler/arch/aarch64/writer.h"

/* The way from an exclusive load to its store. */
typedef struct Exclusive {
  uint64_t turn; /* a conditional branch that is taken on that way, or 0 */
  uint64_t end;  /* behind the store; 0 if there is no such way */
} Exclusive;

typedef struct Run {
  Writer writer;
  const CodeSource *source;
  bool loaded_stack;   /* the stack pointer, as longjmp and a switch of coroutines do */
  bool has_prefix;     /* for the next instruction */
  Exclusive exclusive; /* the one that is being copied */
} Run;

/* --- What an instruction is --- */

typedef struct Pattern {
  uint32_t mask, value;
} Pattern;

static const Pattern ADDRESS = {0x1f000000, 0x10000000}; /* adr or adrp */
static const Pattern PAGE_ADDRESS = {0x9f000000, 0x90000000};
static const Pattern LITERAL_LOAD = {0x3b000000, 0x18000000};
static const Pattern ADD_IMMEDIATE = {0xffc00000, 0x91000000};
static const Pattern ADD_TO_SP = {0xffe0ffff, 0x8b2063ff};
static const Pattern SVC = {0xffffffff, 0xd4000001};
static const Pattern TESTS_FLAGS = {0xff000000, 0x54000000};
static const Pattern EXCLUSIVE = {0x3ea00000, 0x08000000};
static const Pattern EXCLUSIVE_PAIR = {0xbfa00000, 0x88200000};
static const Pattern MULTIPLY_ADD = {0xff000000, 0x9b000000}; /* of 64 bits */
static const Pattern SVE = {0x1e000000, 0x04000000};
static const Pattern MOVPRFX = {0xfffffc00, 0x0420bc00};
static const Pattern PREDICATED_MOVPRFX = {0xff3ee000, 0x04102000};
static const Pattern MSR = {0xfff00000, 0xd5100000};
static const Pattern MSR_NZCV = {0xffffffe0, 0xd51b4200};
static const Pattern MSR_FPCR_OR_FPSR = {0xffffffc0, 0xd51b4400};

/* What is undefined or privileged faults, and needs no row. */
static const Pattern IN_PLACE[] = {
    {0xfff8f01f, 0xd500401f}, /* msr of a part of PSTATE, and smstart */
    {0xffffffe0, 0xd5233060}, /* tstart */
    {0xfb200c00, 0x19000400}, /* cpyp, setp and the rest, which the kernel restarts by address */
    {0xffff0c00, 0x1ddf0000}, /* setgop and its kin, likewise */
    {0xffffffdf, 0xd503205f}, /* wfe and wfi, which would sleep with the signals blocked, */
    {0xffffffc0, 0xd5031000}, /* as wfet and wfit would */
    {0xffffbc00, 0xf83f9000}, /* ld64b and st64b, which name one register of eight, */
    {0xffe0ec00, 0xf820a000}, /* as st64bv does */
    {0xffffffff, 0xd50324ff}, /* These four use their own address to sign or check one: pacm, */
    {0xffffdbff, 0xdac183fe}, /* paciasppc and its kin, */
    {0xffc0001f, 0xf380001f}, /* autiasppc, */
    {0xffc0001f, 0x5500001f}, /* and retaasppc. */
    {0x7e000000, 0x74000000}, /* cbeq and its kin, which would not reach a relay */
};

static bool is(uint32_t word, Pattern pattern) {
  return (word & pattern.mask) == pattern.value;
}

static uint32_t word_at(uint64_t pc) {
  return *(const uint32_t *)memory_at(pc);
}

/* The four fields that can name a general register. */
enum { RD = 0, RN = 5, RA = 10, RM = 16 };

static unsigned register_at(uint32_t word, unsigned shift) {
  return aarch64_field(word, shift, 5);
}

/* It also takes constants and vector registers for that. This only costs time. */
static bool may_name(uint32_t word, unsigned number) {
  return register_at(word, RD) == number || register_at(word, RN) == number ||
         register_at(word, RA) == number || register_at(word, RM) == number;
}

static bool is_exclusive(uint32_t word) {
  return is(word, EXCLUSIVE) || is(word, EXCLUSIVE_PAIR);
}

static bool is_exclusive_load(uint32_t word) {
  return is_exclusive(word) && aarch64_field(word, 22, 1);
}

/* A processor may do anything if the instruction that it is meant for does not come next. */
static bool is_prefix(uint32_t word) {
  return is(word, MOVPRFX) || is(word, PREDICATED_MOVPRFX);
}

/* A function's own `mov sp, x29` does not count, nor a large frame's size in x12 and up. libgcc's
 * unwinder adds a lower register. */
static bool loads_stack_pointer(uint32_t word) {
  enum { FIRST_FOR_SIZES = 12 };
  unsigned from = register_at(word, RN);
  return (is(word, ADD_IMMEDIATE) && register_at(word, RD) == SP_OR_ZERO && from != SP_OR_ZERO &&
          from != X29) ||
         (is(word, ADD_TO_SP) && register_at(word, RM) < FIRST_FOR_SIZES);
}

/* Of adr or adrp. */
static uint64_t address_made(uint32_t word, uint64_t pc) {
  enum { PAGE_BITS = 12 };
  uint64_t distance = aarch64_signed_field(word, 5, 19) << 2 | aarch64_field(word, 29, 2);
  return is(word, PAGE_ADDRESS) ? ((pc >> PAGE_BITS) + distance) << PAGE_BITS : pc + distance;
}

/* The kernel restarts such a sequence by its address, so it would not restart a copy. The adrp is
 * looked for in the original, as a burst may have begun after it. */
static bool opens_sequence(const CodeSource *source, uint32_t word, uint64_t pc) {
  enum { FURTHEST_BYTES = 8 * AARCH64_BYTES };
  if (is(word, ADDRESS))
    return !is(word, PAGE_ADDRESS) && sequences_is_descriptor(source, address_made(word, pc));
  for (uint64_t at = pc - AARCH64_BYTES;
       is(word, ADD_IMMEDIATE) && at >= source->code.start && pc - at <= FURTHEST_BYTES;
       at -= AARCH64_BYTES)
    if (is(word_at(at), PAGE_ADDRESS) && register_at(word_at(at), RD) == register_at(word, RN))
      return sequences_is_descriptor(source,
                                     address_made(word_at(at), at) + aarch64_field(word, 10, 12));
  return false;
}

/* A branch through a register. The fields that say how it is signed must have a known meaning. */
typedef struct Indirect {
  bool is_known, is_signed, has_key_b;
  unsigned target;
  unsigned modifier; /* SP_OR_ZERO is the stack pointer, if it has one */
  bool has_modifier;
} Indirect;

static Indirect decode_indirect(uint32_t word, Aarch64Flow flow) {
  enum { OPERATION_MASK = 0x001ff800, PLAIN = 0x001f0000, SIGNED = 0x001f0800 };
  Indirect found = {.is_signed = (word & OPERATION_MASK) == SIGNED,
                    .has_key_b = aarch64_field(word, 10, 1),
                    .target = register_at(word, RN),
                    .modifier = register_at(word, RD),
                    .has_modifier = aarch64_field(word, 24, 1)};
  if (!found.is_signed) {
    found.is_known = (word & OPERATION_MASK) == PLAIN && !found.has_key_b && !found.modifier &&
                     !found.has_modifier;
  } else if (flow == AARCH64_RETURN) {
    found.is_known = found.target == SP_OR_ZERO && found.modifier == SP_OR_ZERO;
    found.target = X30;
    found.has_modifier = true;
  } else {
    found.is_known = found.has_modifier || found.modifier == SP_OR_ZERO;
  }
  return found;
}

static bool holds_instruction(const CodeSource *source, uint64_t pc) {
  return pc % AARCH64_BYTES == 0 && pc + AARCH64_BYTES <= source->code.end;
}

static bool takes_prefix(const CodeSource *source, uint64_t pc) {
  return holds_instruction(source, pc) && is(word_at(pc), SVE) && !is_prefix(word_at(pc));
}

static bool must_run_in_place(const CodeSource *source, uint32_t word, uint64_t pc) {
  for (size_t i = 0; i < sizeof IN_PLACE / sizeof *IN_PLACE; i++)
    if (is(word, IN_PLACE[i]))
      return true;
  if (is_prefix(word))
    return !takes_prefix(source, pc + AARCH64_BYTES);
  Aarch64Branch branch = aarch64_decode(word);
  if (branch.flow == AARCH64_ONWARD) /* The thread pointer, for one, is the sampler's too. */
    return (is(word, MSR) && !is(word, MSR_NZCV) && !is(word, MSR_FPCR_OR_FPSR)) ||
           opens_sequence(source, word, pc);
  if (branch.flow == AARCH64_CONDITIONAL)
    return !range_holds(source->code, aarch64_target(branch, word, pc));
  return branch.flow == AARCH64_TRAP ||
         (!branch.bits && !decode_indirect(word, branch.flow).is_known);
}

static bool tests_x28(uint32_t conditional) {
  return !is(conditional, TESTS_FLAGS) && register_at(conditional, RD) == X28;
}

static uint64_t target_at(uint64_t pc) {
  return aarch64_target(aarch64_decode(word_at(pc)), word_at(pc), pc);
}

/* Any access to memory between an exclusive load and its store may make that fail, every time. So
 * the copy must add nothing there. GCC often puts the store behind a taken branch. */
static Exclusive find_exclusive(const CodeSource *source, uint64_t pc, unsigned room,
                                bool may_branch) {
  Exclusive by_turn = {0};
  for (; room && holds_instruction(source, pc); pc += AARCH64_BYTES, room--) {
    uint32_t word = word_at(pc);
    Aarch64Flow flow = aarch64_decode(word).flow;
    bool stays_as_it_is = flow == AARCH64_CONDITIONAL
                              ? may_branch && !tests_x28(word)
                              : flow == AARCH64_ONWARD && !may_name(word, X28) &&
                                    !is(word, ADDRESS) && !is(word, LITERAL_LOAD);
    if (!stays_as_it_is || must_run_in_place(source, word, pc))
      break;
    if (is_exclusive(word) && !is_exclusive_load(word))
      return (Exclusive){.end = pc + AARCH64_BYTES};
    if (flow == AARCH64_CONDITIONAL && !by_turn.end)
      by_turn = (Exclusive){pc, find_exclusive(source, target_at(pc), room - 1, false).end};
  }
  return by_turn;
}

/* --- Instructions that go on to the next --- */

/* No instruction uses one of these without naming it: the second of a pair is odd. */
static void lend_for(Writer *writer, uint32_t word) {
  static const uint8_t BASES[] = {26, 24, 22, 20, 6};
  unsigned base = writer->borrowing == BORROWS_BASE ? writer->base : BASES[0];
  for (unsigned i = 0; may_name(word, base); i++)
    base = BASES[i];
  lend_x28(writer, base);
}

static void put_address(Writer *writer, uint32_t word, uint64_t pc) {
  unsigned number = register_at(word, RD);
  if (number == X28 || (writer->borrowing == BORROWS_BASE && number == writer->base))
    lend_for(writer, word);
  put_constant(writer, number, address_made(word, pc));
  writer->is_verbatim = false;
}

/* The borrowed base holds the address for a moment, so a fault leaves the destination as it was. */
static void put_literal_load(Writer *writer, uint32_t word, uint64_t pc) {
  /* The same loads from a register: w, x, sw and prfm; s, d, q and one that is undefined. */
  static const uint32_t LOADS[2][4] = {{0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000},
                                       {0xbd400000, 0xfd400000, 0x3dc00000, 0}};
  lend_for(writer, word);
  add_origin(writer, pc, false);
  put_constant(writer, writer->base, pc + AARCH64_BYTES * aarch64_signed_field(word, 5, 19));
  put(writer,
      LOADS[aarch64_field(word, 26, 1)][word >> 30] | writer->base << RN | register_at(word, RD));
  put_state_address(writer, writer->base);
}

/* A prefix names no general register, and gets them ready for its instruction. */
static void put_verbatim(Writer *writer, uint32_t word, uint64_t pc) {
  uint32_t user = is_prefix(word) ? word_at(pc + AARCH64_BYTES) : word;
  if (may_name(user, X28))
    lend_for(writer, user);
  else if (may_name(user, writer->base) || is_exclusive(user))
    take_x28_back(writer);
  if (!writer->is_verbatim) {
    if (is(word, MULTIPLY_ADD)) /* After a load of ours, a Cortex-A53 may get it wrong (835769). */
      put_nop(writer);
    add_origin(writer, pc, true);
  }
  put(writer, word);
}

static void put_onward(Run *run, uint32_t word, uint64_t pc) {
  if (is(word, ADDRESS))
    put_address(&run->writer, word, pc);
  else if (is(word, LITERAL_LOAD))
    put_literal_load(&run->writer, word, pc);
  else
    put_verbatim(&run->writer, word, pc);
  run->loaded_stack |= loads_stack_pointer(word);
  run->has_prefix = is_prefix(word);
}

/* --- Branches --- */

static void put_conditional(Run *run, uint32_t word, uint64_t pc, uint64_t target) {
  Writer *writer = &run->writer;
  Exit exit = {.kind = EXIT_CONDITIONAL,
               .pc = pc,
               .distance = (int32_t)(target - pc),
               .address = source_address(run->source, pc),
               .length = AARCH64_BYTES,
               .is_backward = target <= pc};
  take_x28_back(writer);
  if (!tests_x28(word)) {
    put_conditional_exit(writer, word, exit);
    return;
  }
  put_store(writer, X0, X28, SPILL_ENTERING);
  put_programs_x28(writer, X0);
  uint32_t *not_taken = writer->at;
  put(writer, inverted(word) - X28 + X0);
  put_load(writer, X0, X28, SPILL_ENTERING);
  put_exit(writer, exit);
  aim(not_taken, writer->at);
  put_load(writer, X0, X28, SPILL_ENTERING);
}

static TraceEntry entry_for(const Run *run, Aarch64Flow flow, uint64_t pc, CodeAddress to) {
  unsigned kind = flow == AARCH64_CALL     ? ENTRY_CALL + AARCH64_BYTES - SHORTEST_CALL
                  : flow == AARCH64_RETURN ? ENTRY_RETURN
                                           : ENTRY_JUMP;
  return entry_make(kind, source_address(run->source, pc), to);
}

static void put_direct(Run *run, Aarch64Flow flow, uint64_t pc, uint64_t target) {
  Writer *writer = &run->writer;
  begin_logging(writer, pc);
  put_entry(writer, entry_for(run, flow, pc, source_address(run->source, target)));
  put_load(writer, X0, X28, SPILL_ENTERING);
  if (flow == AARCH64_CALL)
    put_constant(writer, X30, pc + AARCH64_BYTES);
  put_exit(writer, (Exit){.kind = EXIT_ONWARD,
                          .pc = target,
                          .is_backward = flow != AARCH64_CALL && target <= pc});
}

/* Gives x0 or x1 the program's value of a register, while both are borrowed. */
static void fetch(Writer *writer, unsigned to, unsigned from) {
  const uint32_t move = 0xaa0003e0;
  if (from == X28)
    put_programs_x28(writer, to);
  else if (from <= X1)
    put_load(writer, to, X28, from == X0 ? SPILL_LOGGING : SPILL_ENTERING);
  else
    put(writer, move | from << RM | to);
}

/* A wrong signature faults here, or gives an address at which the burst ends. */
static void put_target(Writer *writer, Indirect branch, uint64_t pc) {
  const uint32_t authenticate = 0xdac11000, with_zero = 0x2000;
  fetch(writer, X0, branch.target);
  if (!branch.is_signed)
    return;
  unsigned modifier = branch.modifier;
  if (modifier != SP_OR_ZERO)
    fetch(writer, modifier = X1, branch.modifier);
  writer->borrowing = BORROWS_FOR_BRANCH;
  add_origin(writer, pc, false);
  put(writer, authenticate | (branch.has_modifier ? 0 : with_zero) | branch.has_key_b << 10 |
                  modifier << RN | X0);
}

static void put_indirect(Run *run, uint32_t word, uint64_t pc, Aarch64Branch branch) {
  Writer *writer = &run->writer;
  TraceEntry entry = entry_for(run, branch.flow, pc, 0);
  begin_logging(writer, pc);
  put_store(writer, X1, X28, SPILL_ENTERING);
  if (branch.bits)
    put_constant(writer, X0, aarch64_target(branch, word, pc));
  else
    put_target(writer, decode_indirect(word, branch.flow), pc);
  put_constant(writer, X1, (uint64_t)entry.to << 32 | entry.from);
  put_store(writer, X1, X28, 0);
  if (branch.flow == AARCH64_CALL)
    put_constant(writer, X30, pc + AARCH64_BYTES);
  bool has_other_stack = run->loaded_stack && branch.flow != AARCH64_CALL;
  put_jump(writer, switch_in(writer->cache, has_other_stack ? switch_other_stack : switch_look_up));
}

/* --- Runs --- */

/* An exclusive store is copied only behind its load. Alone, it fails or not in its own place. */
static bool can_copy(Run *run, uint64_t pc) {
  if (!holds_instruction(run->source, pc))
    return false;
  uint32_t word = word_at(pc);
  if (run->exclusive.end)
    return true;
  if (is_exclusive_load(word))
    run->exclusive = find_exclusive(run->source, pc, LONGEST_EXCLUSIVE, true);
  return is_exclusive(word) ? run->exclusive.end != 0 : !must_run_in_place(run->source, word, pc);
}

/* The copy goes on at the branch's target, which this returns. */
static uint64_t put_turn(Writer *writer, uint64_t pc) {
  put_conditional_exit(writer, inverted(word_at(pc)),
                       (Exit){.kind = EXIT_ONWARD, .pc = pc + AARCH64_BYTES});
  return target_at(pc);
}

/* Only now can the turn be logged. */
static void end_exclusive(Run *run) {
  Writer *writer = &run->writer;
  uint64_t turn = run->exclusive.turn;
  if (turn) {
    begin_logging(writer, run->exclusive.end);
    put_entry(writer,
              entry_for(run, AARCH64_JUMP, turn, source_address(run->source, target_at(turn))));
    put_load(writer, X0, X28, SPILL_ENTERING);
  }
  writer->cache->newest_exits = writer->cache->exit_count; /* so that no link cuts the sequence */
  run->exclusive = (Exclusive){0};
}

/* Returns whether execution can go on to the next instruction. */
static bool put_instruction(Run *run, uint64_t pc) {
  if (!can_copy(run, pc)) {
    bool is_system_call = holds_instruction(run->source, pc) && is(word_at(pc), SVC);
    put_exit(&run->writer, (Exit){.kind = is_system_call ? EXIT_SYSTEM_CALL : EXIT_STOP, .pc = pc});
    return false;
  }
  uint32_t word = word_at(pc);
  Aarch64Branch branch = aarch64_decode(word);
  uint64_t target = aarch64_target(branch, word, pc);
  if (branch.flow == AARCH64_ONWARD)
    put_onward(run, word, pc);
  else if (branch.flow == AARCH64_CONDITIONAL)
    put_conditional(run, word, pc, target);
  else if (branch.bits && range_holds(run->source->code, target) && !sizes_are_noted_at(target))
    put_direct(run, branch.flow, pc, target);
  else
    put_indirect(run, word, pc, branch);
  return branch.flow == AARCH64_ONWARD || branch.flow == AARCH64_CONDITIONAL;
}

void arch_translate(CodeCache *cache, const CodeSource *source, uint64_t pc) {
  Run run = {.writer = writer_open(cache), .source = source};
  cache->newest_exits = cache->exit_count;
  put_load(&run.writer, X0, X28, SPILL_ENTERING);
  reserve_relays(&run.writer);
  bool goes_on = true;
  for (int i = 0; goes_on && (i < MAX_RUN_INSTRUCTIONS || run.exclusive.end || run.has_prefix);
       i++) {
    if (pc == run.exclusive.turn) {
      pc = put_turn(&run.writer, pc);
      continue;
    }
    goes_on = put_instruction(&run, pc);
    pc += AARCH64_BYTES;
    if (pc == run.exclusive.end)
      end_exclusive(&run);
  }
  if (goes_on)
    put_exit(&run.writer, (Exit){.kind = EXIT_ONWARD, .pc = pc});
  writer_close(&run.writer);
}
