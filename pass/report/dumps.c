#include "pass/report/dumps.h"

#include "pass/report/record.h"

static void save(Dumps *dumps, const char *stage, Str text) {
  Arena arena = {0};
  const char *path = arena_printf(&arena, "%s/%s.%s", dumps->folder,
                                  record_file_stem(&arena, dumps->session), stage);
  dumps->failed = dumps->failed || !file_make_folder(dumps->folder, &dumps->error) ||
                  !file_write(path, text, &dumps->error);
  arena_free(&arena);
}

void dumps_write_profile(Dumps *dumps, const char *stage, const Profile *profile) {
  if (!dumps->folder)
    return;
  Arena arena = {0};
  Buffer text = {.arena = &arena};
  Error error;
  bool written =
      profile_write(profile, (WriteOptions){.format = FORMAT_TEXT}, sink_into(&text), &error);
  save(dumps, stage, written ? buffer_contents(&text) : str_from(error.message));
  arena_free(&arena);
}

void dumps_write_module(Dumps *dumps, const char *stage) {
  if (!dumps->folder)
    return;
  char *text = LLVMPrintModuleToString(dumps->session->module);
  save(dumps, stage, str_from(text));
  LLVMDisposeMessage(text);
}

static void add_number(Buffer *out, const char *before, uint64_t number) {
  buffer_text(out, before);
  buffer_decimal(out, number);
}

static unsigned first_line(LLVMBasicBlockRef block) {
  FOR_EACH_IN_BLOCK (instruction, block) {
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction);
    if (location && LLVMDILocationGetLine(location))
      return LLVMDILocationGetLine(location);
  }
  return 0;
}

void dumps_add_counts(Dumps *dumps, LLVMValueRef function, const IrCfg *cfg,
                      const BlockSample *samples, Flow flow) {
  Buffer *out = &dumps->counts;
  if (!dumps->folder)
    return;
  buffer_append(out, ir_name(function));
  for (uint32_t block = 0; block < cfg->graph.node_count; block++) {
    add_number(out, "\n  block ", block);
    add_number(out, ", line ", first_line(cfg->blocks[block]));
    if (samples[block].known)
      add_number(out, ": sampled ", samples[block].count);
    else
      buffer_text(out, ": unknown");
    add_number(out, ", inferred ", flow.blocks[block]);
    for (uint32_t e = cfg->graph.first[block]; e < cfg->graph.first[block + 1]; e++) {
      add_number(out, "; ", flow.edges[e]);
      add_number(out, " to ", cfg->graph.edges[e].to);
    }
  }
  buffer_byte(out, '\n');
}

void dumps_write_counts(Dumps *dumps, const char *stage) {
  if (dumps->folder)
    save(dumps, stage, buffer_contents(&dumps->counts));
}
