#include "tools/sampler/core/dispatch.h"

#include "tools/sampler/core/unwind.h"

#include <errno.h>
#include <time.h>

/* How far before its end a slot starts to look for a safe place to be closed. */
enum { CUT_MARGIN = 16 };

static bool recorder_is_waiting(const Channel *channel) {
  return !channel->closed && arch_system_call(SYS_kill, channel->recorder_pid, 0, 0, 0) != -ESRCH;
}

/* The lowest slots are preferred, so that few pages are ever touched. */
static ChannelSlot *take_slot(Channel *channel) {
  for (;;) {
    for (uint32_t i = 0; i < CHANNEL_SLOTS; i++) {
      int32_t state = SLOT_FREE;
      if (channel->slot_states[i] == SLOT_FREE &&
          atomic_compare_exchange_strong(&channel->slot_states[i], &state, sampler.pid))
        return &channel->slots[i];
    }
    if (!channel->exact || !recorder_is_waiting(channel)) {
      channel->dropped++;
      return NULL;
    }
    arch_system_call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 1000000}, 0, 0, 0);
  }
}

static bool open_slot(Burst *burst, uint64_t start, bool starts_burst) {
  burst->slot = take_slot(sampler.channel);
  if (!burst->slot)
    return false;
  burst->slot->pid = (uint32_t)sampler.pid;
  burst->slot->tid = (uint32_t)arch_system_call(SYS_gettid, 0, 0, 0, 0);
  burst->slot->start = start;
  burst->slot->starts_burst = starts_burst;
  burst->branch_count = 0;
  const uint32_t longest = SLOT_BRANCHES - CUT_MARGIN;
  burst->cut_at = burst->branches_left < longest ? burst->branches_left : longest;
  return true;
}

static void close_slot(Engine *engine, uint64_t pc) {
  Burst *burst = &engine->burst;
  ChannelSlot *slot = burst->slot;
  slot->branch_count = burst->branch_count;
  slot->end = ADDRESS_ELSEWHERE;
  slot->frame_count = 0;
  engine_guard(engine, unwind_into_slot, pc); /* a fault leaves the frames found so far */
  sampler.channel->slot_states[slot - sampler.channel->slots] = SLOT_READY;
  burst->branches_left -=
      burst->branch_count < burst->branches_left ? burst->branch_count : burst->branches_left;
  burst->slot = NULL;
}

__attribute__((noinline)) static const uint8_t *end_burst(Engine *engine, uint64_t pc,
                                                          Ending ending) {
  if (engine->burst.slot)
    close_slot(engine, pc);
  engine->burst.resume_pc = pc;
  engine->burst.ending = ending;
  return NULL;
}

static void log_branch(Burst *burst, uint64_t from, uint64_t to) {
  burst->slot->branches[burst->branch_count++] = (ChannelBranch){from, to};
}

__attribute__((noinline)) static const uint8_t *next_slot(Engine *engine, const Block *block) {
  close_slot(engine, block->pc);
  if (!engine->burst.branches_left)
    return end_burst(engine, block->pc, ENDING_DONE);
  if (!open_slot(&engine->burst, block->channel_pc, false))
    return end_burst(engine, block->pc, ENDING_STOPPED);
  return block->code;
}

static bool link_exit(Engine *engine, Exit *exit, uint64_t pc) {
  const uint32_t *entry = engine_block_entry(engine, pc);
  if (!*entry)
    engine_guard(engine, engine_add_block, pc);
  if (*entry)
    exit->to = engine->blocks[*entry - 1];
  return *entry != 0;
}

/* The branch was taken, though its target is not followed. */
__attribute__((noinline)) static const uint8_t *end_at_target(Engine *engine, const Exit *exit,
                                                              uint64_t pc, Ending ending) {
  if (exit->kind > EXIT_SAFE_BRANCH)
    return end_burst(engine, pc, ending);
  uint64_t target = ADDRESS_ELSEWHERE;
  for (uint32_t i = 0; i < engine->modules.count; i++)
    if (engine->modules.items[i].code.start <= pc && pc < engine->modules.items[i].code.end)
      target = pc + engine->modules.items[i].to_channel;
  log_branch(&engine->burst, exit->channel_from, target);
  return end_burst(engine, pc, ending);
}

const uint8_t *dispatch_exit(Engine *engine) {
  Exit *exit = &engine->cache.exits[engine->cache.state.exit];
  Burst *burst = &engine->burst;
  uint64_t pc = exit->indirect ? engine->cache.state.target : exit->to.pc;
  if (exit->kind >= EXIT_SYSTEM_CALL)
    return end_burst(engine, pc, exit->kind == EXIT_STOP ? ENDING_STOPPED : ENDING_SYSTEM_CALL);
  if (engine->epoch != atomic_load_explicit(&modules_epoch, memory_order_relaxed))
    return end_at_target(engine, exit, pc, ENDING_DONE);
  if ((!exit->to.code || exit->to.pc != pc) && !link_exit(engine, exit, pc))
    return end_at_target(engine, exit, pc, engine->full ? ENDING_DONE : ENDING_STOPPED);

  if (exit->kind <= EXIT_SAFE_BRANCH) {
    log_branch(burst, exit->channel_from, exit->to.channel_pc);
    if (burst->branch_count >= burst->cut_at &&
        (exit->kind == EXIT_SAFE_BRANCH || burst->branch_count == burst->cut_at + CUT_MARGIN))
      return next_slot(engine, &exit->to);
  } else if (exit->kind == EXIT_START && !open_slot(burst, exit->to.channel_pc, true)) {
    return end_burst(engine, pc, ENDING_STOPPED);
  }
  return exit->to.code;
}
