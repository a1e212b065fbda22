#include "pass/samples.h"

#include "support/count.h"

static const char DISOWNED[] = "afdo-other-program";

void samples_disown(const Loader *loader) {
  for (uint32_t i = 0; i < loader->definitions.count; i++)
    ir_set_attribute(loader->definitions.items[i], DISOWNED, true);
}

bool samples_are_disowned(LLVMValueRef function) {
  return ir_has_attribute(function, DISOWNED);
}

SampleFates sample_fates(const Loader *loader, LLVMValueRef function, Guid guid) {
  SampleTally tally = contexts_tally(&loader->contexts, guid);
  SampleFates fates = {.lost = samples_are_disowned(function) ? 0 : tally.stale};
  for (const Match *match = edits_find_match(&loader->edits, guid); match; match = match->next) {
    fates.recovered = count_add(fates.recovered, match->placed_samples);
    fates.lost = count_add(fates.lost, count_subtract(match->samples, match->placed_samples));
  }
  bool is_renamed = edits_find_rename(&loader->edits, guid);
  fates.recovered = is_renamed ? tally.fitting : count_min(fates.recovered, tally.fitting);
  fates.applied = tally.fitting - fates.recovered;
  return fates;
}
