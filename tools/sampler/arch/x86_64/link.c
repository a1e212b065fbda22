/* Links the exits of runs.
 *
 * A burst finds the branch predictor cold, and then each taken branch of a copy costs tens of
 * nanoseconds. So a link takes the place of its exit's jump wherever it can, and the path that the
 * program first took runs straight through the cache. */
#include "tools/sampler/arch/x86_64/writer.h"

/* Drops the rest of the newest run, and turns the exit's branch round to lead there instead. */
static void turn_round(Writer *writer, const Exit *exit, const uint8_t *stub) {
  CodeCache *cache = writer->cache;
  cache->exit_count = (uint32_t)(exit - cache->exits) + 1;
  cache->stubs_used = (uint32_t)(stub - cache->code) + STUB_BYTES;
  while (cache->origin_count && cache->origins[cache->origin_count - 1].code >= exit->jump)
    cache->origin_count--;
  writer->at = cache->code + exit->jump - sizeof(int32_t);
  writer->at[-1] ^= 1;
  aim_at_exit(writer, (Exit){.kind = EXIT_ONWARD, .pc = exit->pc + exit->length});
}

/* Jumps if r11 has reached the limit, by a distance that is still to be filled in at the result. It
 * borrows the log's next entry for rcx, whose top byte is then 0 instead of 255. */
static uint8_t *check_log(Writer *writer) {
  PUT(writer, 0x49, 0x89, 0x0b, 0x41, 0x8d, 0x8b); /* mov [r11], rcx; lea ecx, [r11 - limit] */
  put_word(writer, (uint32_t)-(uintptr_t)writer->cache->log_limit);
  PUT(writer, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9, 0xe3, 0); /* bswap ecx; movzx ecx, cl; jrcxz */
  uint8_t *distance = writer->at - 1;
  PUT(writer, 0x49, 0x8b, 0x0b); /* mov rcx, [r11] */
  return distance;
}

void arch_link(CodeCache *cache, const Exit *exit, const Block *block) {
  enum { FULL_LOG_BYTES = 3 + JUMP_BYTES };
  Writer writer = {.cache = cache, .at = cache->code + cache->code_used};
  uint8_t *end = cache->code + exit->jump;
  Writer patch = {.at = end - sizeof(int32_t)};
  const uint8_t *stub = end + x86_signed(patch.at, sizeof(int32_t));
  const uint8_t *target = block ? cache->code + block->code : NULL;
  bool logs = exit->kind == EXIT_CONDITIONAL, is_jump = end[-JUMP_BYTES] == JMP_REL32;
  if (target && !logs && !exit->is_backward) {
    put_relative(&patch, target, 0);
    return;
  }
  if (logs && !is_jump && exit >= cache->exits + cache->newest_exits)
    turn_round(&writer, exit, stub);
  else if (!logs && is_jump && end == writer.at)
    writer.at -= JUMP_BYTES;
  else
    put_relative(&patch, writer.at, 0);
  cache->newest_exits = cache->exit_count;

  if (logs || exit->is_backward)
    add_origin(&writer, exit->pc, RAX, false);
  uint8_t *when_full = exit->is_backward ? check_log(&writer) : NULL;
  if (logs) {
    TraceEntry entry =
        entry_make(ENTRY_JUMP, exit->address, exit->address + (uint32_t)exit->distance);
    log_from(&writer, entry);
    log_to(&writer, entry);
    advance_log(&writer);
  }
  if (target || when_full)
    put_jump(&writer, target ? target : writer.at + JUMP_BYTES + FULL_LOG_BYTES);
  if (when_full) {
    *when_full = (uint8_t)(writer.at - (when_full + 1));
    PUT(&writer, 0x49, 0x8b, 0x0b); /* mov rcx, [r11] */
    put_jump(&writer, stub);
  }
  cache->code_used = offset_of(&writer);
}
