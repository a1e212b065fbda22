#include "pass/report/block_counts.h"

#include "pass/ir/descriptors.h"
#include "pass/ir/probe.h"
#include "pass/ir/prof.h"
#include "pass/session/session.h"
#include "support/buffer.h"
#include "support/file.h"
#include "support/map.h"
#include "support/text.h"

static uint64_t block_count(ShimAnalyses *analyses, LLVMBasicBlockRef block, uint64_t entry_count) {
  if (!entry_count)
    return 0;
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(block));
  uint64_t unit = shim_block_frequency(analyses, entry);
  __uint128_t scaled = (__uint128_t)entry_count * shim_block_frequency(analyses, block);
  __uint128_t count = unit ? (scaled + unit / 2) / unit : 0;
  return count > UINT64_MAX ? UINT64_MAX : (uint64_t)count;
}

static void dump_block(Buffer *out, LLVMBasicBlockRef block, Guid owner, uint64_t count) {
  Buffer ids = {.arena = out->arena};
  unsigned line = 0;
  FOR_EACH_IN_BLOCK (instruction, block) {
    Probe probe;
    if (ir_is_block_probe(instruction) && ir_block_probe_owner(instruction) == owner &&
        ir_read_probe(instruction, &probe)) {
      buffer_text(&ids, ids.length ? "," : "");
      buffer_decimal(&ids, probe.id);
    }
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    if (ids.length && !line && location)
      line = LLVMDILocationGetLine(location);
  }
  if (ids.length)
    buffer_text(out,
                arena_printf(out->arena, "block %" PRIu64 " %u %.*s %s\n", count, line,
                             STR_ARG(buffer_contents(&ids)),
                             text_printable(out->arena, str_from(LLVMGetBasicBlockName(block)))));
}

static Str source_of(LLVMValueRef function) {
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  LLVMMetadataRef file = subprogram ? LLVMDIScopeGetFile(subprogram) : NULL;
  if (!file)
    return ir_source_file(LLVMGetGlobalParent(function));
  unsigned length;
  const char *name = LLVMDIFileGetFilename(file, &length);
  return (Str){name, length};
}

/* By its probes, as a pass may have renamed the function. */
static bool find_owner(LLVMValueRef function, Guid *owner) {
  FOR_EACH_IN_FUNCTION (instruction, function) {
    if (ir_is_block_probe(instruction)) {
      *owner = ir_block_probe_owner(instruction);
      return true;
    }
  }
  return false;
}

static void dump_function(Buffer *out, ShimAnalyses *analyses, LLVMValueRef function,
                          const Map *numbers) {
  Arena *arena = out->arena;
  Guid owner;
  if (!find_owner(function, &owner) || !map_find(numbers, owner))
    return;
  uint64_t entry_count;
  bool counted = prof_entry_count(arena, function, &entry_count);
  buffer_text(
      out, arena_printf(arena, "function %" PRIu64 " %s %s %s\nfile %s\n",
                        map_number(numbers, owner), ir_is_local(function) ? "local" : "shared",
                        counted ? "counted" : "unknown", text_printable(arena, ir_name(function)),
                        text_printable(arena, source_of(function))));
  for (LLVMBasicBlockRef block = LLVMGetEntryBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    dump_block(out, block, owner, block_count(analyses, block, counted ? entry_count : 0));
}

static bool write_module(Arena *arena, const PassRun *run, Error *error) {
  if (!*run->parameters)
    return fail(error, "afdo-counts has no file; write afdo-counts<FILE>");
  if (!descriptors_exist(run->module))
    return fail(error, "%.*s has no probes; run afdo-probes before afdo-counts",
                STR_ARG(ir_source_file(run->module)));
  Descriptors descriptors = descriptors_read(arena, run->module);
  Map numbers = {0};
  for (uint32_t i = descriptors.count; i--;)
    map_slot(arena, &numbers, descriptors.items[i].function)->number = i;
  Buffer out = {.arena = arena};
  FOR_EACH_DEFINITION (function, run->module)
    dump_function(&out, run->analyses, function, &numbers);
  return file_write(run->parameters, buffer_contents(&out), error);
}

bool block_counts_write(const PassRun *run) {
  Arena arena = {0};
  Error error;
  if (!write_module(&arena, run, &error))
    session_fail(run->module, run->pipeline->phase, error.message);
  arena_free(&arena);
  return false;
}
