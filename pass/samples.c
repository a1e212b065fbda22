#include "pass/samples.h"

#include "support/count.h"

SampleFates sample_fates(const Loader *loader, Guid function) {
  SampleTally tally = contexts_tally(&loader->contexts, function);
  SampleFates fates = {.lost = tally.stale};
  for (const Match *match = edits_find_match(&loader->edits, function); match;
       match = match->next) {
    fates.recovered = count_add(fates.recovered, match->placed_samples);
    fates.lost = count_add(fates.lost, count_subtract(match->samples, match->placed_samples));
  }
  bool is_renamed = edits_find_rename(&loader->edits, function);
  fates.recovered = is_renamed ? tally.fitting : count_min(fates.recovered, tally.fitting);
  fates.applied = tally.fitting - fates.recovered;
  return fates;
}
