/* A branch predictor, run over our sampler's traces to find the branches that a processor gets
 * wrong.
 *
 * A trace has only the taken branches, and the recorder may not have the code. So, like the front
 * end of a processor, this predicts where each straight run of code ends. If the run ends sooner,
 * the branch that ended it was mispredicted. If it goes on, the branch that was to end it was, and
 * the rest is predicted as a run of its own. The targets of indirect branches are not predicted.
 *
 * The tables are those of Seznec's TAGE: of the entries that match, that with the longest history
 * counts, and a miss makes one with a longer history. */
#ifndef AFDO_TOOLS_PROFGEN_ATTRIBUTE_PREDICTOR_H
#define AFDO_TOOLS_PROFGEN_ATTRIBUTE_PREDICTOR_H

#include "tools/sampler/channel.h"

enum {
  PREDICTOR_HISTORY = 32, /* taken branches */
  PREDICTOR_TABLES = 4,
  PREDICTOR_INDEX_BITS = 12,
  PREDICTOR_MOST_MISSES = 4, /* in one run */
};

typedef struct Prediction {
  uint16_t tag;
  uint16_t length; /* from the start of the run to its branch */
  uint8_t confidence;
  uint8_t uses; /* in the table without history: of this run, up to the number that warms it */
} Prediction;

/* A zeroed one knows nothing. It goes on learning from trace to trace. */
typedef struct Predictor {
  uint64_t history;
  Prediction tables[PREDICTOR_TABLES][1 << PREDICTOR_INDEX_BITS];
} Predictor;

/* The code ran from `start` to a branch at `from`, which was taken. Puts the addresses of the
 * mispredicted branches in `missed`, and returns their number. A processor has seen the code far
 * more often than a sampler, so misses count only once a run has been seen a few times. */
uint32_t predictor_run(Predictor *predictor, CodeAddress start, CodeAddress from,
                       CodeAddress missed[PREDICTOR_MOST_MISSES]);

/* Adds a run to the history, and learns nothing from it. */
static inline void predictor_pass(Predictor *predictor, CodeAddress from) {
  predictor->history = predictor->history << 64 / PREDICTOR_HISTORY ^ from * 0x9e3779b1 >> 24;
}

#endif
