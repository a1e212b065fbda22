#include "tools/sampler/core/unwind.h"

#include "tools/sampler/core/trace.h"

/* Returns NULL for an address in no module. */
static const CachedFrame *frame_at(Engine *engine, uint64_t pc) {
  CachedFrame *frame = &engine->frames[hash_pc(pc, FRAME_CACHE_BITS)];
  if (pc && frame->pc == pc)
    return frame;
  const Module *module = modules_find(&engine->modules, pc);
  if (!module)
    return NULL;
  FrameRule rule = cfi_find_rule(module->unwind_table, pc);
  *frame = (CachedFrame){pc, source_address(&module->source, pc), rule};
  return frame;
}

static uint64_t word_at(uint64_t address) {
  return *(const volatile uint64_t *)memory_at(address);
}

void unwind_into_log(Engine *engine, uint64_t pc) {
  FrameRegisters registers = arch_frame_registers(&engine->cache);
  uint64_t *bases = registers.bases;
  const CachedFrame *frame = frame_at(engine, pc);
  for (int count = 0; frame && frame->rule.base != BASE_NONE && count < MOST_FRAMES; count++) {
    uint64_t caller_stack = bases[frame->rule.base] + (uint64_t)frame->rule.offset;
    /* Only a function whose return address is still in a register can do without stack. */
    int32_t return_at = frame->rule.return_at;
    if (return_at ? caller_stack <= bases[BASE_SP] : !registers.link)
      return;
    for (FrameBase base = BASE_FP; base < BASE_NONE; base++)
      if (frame->rule.saved_at[base] == REGISTER_LOST)
        bases[base] = 0; /* which ends the walk at a frame that is based on it */
      else if (frame->rule.saved_at[base])
        bases[base] = word_at(caller_stack + (uint64_t)frame->rule.saved_at[base]);
    bases[BASE_SP] = caller_stack;
    pc = return_at ? word_at(caller_stack + (uint64_t)return_at) : registers.link;
    pc &= registers.address_mask;
    registers.link = 0;               /* each caller has overwritten its own */
    frame = frame_at(engine, pc - 1); /* a call that never returns may end its function */
    if (frame)
      trace_add(engine, entry_make(ENTRY_FRAME, frame->address + 1, 0));
    atomic_signal_fence(memory_order_seq_cst);
  }
}
