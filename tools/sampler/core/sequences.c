/* Finds the restartable sequences of librseq, TCMalloc and their like, which must run in place.
 *
 * Code that opens one first takes the address of its descriptor, whose layout gives it away. So
 * only data that the program is about to use is read. */
#include "tools/sampler/core/sampler.h"

#include <string.h>
#include <sys/rseq.h>

enum {
  SEQUENCE_FLAGS = RSEQ_CS_FLAG_NO_RESTART_ON_PREEMPT | RSEQ_CS_FLAG_NO_RESTART_ON_SIGNAL |
                   RSEQ_CS_FLAG_NO_RESTART_ON_MIGRATE,
  /* One that is much longer would be interrupted each time. */
  LONGEST_SEQUENCE = 4096,
};

/* The kernel wants the thread's signature in front of the abort handler, and every library uses the
 * C library's. It tells a descriptor from a table of function pointers and small numbers. */
static bool has_signature(const CodeSource *source, uint64_t handler) {
  uint32_t signature = 0;
  if (range_holds(source->code, handler - sizeof signature))
    memcpy(&signature, memory_at(handler - sizeof signature), sizeof signature);
  return signature == RSEQ_SIG;
}

bool sequences_is_descriptor(const CodeSource *source, uint64_t address) {
  bool is_data = false;
  for (unsigned i = 0; i < SOURCE_DATA_RANGES; i++)
    is_data |= range_holds(source->data[i], address);
  if (!is_data || address % sizeof(struct rseq_cs))
    return false;
  const volatile struct rseq_cs *sequence = memory_at(address);
  uint64_t start = sequence->start_ip, length = sequence->post_commit_offset;
  return !sequence->version && sequence->flags <= SEQUENCE_FLAGS && length &&
         length <= LONGEST_SEQUENCE && range_holds(source->code, start) &&
         range_holds(source->code, sequence->abort_ip) && sequence->abort_ip - start >= length &&
         has_signature(source, sequence->abort_ip);
}
