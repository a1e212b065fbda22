/* Gives a hot memcpy, memmove, memset, memcmp or bcmp a way of its own for its usual sizes, which
 * the back end turns into a few loads and stores:
 *
 *   memcpy(d, s, n)   becomes   if (n == 24)
 *                                 memcpy(d, s, 24)
 *                               else if (8 <= n && n <= 16)
 *                                 memcpy(d, s, 8), memcpy(d + n - 8, s + n - 8, 8)
 *                               else
 *                                 memcpy(d, s, n)
 *
 * LLVM's pgo-memop-opt does the first, but only in the pipeline of instrumented PGO. With the
 * constants below, which are not tuned, LevelDB and Redis gained 2% and SQLite 0.4%. */
#include "pass/ir/prof.h"
#include "pass/transform/transform.h"
#include "profile/values.h"
#include "support/count.h"

enum {
  MOST_CASES = 2,
  LEAST_PERCENT = 40,  /* of the calls that come to a case's test, as in LLVM */
  SINGLE_PERCENT = 80, /* of a range's calls, with which one size is preferred to it */
  LEAST_SAMPLES = 16,
  WIDEST_HALF = 32, /* of a range, in bytes */
  FARTHEST_PROBE = 256,
  SIZE_OPERAND = 2,
  VOLATILE_OPERAND = 3,
};

typedef struct Operation {
  const char *name, *intrinsic;
  uint64_t largest; /* size that x86-64's back end expands */
  enum { COPIES, FILLS, COMPARES } kind;
} Operation;

static const Operation OPERATIONS[] = {
    {"memcpy", "llvm.memcpy.p0.p0.", LARGEST_KEPT_SIZE, COPIES},
    {"memset", "llvm.memset.p0.", LARGEST_KEPT_SIZE, FILLS},
    {"memmove", "llvm.memmove.p0.p0.", LARGEST_KEPT_SIZE, COPIES},
    {"memcmp", NULL, 16, COMPARES},
    {"bcmp", NULL, 32, COMPARES},
};

/* NULL unless the instruction is one of them, with a size that varies. */
static const Operation *operation_of(LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsACallInst(call) ? ir_direct_callee(call) : NULL;
  if (!callee || !LLVMIsDeclaration(callee) || LLVMGetNumArgOperands(call) <= SIZE_OPERAND)
    return NULL;
  LLVMValueRef size = LLVMGetOperand(call, SIZE_OPERAND);
  if (LLVMIsAConstant(size) || LLVMTypeOf(size) != LLVMInt64TypeInContext(ir_context(call)))
    return NULL;
  for (const Operation *row = OPERATIONS; row < OPERATIONS + COUNT_OF(OPERATIONS); row++)
    if (row->intrinsic ? ir_is_intrinsic(call, row->intrinsic) : str_is(ir_name(callee), row->name))
      return row;
  return NULL;
}

/* --- Where the profile has the sizes: see tools/profgen/attribute/call_sizes.h --- */

static LLVMMetadataRef frame_of(LLVMMetadataRef location) {
  return LLVMDILocationGetInlinedAt(ir_context_location(location));
}

/* The instruction's probe in a frame: its own, or that of the inlined call that it came from. */
static bool probe_in_frame(LLVMValueRef instruction, LLVMMetadataRef frame, Probe *probe) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
  if (!location || !ir_read_probe(instruction, probe))
    return false;
  if (frame_of(location) == frame)
    return true;
  while (location && frame_of(location) != frame)
    location = frame_of(location);
  return location && ir_location_probe(location, probe);
}

/* After an inlined call or a guard, a block may have no probe. Any way into it then shows one. */
static LLVMValueRef instruction_before(LLVMValueRef instruction) {
  if (LLVMGetPreviousInstruction(instruction))
    return LLVMGetPreviousInstruction(instruction);
  LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(LLVMGetInstructionParent(instruction)));
  return use ? LLVMIsATerminatorInst(LLVMGetUser(use)) : NULL;
}

static bool find_place(LLVMValueRef call, Location *at) {
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(call);
  Probe probe;
  uint32_t number = 0;
  for (unsigned i = 0; location && call && i < FARTHEST_PROBE;
       i++, call = instruction_before(call)) {
    if (probe_in_frame(call, frame_of(location), &probe)) {
      *at = (Location){probe.id, number};
      return true;
    }
    number += operation_of(call) != NULL;
  }
  return false;
}

/* --- Choosing --- */

/* One size, or a range up to twice its least. */
typedef struct Case {
  uint64_t least, most;
  uint64_t samples;
} Case;

typedef struct Candidate {
  LLVMValueRef call;
  const Operation *operation;
  uint64_t count, samples; /* of its block, and of its sizes */
  Case cases[MOST_CASES];
  uint32_t case_count;
} Candidate;

/* It gets the samples that no earlier case takes. */
static Case try_case(const Candidate *candidate, ValueSpan sizes, uint64_t least, uint64_t most) {
  Case tried = {least, most, 0};
  for (const ValueCount *seen = sizes.items; seen < sizes.items + sizes.count; seen++) {
    bool fits = least <= seen->value && seen->value <= most;
    for (const Case *taken = candidate->cases; taken < candidate->cases + candidate->case_count;
         taken++)
      fits &= seen->value < taken->least || seen->value > taken->most;
    tried.samples = count_add(tried.samples, fits ? seen->count : 0);
  }
  return tried;
}

static Case better(Case first, Case second) {
  return second.samples > first.samples ? second : first;
}

static Case best_case(const Candidate *candidate, ValueSpan sizes) {
  Case single = {0}, range = {0};
  for (uint32_t i = 0; i < sizes.count && sizes.items[i].value <= candidate->operation->largest;
       i++)
    single = better(single, try_case(candidate, sizes, sizes.items[i].value, sizes.items[i].value));
  for (uint64_t half = 1; candidate->operation->kind != COMPARES && half <= WIDEST_HALF; half *= 2)
    range = better(range, try_case(candidate, sizes, half, 2 * half));
  return single.samples >= count_scale(range.samples, SINGLE_PERCENT, 100) ? single : range;
}

static void choose_cases(Candidate *candidate, ValueSpan sizes) {
  for (uint64_t left = candidate->samples; candidate->case_count < MOST_CASES;) {
    Case best = best_case(candidate, sizes);
    if (best.samples < count_max(count_scale(left, LEAST_PERCENT, 100), LEAST_SAMPLES))
      return;
    candidate->cases[candidate->case_count++] = best;
    left = count_subtract(left, best.samples);
  }
}

/* Why the call must stay as it is, whatever its sizes; or NULL. */
static const char *obstacle(const Transform *transform, const Candidate *candidate) {
  LLVMValueRef call = candidate->call;
  if (ir_has_attribute(transform->function, ATTR_OPTNONE))
    return "the function is not to be optimised";
  if (ir_is_sanitized(transform->function)) /* halves would hide an overlap */
    return "a sanitizer checks it";
  if (ir_has_attribute(transform->function, ATTR_NOIMPLICITFLOAT))
    return "the function must not use vector registers";
  if (ir_is_musttail_call(call))
    return "it must be a tail call";
  if (!ir_call_can_be_versioned(call))
    return "it must not be copied";
  if (candidate->operation->intrinsic)
    return LLVMIsNull(LLVMGetOperand(call, VOLATILE_OPERAND)) ? NULL : "it is volatile";
  return shim_calls_builtin(transform->settings->analyses, call) ? NULL : "it is not a builtin";
}

static bool decide(Transform *transform, const Candidate *candidate) {
  Decision decision = {.action = &memop_size_transformation.action,
                       .subject = str_from(candidate->operation->name),
                       .location = LLVMInstructionGetDebugLoc(candidate->call),
                       .count = candidate->count,
                       .text = obstacle(transform, candidate)};
  if (decision.text) {
    decision.reason = "must-stay";
  } else if (candidate->samples < LEAST_SAMPLES) {
    decision.reason = "no-sizes";
    decision.text = "the profile has too few of its sizes";
  } else if (!candidate->case_count) {
    decision.reason = "scattered";
    decision.text = "its sizes are large, or too various";
  } else {
    const char *sizes = "";
    uint64_t samples = 0;
    for (const Case *one = candidate->cases; one < candidate->cases + candidate->case_count;
         one++) {
      sizes = arena_printf(transform->arena, one->least < one->most ? "%s%s%u-%u" : "%s%s%u", sizes,
                           *sizes ? "," : "", (unsigned)one->least, (unsigned)one->most);
      samples = count_add(samples, one->samples);
    }
    decision.done = true;
    decision.reason = "usual-size";
    decision.text = "many of its calls have these sizes";
    decision.figures[0] = (Figure){"sizes", FIGURE_WORD, .word = sizes};
    decision.figures[1] =
        (Figure){"percent", FIGURE_COUNT, .count = count_scale(100, samples, candidate->samples)};
  }
  return log_decide(transform->log, transform->function, decision);
}

/* --- Changing the code --- */

static LLVMValueRef size_constant(LLVMValueRef call, uint64_t size) {
  return LLVMConstInt(LLVMInt64TypeInContext(ir_context(call)), size, false);
}

/* Without `nomerge`, LLVM would join it with the other call again. */
static LLVMValueRef build_single(LLVMBuilderRef builder, LLVMValueRef call, uint64_t size) {
  LLVMValueRef copy = LLVMInstructionClone(call);
  LLVMSetOperand(copy, SIZE_OPERAND, size_constant(call, size));
  LLVMInsertIntoBuilder(builder, copy);
  LLVMInstructionSetDebugLoc(copy, LLVMGetCurrentDebugLocation2(builder));
  ir_add_call_attribute(copy, ATTR_NOMERGE);
  return copy;
}

/* Some bytes of an operation. */
typedef struct Piece {
  LLVMValueRef offset;
  uint64_t size;
} Piece;

static LLVMValueRef build_address(LLVMBuilderRef builder, LLVMValueRef start, Piece piece) {
  return LLVMBuildGEP2(builder, LLVMInt8TypeInContext(ir_context(start)), start, &piece.offset, 1,
                       "");
}

/* It loads all before it stores any. A memcpy of regions that overlap is undefined, but works with
 * glibc, and so programs have them. */
static void build_copy(LLVMBuilderRef builder, LLVMValueRef call, const Piece pieces[2]) {
  LLVMValueRef bytes[2];
  for (int i = 0; i < 2; i++) {
    LLVMTypeRef type =
        LLVMVectorType(LLVMInt8TypeInContext(ir_context(call)), (unsigned)pieces[i].size);
    bytes[i] = LLVMBuildLoad2(builder, type,
                              build_address(builder, LLVMGetOperand(call, 1), pieces[i]), "");
    LLVMSetAlignment(bytes[i], 1);
  }
  for (int i = 0; i < 2; i++)
    LLVMSetAlignment(LLVMBuildStore(builder, bytes[i],
                                    build_address(builder, LLVMGetOperand(call, 0), pieces[i])),
                     1);
}

/* Two powers of two that cover each size of the case: one from the start, and one to the end. */
static void choose_pieces(LLVMBuilderRef builder, LLVMValueRef call, Case one, Piece pieces[2]) {
  uint64_t first = 1, last = 1;
  while (2 * first <= one.least)
    first *= 2;
  while (first + last < one.most)
    last *= 2;
  if (first == one.most)
    last = first; /* the same piece again, which LLVM drops */
  LLVMValueRef size =
      one.least == one.most ? size_constant(call, one.most) : LLVMGetOperand(call, SIZE_OPERAND);
  pieces[0] = (Piece){size_constant(call, 0), first};
  pieces[1] = (Piece){LLVMBuildSub(builder, size, size_constant(call, last), ""), last};
}

/* Builds the case's work, and returns its result if the call has one. */
static LLVMValueRef build_arm(LLVMBuilderRef builder, LLVMValueRef call, Case one) {
  bool copies = operation_of(call)->kind == COPIES;
  if (!one.most || (one.least == one.most && !copies))
    return build_single(builder, call, one.least);
  Piece pieces[2];
  choose_pieces(builder, call, one, pieces);
  if (copies)
    build_copy(builder, call, pieces);
  for (int i = 0; !copies && i < 2; i++)
    LLVMBuildMemSet(builder, build_address(builder, LLVMGetOperand(call, 0), pieces[i]),
                    LLVMGetOperand(call, 1), size_constant(call, pieces[i].size), 1);
  return NULL;
}

static LLVMValueRef build_test(LLVMBuilderRef builder, LLVMValueRef call, Case one) {
  LLVMValueRef excess =
      LLVMBuildSub(builder, LLVMGetOperand(call, SIZE_OPERAND), size_constant(call, one.least), "");
  return LLVMBuildICmp(builder, LLVMIntULE, excess, size_constant(call, one.most - one.least), "");
}

/* Moves a call from the start of its block to the end of `other`. What used it then takes the
 * result of either way. */
static void move_aside(LLVMBuilderRef builder, LLVMValueRef call, LLVMBasicBlockRef other,
                       LLVMValueRef result, LLVMBasicBlockRef arm) {
  if (!LLVMIsAIntrinsicInst(call)) {
    LLVMPositionBuilderBefore(builder, call);
    LLVMValueRef phi = LLVMBuildPhi(builder, LLVMTypeOf(call), "");
    LLVMReplaceAllUsesWith(call, phi);
    LLVMAddIncoming(phi, (LLVMValueRef[]){result, call}, (LLVMBasicBlockRef[]){arm, other}, 2);
  }
  LLVMPositionBuilderBefore(builder, LLVMGetBasicBlockTerminator(other));
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(call));
  LLVMInstructionRemoveFromParent(call);
  LLVMInsertIntoBuilder(builder, call);
}

/* `counts` are of the case's hits and of its misses. The call is left in a block of its own. Both
 * splits are before it, as one after it would leave the debug records that follow it behind. */
static void add_case(Transform *transform, LLVMValueRef call, Case one, const uint64_t counts[2]) {
  LLVMContextRef context = ir_context(call);
  LLVMBasicBlockRef head = LLVMGetInstructionParent(call), other = shim_split_block(call),
                    tail = shim_split_block(call),
                    arm = LLVMInsertBasicBlockInContext(context, other, "");
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(head));
  LLVMPositionBuilderAtEnd(builder, head);
  LLVMSetCurrentDebugLocation2(builder,
                               shim_with_discriminator(LLVMInstructionGetDebugLoc(call), 0));
  prof_set_counts(LLVMBuildCondBr(builder, build_test(builder, call, one), arm, other),
                  prof_branch_weights(transform->arena, context, counts, 2));
  LLVMPositionBuilderAtEnd(builder, arm);
  LLVMValueRef result = build_arm(builder, call, one);
  LLVMBuildBr(builder, tail);
  move_aside(builder, call, other, result, arm);
  LLVMDisposeBuilder(builder);
  map_slot(&transform->profiled->arena, &transform->profiled->fixed_counts, key_of(arm))->number =
      counts[0];
  Probe probe;
  if (ir_read_probe(call, &probe))
    ir_set_probe_factor(call,
                        probe.factor * (double)counts[1] / ((double)counts[0] + (double)counts[1]));
}

/* Neither way is ever taken for dead, as other work may have other sizes. */
static void specialize(Transform *transform, const Candidate *candidate) {
  uint64_t left = candidate->count;
  for (uint32_t i = 0; i < candidate->case_count; i++) {
    uint64_t hits = count_scale(candidate->count, candidate->cases[i].samples, candidate->samples);
    left = count_subtract(left, hits);
    add_case(transform, candidate->call, candidate->cases[i],
             (uint64_t[]){count_max(hits, 1), count_max(left, 1)});
  }
}

static Candidate examine(Transform *transform, LLVMValueRef call, uint64_t count) {
  Candidate candidate = {.call = call, .operation = operation_of(call), .count = count};
  const Node *context = inline_stack_frame(transform->profiled, call).context;
  Location at;
  if (context && find_place(call, &at)) {
    ValueSpan sizes = node_value_site(context, VALUE_SIZE, at);
    /* If the recorded program was specialised here, its call has seen only the unusual sizes. */
    bool is_partial = !at.discriminator && values_total(sizes) < count / 2;
    candidate.samples = is_partial ? 0 : values_total(sizes);
    if (candidate.samples)
      choose_cases(&candidate, sizes);
  }
  return candidate;
}

static bool specialize_sizes(Transform *transform) {
  if (transform->settings->link_will_reload || !transform->profiled->index->lookup.by_probes)
    return false;
  const FunctionCounts *counts = transform_counts(transform);
  VEC(Candidate) candidates = {0};
  for (uint32_t block = 0; block < counts->cfg.graph.node_count; block++) {
    if (!transform_is_hot(transform, counts->flow.blocks[block]))
      continue;
    FOR_EACH_IN_BLOCK (call, counts->cfg.blocks[block])
      if (operation_of(call))
        vec_push(transform->arena, &candidates,
                 examine(transform, call, counts->flow.blocks[block]));
  }
  bool has_changed = false;
  for (uint32_t i = 0; i < candidates.count; i++) {
    if (!decide(transform, &candidates.items[i]))
      continue;
    specialize(transform, &candidates.items[i]);
    has_changed = true;
  }
  return has_changed;
}

const Transformation memop_size_transformation = {
    .action = {.name = "memop-size", .phrase = "specialised in"}, .run = specialize_sizes};
