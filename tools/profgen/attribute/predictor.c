#include "tools/profgen/attribute/predictor.h"

enum { MOST_CONFIDENCE = 3, WARMING_USES = 32 };

/* The last 0, 4, 12 and 32 taken branches. */
static const uint64_t HISTORY_MASKS[PREDICTOR_TABLES] = {0, 0xff, 0xffffff, UINT64_MAX};

/* The entries that one run can have, under the present history. */
typedef struct Lookup {
  Prediction *entries[PREDICTOR_TABLES];
  uint16_t tags[PREDICTOR_TABLES];
  unsigned longest; /* the table that predicts */
} Lookup;

static inline Lookup look_up(Predictor *predictor, CodeAddress start) {
  Lookup lookup = {.longest = 0};
  uint64_t place = start * 0xc2b2ae3d27d4eb4f;
#pragma GCC unroll 4
  for (unsigned table = 0; table < PREDICTOR_TABLES; table++) {
    uint64_t hash = ((predictor->history & HISTORY_MASKS[table]) ^ place) * 0x9e3779b97f4a7c15;
    lookup.entries[table] = &predictor->tables[table][hash >> (64 - PREDICTOR_INDEX_BITS)];
    lookup.tags[table] = (uint16_t)(hash >> 32) | 1;
    lookup.longest = lookup.entries[table]->tag == lookup.tags[table] ? table : lookup.longest;
  }
  return lookup;
}

/* An entry that has been right gives way only to several claims. */
static bool claim(const Lookup *lookup, unsigned table, uint16_t length) {
  Prediction *entry = lookup->entries[table];
  if (entry->confidence) {
    entry->confidence--;
    return false;
  }
  *entry = (Prediction){.tag = lookup->tags[table], .length = length};
  return true;
}

static void learn_from_miss(const Lookup *lookup, uint16_t length) {
  Prediction *entry = lookup->entries[lookup->longest];
  if (entry->confidence)
    entry->confidence--;
  else
    entry->length = length;
  for (unsigned table = lookup->longest + 1; table < PREDICTOR_TABLES; table++)
    if (claim(lookup, table, length))
      break;
}

uint32_t predictor_run(Predictor *predictor, CodeAddress start, CodeAddress from,
                       CodeAddress missed[PREDICTOR_MOST_MISSES]) {
  uint32_t count = 0;
  for (unsigned part = 0; part < PREDICTOR_MOST_MISSES && from - start <= UINT16_MAX; part++) {
    uint16_t length = (uint16_t)(from - start);
    Lookup lookup = look_up(predictor, start);
    Prediction *base = lookup.entries[0], *entry = lookup.entries[lookup.longest];
    if (base->tag != lookup.tags[0]) {
      claim(&lookup, 0, length);
      break;
    }
    bool is_warm = base->uses == WARMING_USES;
    base->uses += !is_warm;
    uint16_t predicted = entry->length;
    if (predicted == length) {
      entry->confidence += entry->confidence < MOST_CONFIDENCE;
      break;
    }
    learn_from_miss(&lookup, length);
    if (is_warm)
      missed[count++] = start + (predicted < length ? predicted : length);
    if (predicted > length)
      break;
    start += predicted + 1U;
  }
  predictor_pass(predictor, from);
  return count;
}
