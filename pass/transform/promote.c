#include "pass/transform/promote.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/transform/guard_hazards.h"
#include "pass/transform/vtable_guard.h"

#include <llvm-c/Comdat.h>

/* A comparison, a branch, the direct call, two jumps and a phi. */
enum { GUARD_SIZE = 6, VTABLE_GUARD_SIZE = 2 };

const Transformation promote_transformation = {.action = {"promote", "promoted in", true}};

/* An import looks like a definition that is only there to be inlined, unless the compile had the
 * plugin, which marks those. */
static bool is_imported(const Transform *transform, LLVMValueRef function) {
  bool had_plugin = transform->profiled->index->already_annotated ||
                    descriptors_are_attached(transform->function);
  return transform->settings->phase == PHASE_THIN_BACKEND && had_plugin &&
         !ir_has_mark(function, INLINE_ONLY_ATTRIBUTE);
}

/* A guard takes the address of a function or a table, so its symbol must be there at the link. A
 * local one goes with its comdat, but the linker discards no comdat of what LTO gives it. */
static bool can_refer_to(const Transform *transform, LLVMValueRef global) {
  if (LLVMGetLinkage(global) == LLVMAvailableExternallyLinkage)
    return LLVMIsAFunction(global) && is_imported(transform, global);
  return !ir_is_local(global) || !LLVMGetComdat(global) ||
         LLVMGetComdat(global) == LLVMGetComdat(transform->function) ||
         phase_is_link(transform->settings->phase);
}

static VtableTest find_table(const Transform *transform, LLVMValueRef call, LLVMValueRef target) {
  VtableTest test = vtable_guard_find_test(call, target);
  return test.table && can_refer_to(transform, test.table) ? test : (VtableTest){0};
}

/* Under --icf=safe, gold folds any destructor, as C++ cannot take the address of one. It folds no
 * data. An LTO link that runs the plugin is lld's. */
static bool may_be_folded(const Transform *transform, LLVMValueRef target) {
  return !transform->settings->link_will_reload && !phase_is_link(transform->settings->phase) &&
         name_is_destructor(ir_name(target));
}

/* Such a function may compile only where it is inlined, as when it hands an argument to assembly as
 * an immediate. Only a stale profile names it, and a guard would make a copy that stands alone. */
static bool needs_no_address(LLVMValueRef target) {
  bool may_vanish = ir_is_local(target) || (LLVMGetLinkage(target) == LLVMLinkOnceODRLinkage &&
                                            ir_has_attribute(target, ATTR_ALWAYSINLINE));
  return may_vanish && ir_is_only_called(target);
}

/* Why the call must stay as it is, though the target fits it; or NULL. */
static const char *guard_obstacle(const Transform *transform, LLVMValueRef call,
                                  LLVMValueRef target) {
  if (ir_has_attribute(transform->function, ATTR_OPTNONE))
    return "the caller is not to be optimised";
  if (ir_has_attribute(target, ATTR_DONTCALL_ERROR) || ir_has_attribute(target, ATTR_DONTCALL_WARN))
    return "the target has the attribute error or warning";
  if (needs_no_address(target))
    return "nothing takes the target's address";
  if (ir_call_has_bundle(call, host_name(LLVM_PTRAUTH_BUNDLE)))
    return "its pointer is signed";
  if (!ir_call_can_be_versioned(call))
    return "it must not be copied";
  if (may_be_folded(transform, target) && !find_table(transform, call, target).table)
    return "a destructor is guarded by its class's vtable, which is not in this module";
  return NULL;
}

static bool refuse(Verdict *verdict, Reason reason, const char *detail) {
  verdict->reason = reason;
  verdict->detail = detail;
  return false;
}

static bool target_fits(const Transform *transform, LLVMValueRef call, LLVMValueRef target,
                        Verdict *verdict) {
  if (!can_refer_to(transform, target))
    return refuse(verdict, REASON_NO_DEFINITION, "its symbol might be missing at the link");
  if (LLVMGlobalGetValueType(target) != LLVMGetCalledFunctionType(call) ||
      LLVMTypeOf(target) != LLVMTypeOf(LLVMGetCalledValue(call)))
    return refuse(verdict, REASON_SIGNATURE, NULL);
  if (LLVMGetFunctionCallConv(target) != LLVMGetInstructionCallConv(call))
    return refuse(verdict, REASON_CALLING_CONVENTION, NULL);
  const char *obstacle = shim_promotion_obstacle(call, target);
  if (obstacle)
    return refuse(verdict, REASON_SIGNATURE, obstacle);
  if (!shim_cpu_features_fit(transform->settings->analyses, transform->function, target))
    return refuse(verdict, REASON_CPU_FEATURES, NULL);
  obstacle = guard_obstacle(transform, call, target);
  if (obstacle)
    return refuse(verdict, REASON_NOT_PROMOTABLE, obstacle);
  obstacle = guard_hazards_dispatch(call, target);
  return !obstacle || refuse(verdict, REASON_DISPATCH, obstacle);
}

/* While the call waited in the queue, the function that returned its pointer was inlined. LLVM
 * promotes only calls that are still indirect, and this one needs no guard. */
static bool accept_known_target(LLVMValueRef call, LLVMValueRef target, uint64_t count,
                                Verdict *verdict) {
  if (ir_direct_callee(call) != target)
    return refuse(verdict, REASON_NOT_PROMOTABLE, "inlining has shown that it goes elsewhere");
  prof_set_call_count(call, count);
  return true;
}

/* It lies in the target's frame, so that a recording knows whose guard it belongs to. Between two
 * guards it must hold its block, or LLVM would make selects of them, and drop the probes. */
static void add_guard_probe(const Transform *transform, const CallSite *site, LLVMValueRef target,
                            uint32_t id) {
  LLVMMetadataRef subprogram = LLVMGetSubprogram(target);
  if (!transform->settings->keeps_probes || !subprogram)
    return;
  LLVMContextRef context = ir_context(target);
  LLVMModuleRef module = LLVMGetGlobalParent(target);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderBefore(builder, site->call);
  if (id == GUARD_TRIED_ID && site->promoted.count)
    ir_build_intrinsic(builder, module, "llvm.sideeffect", NULL, 0);
  LLVMInstructionSetDebugLoc(
      ir_build_block_probe(builder, module,
                           module_index_function_guid(transform->profiled->index, target), id),
      LLVMDIBuilderCreateDebugLocation(context, 0, 0, subprogram,
                                       LLVMInstructionGetDebugLoc(site->call)));
  LLVMDisposeBuilder(builder);
}

/* Zeroed if the guard is not to compare a table. `counts` are of its hits and of its misses. */
static VtableTest choose_table(const Transform *transform, LLVMValueRef call, LLVMValueRef target,
                               const uint64_t counts[2]) {
  return vtable_guard_pays(transform, (Guard){.hits = counts[0], .misses = counts[1]}) ||
                 may_be_folded(transform, target)
             ? find_table(transform, call, target)
             : (VtableTest){0};
}

static bool must_await_link(const Transform *transform, LLVMValueRef call, LLVMValueRef target,
                            VtableTest table) {
  return transform->settings->link_will_reload &&
         (guard_hazards_could_fail_link(call, target) ||
          (table.table && guard_hazards_could_fail_link(call, table.table)));
}

/* Returns the direct call. */
static LLVMValueRef add_guard(Transform *transform, LLVMValueRef call, LLVMValueRef target,
                              VtableTest table, const uint64_t counts[2], uint64_t *size) {
  LLVMValueRef direct = shim_promote_call(
      call, target, prof_branch_weights(transform->arena, ir_context(call), counts, 2));
  ir_keep_address_unique(target);
  *size += GUARD_SIZE;
  Guard guard = {call, direct, counts[0], counts[1]};
  if (may_be_folded(transform, target))
    vtable_guard_replace(transform, table, guard);
  else if (table.table && vtable_guard_precede(transform, table, guard))
    *size += VTABLE_GUARD_SIZE;
  return direct;
}

static void divide_counts(Transform *transform, const CallSite *site, LLVMValueRef direct,
                          Guid target, const uint64_t counts[2]) {
  Arena *arena = transform->arena;
  Probe probe;
  if (ir_read_probe(site->call, &probe)) {
    double taken = (double)counts[0] / (double)(counts[0] + counts[1]);
    ir_set_probe_factor(direct, probe.factor * taken);
    ir_set_probe_factor(site->call, probe.factor * (1 - taken));
  }
  double *share = NEW(arena, double);
  *share = site->share;
  map_slot(arena, &transform->profiled->fixed_shares, key_of(direct))->pointer = share;
  map_slot(arena, &transform->profiled->fixed_shares, key_of(site->call))->pointer = share;
  map_slot(arena, &transform->profiled->fixed_counts, key_of(LLVMGetInstructionParent(direct)))
      ->number = counts[0];
  prof_set_call_count(direct, counts[0]);
  /* Annotation lists the remaining targets, from these marks. */
  Guids promoted = prof_value_profile(arena, site->call).promoted;
  vec_push(arena, &promoted, target);
  prof_set_call_targets(arena, site->call, counts[1], &(CallTargets){0}, &promoted);
}

bool promote_call(void *self, const CallSite *site, CallTarget target, uint64_t total,
                  CallSite *direct, uint64_t *size, Verdict *verdict) {
  Transform *transform = self;
  LLVMValueRef call = site->call;
  Guid guid = target.callee->guid;
  LLVMValueRef function = map_pointer(&transform->profiled->index->definition_by_guid, guid);
  verdict->callee = direct->callee_name = ir_profile_name(function);
  if (!ir_is_indirect_call(call))
    return accept_known_target(call, function, target.count, verdict);
  if (!target_fits(transform, call, function, verdict))
    return false;
  const uint64_t counts[] = {target.count, total - target.count};
  VtableTest table = choose_table(transform, call, function, counts);
  if (must_await_link(transform, call, function, table))
    return refuse(verdict, REASON_AWAITS_LINK, NULL);

  add_guard_probe(transform, site, function, GUARD_TRIED_ID);
  direct->call = add_guard(transform, call, function, table, counts, size);
  add_guard_probe(transform, site, function, GUARD_MISSED_ID);
  divide_counts(transform, site, direct->call, guid, counts);
  return true;
}
