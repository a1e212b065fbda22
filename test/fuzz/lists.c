/* The small formats that have one item on each line. */
#include "profile/formats/layout_file.h"
#include "profile/formats/remapping_rules.h"
#include "test/fuzz/fuzz.h"
#include "tools/afdo/accuracy/block_counts.h"

void fuzz_remapping(Str input) {
  Arena arena = {0};
  Error error;
  RemappingRules rules;
  if (remapping_rules_parse(&arena, "input", input, &rules, &error))
    for (uint32_t i = 0; i < rules.count; i++) {
      const RemappingRule *rule = &rules.items[i];
      fuzz_require(rule->kind < FRAGMENT_KIND_COUNT, "a rule has a known kind");
      fuzz_require(rule->first.length && rule->second.length, "a rule has two manglings");
      fuzz_require(!i || rule[-1].line < rule->line, "each rule has a line of its own");
    }
  arena_free(&arena);
}

void fuzz_layout(Str input) {
  Arena arena = {0};
  Error error;
  LayoutEntries entries;
  if (layout_file_check("input", input, &error) &&
      layout_file_read(&arena, "input", input, &entries, &error))
    for (uint32_t i = 0; i < entries.count; i++) {
      FunctionLayout layout;
      fuzz_require(layout_file_read_blocks(&arena, entries.items[i].blocks, &layout) &&
                       layout.ran.count,
                   "a function of a valid file has an entry block");
    }
  arena_free(&arena);
}

/* What afdo-counts wrote, a form feed, and then what opt printed of the raw counts. */
void fuzz_block_counts(Str input) {
  Arena arena = {0};
  Error error;
  ModuleCounts counts;
  if (block_counts_parse(&arena, "input", str_take_until(&input, "\f"), &counts, &error) &&
      block_counts_take_raw(&arena, &counts, input, &error))
    for (uint32_t f = 0; f < counts.count; f++)
      for (uint32_t b = 0; b < counts.items[f].blocks.count; b++)
        fuzz_require(counts.items[f].blocks.items[b].probes.count, "a block has a probe");
  arena_free(&arena);
}
