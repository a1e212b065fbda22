#include "pass/transform/thunks.h"

#include "pass/ir/prof.h"
#include "pass/transform/transform.h"
#include "support/count.h"

#include <llvm-c/Comdat.h>

/* On the function and on its calls, so that a call inlined into an unmarked function stays. */
static const char MARK[] = "afdo-thunks";

enum {
  /* A thunk adds about 20 instructions to a call, and an entry saves two for each register. */
  MIN_ENTRIES_PER_CALL = 100,
  MAX_CALLS = 32, /* each costs a walk of the function */
};

typedef struct ColdCalls {
  Values calls; /* those that a value lives across */
  uint64_t count;
  LLVMValueRef culprit; /* the first of them that can have no thunk, and why */
  const char *reason, *text;
} ColdCalls;

static bool is_real_call(LLVMValueRef instruction) {
  if (LLVMIsAMemIntrinsic(instruction))
    return !LLVMIsAConstant(LLVMGetOperand(instruction, 2));
  return ir_is_call(instruction) && !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

/* Whether the code that can follow a call, which is in no loop, uses a value from before it. */
static bool has_value_across(Arena *arena, const IrCfg *cfg, const bool *follows,
                             LLVMValueRef call) {
  Values later = {0};
  for (LLVMValueRef next = call; next; next = LLVMGetNextInstruction(next))
    vec_push(arena, &later, next);
  for (uint32_t block = 0; block < cfg->graph.node_count; block++)
    if (follows[block])
      FOR_EACH_IN_BLOCK (instruction, cfg->blocks[block])
        vec_push(arena, &later, instruction);
  Map is_later = {0};
  for (uint32_t i = 0; i < later.count; i++)
    map_slot(arena, &is_later, key_of(later.items[i]));
  for (uint32_t i = 1; i < later.count; i++) {
    LLVMValueRef user = later.items[i];
    for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(user); k++) {
      LLVMValueRef value = LLVMGetOperand(user, k);
      LLVMValueRef place =
          LLVMIsAPHINode(user) ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, k)) : user;
      if ((LLVMIsAArgument(value) || (LLVMIsAInstruction(value) && !LLVMIsAAllocaInst(value))) &&
          !map_find(&is_later, key_of(value)) && map_find(&is_later, key_of(place)))
        return true;
    }
  }
  return false;
}

static bool fits_register(LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  return kind == LLVMVoidTypeKind || kind == LLVMPointerTypeKind ||
         (kind == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) <= 64);
}

typedef VEC(LLVMAttributeRef) Attributes;

static Attributes attributes_at(Arena *arena, LLVMValueRef function, LLVMAttributeIndex index) {
  Attributes attributes = {0};
  unsigned count = LLVMGetAttributeCountAtIndex(function, index);
  vec_reserve(arena, &attributes, count);
  LLVMGetAttributesAtIndex(function, index, attributes.items);
  attributes.count = count;
  return attributes;
}

/* An attribute with a type, such as byval, stands for memory. */
static bool passes_only_words(Arena *arena, LLVMValueRef callee) {
  LLVMTypeRef type = LLVMGlobalGetValueType(callee);
  bool are_words = !LLVMIsFunctionVarArg(type) && fits_register(LLVMGetReturnType(type));
  for (unsigned i = 0; i < LLVMCountParams(callee); i++) {
    are_words &= fits_register(LLVMTypeOf(LLVMGetParam(callee, i)));
    Attributes attributes = attributes_at(arena, callee, i + 1);
    for (uint32_t k = 0; k < attributes.count; k++)
      are_words &= !LLVMIsTypeAttribute(attributes.items[k]);
  }
  return are_words;
}

/* No invoke, as an unwinder restores only the registers that are callee-saved in C. */
static bool is_plain_call(Arena *arena, LLVMValueRef call) {
  LLVMValueRef callee = ir_is_call(call) ? ir_direct_callee(call) : NULL;
  if (!callee || !LLVMIsACallInst(call) || ir_is_musttail_call(call))
    return false;
  unsigned convention = LLVMGetInstructionCallConv(call);
  return (convention == LLVMCCallConv || convention == LLVMFastCallConv) &&
         convention == LLVMGetFunctionCallConv(callee) && !LLVMGetNumOperandBundles(call) &&
         !ir_call_has_attribute(call, ATTR_RETURNS_TWICE) &&
         !ir_has_attribute(callee, ATTR_RETURNS_TWICE) && passes_only_words(arena, callee);
}

static void blame(ColdCalls *cold, LLVMValueRef call, const char *reason, const char *text) {
  if (!cold->culprit)
    *cold = (ColdCalls){cold->calls, cold->count, call, reason, text};
}

/* None if the function also has warm calls, for which it saves registers anyway. */
static ColdCalls find_cold_calls(Arena *arena, const FunctionCounts *counts) {
  const IrCfg *cfg = &counts->cfg;
  ColdCalls cold = {0};
  unsigned seen = 0;
  for (uint32_t block = 0; block < cfg->graph.node_count; block++)
    FOR_EACH_IN_BLOCK (call, cfg->blocks[block]) {
      if (!is_real_call(call))
        continue;
      if (++seen > MAX_CALLS)
        return (ColdCalls){0};
      const bool *follows = graph_reach(arena, &cfg->graph, block);
      if (!follows[block] && !has_value_across(arena, cfg, follows, call))
        continue;
      vec_push(arena, &cold.calls, call);
      cold.count = count_add(cold.count, counts->flow.blocks[block]);
      if (cold.count > counts->flow.blocks[0] / MIN_ENTRIES_PER_CALL)
        return (ColdCalls){0};
      if (follows[block])
        blame(&cold, call, "in-loop", "other work might make this call many times for one entry");
      if (!is_plain_call(arena, call))
        blame(&cold, call, "unusual-call",
              "this is not a plain direct call with integers and pointers");
    }
  return cold;
}

/* A sanitizer adds calls of its own, and a coroutine is yet to be taken apart. A split stack grows
 * by what the linker sees a function call. Code in a section of its own may run while the rest is
 * not there. */
static bool is_special(LLVMValueRef function) {
  return ir_is_sanitized(function) || ir_has_attribute(function, ATTR_PRESPLITCOROUTINE) ||
         ir_has_attribute(function, ATTR_SPLIT_STACK) || ir_has_section(function) ||
         LLVMGetGC(function);
}

static bool mark_cold_calls(Transform *transform) {
  LLVMValueRef function = transform->function;
  if (!transform_precedes_fast_x86_64(transform) || is_special(function))
    return false;
  const FunctionCounts *counts = transform_counts(transform);
  uint64_t entries = counts->flow.blocks[0];
  ColdCalls cold = transform_is_hot(transform, entries) ? find_cold_calls(transform->arena, counts)
                                                        : (ColdCalls){0};
  if (!cold.calls.count)
    return false;
  Decision decision = {
      .action = &cold_thunks_transformation.action,
      .subject = str_from("cold calls"),
      .location = LLVMInstructionGetDebugLoc(cold.culprit ? cold.culprit : cold.calls.items[0]),
      .count = entries,
      .done = !cold.culprit,
      .reason = cold.culprit ? cold.reason : "only-cold",
      .text = cold.culprit ? cold.text : "no other call makes it save registers",
      .figures = {{"calls", FIGURE_COUNT, .count = cold.calls.count},
                  {"runs", FIGURE_COUNT, .count = cold.count}}};
  if (!log_decide(transform->log, function, decision))
    return false;
  ir_set_mark(function, MARK, "");
  for (uint32_t i = 0; i < cold.calls.count; i++)
    ir_mark_instruction(cold.calls.items[i], MARK);
  return false;
}

const Transformation cold_thunks_transformation = {
    .action = {.name = "cold-thunks", .phrase = "given thunks in"},
    .run = mark_cold_calls,
    .is_optional = true};

/* From the caller, those that protect a return or keep a chain of frames. From the callee, those
 * that say how values are passed. */
static void copy_attributes(Arena *arena, LLVMValueRef thunk, LLVMValueRef caller,
                            LLVMValueRef callee) {
  static const HostName STRINGS[] = {ATTR_TARGET_FEATURES, ATTR_FRAME_POINTER};
  for (size_t i = 0; i < COUNT_OF(STRINGS); i++) {
    Str value = ir_attribute_value(caller, STRINGS[i]);
    if (value.length)
      ir_set_attribute_value(thunk, STRINGS[i], arena_string(arena, value.data, value.length));
  }
  ir_set_attribute(thunk, ATTR_FN_RET_THUNK_EXTERN,
                   ir_has_attribute(caller, ATTR_FN_RET_THUNK_EXTERN));
  ir_set_attribute(thunk, ATTR_NOINLINE, true);
  ir_set_attribute(thunk, ATTR_COLD, true);
  for (unsigned index = LLVMAttributeReturnIndex; index <= LLVMCountParams(callee); index++) {
    Attributes passed = attributes_at(arena, callee, index);
    for (uint32_t i = 0; i < passed.count; i++)
      LLVMAddAttributeAtIndex(thunk, index, passed.items[i]);
  }
}

static LLVMValueRef make_thunk(Arena *arena, LLVMValueRef caller, LLVMValueRef callee) {
  LLVMContextRef context = ir_context(caller);
  LLVMTypeRef type = LLVMGlobalGetValueType(callee);
  const char *name = arena_printf(arena, "__afdo_thunk.%.*s", STR_ARG(ir_name(callee)));
  LLVMValueRef thunk = LLVMAddFunction(LLVMGetGlobalParent(caller), name, type);
  LLVMSetLinkage(thunk, LLVMInternalLinkage);
  LLVMSetFunctionCallConv(thunk, LLVMPreserveMostCallConv);
  LLVMSetComdat(thunk, LLVMGetComdat(caller)); /* so that a linker drops them together */
  copy_attributes(arena, thunk, caller, callee);
  prof_set_entry_count(arena, thunk, 0);

  LLVMValueRef *arguments = NEW_ARRAY(arena, LLVMValueRef, LLVMCountParams(thunk));
  LLVMGetParams(thunk, arguments);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, thunk, ""));
  LLVMValueRef call = LLVMBuildCall2(builder, type, callee, arguments, LLVMCountParams(thunk), "");
  LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee));
  if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
    LLVMBuildRetVoid(builder);
  else
    LLVMBuildRet(builder, call);
  LLVMDisposeBuilder(builder);
  return thunk;
}

/* LLVM may have changed a call since it was marked. */
static void insert_in(Arena *arena, LLVMValueRef function) {
  Map thunks = {0};
  FOR_EACH_IN_FUNCTION (call, function) {
    if (!ir_is_call(call) || !ir_instruction_has_mark(call, MARK) || !is_plain_call(arena, call))
      continue;
    LLVMValueRef callee = LLVMGetCalledValue(call);
    MapValue *thunk = map_slot(arena, &thunks, key_of(callee));
    if (!thunk->pointer)
      thunk->pointer = make_thunk(arena, function, callee);
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, thunk->pointer);
    LLVMSetInstructionCallConv(call, LLVMPreserveMostCallConv);
  }
}

bool thunks_insert(const PassRun *run) {
  Arena arena = {0};
  bool changed = false;
  FOR_EACH_DEFINITION (function, run->module)
    if (ir_has_mark(function, MARK)) {
      insert_in(&arena, function);
      changed = true;
    }
  arena_free(&arena);
  return changed;
}
