#include "profile/lines.h"

#include "support/count.h"

/* A macro can put thousands of blocks on one line, and each would look at all. */
enum { MOST_RECORDS_OF_LINE = 64 };

typedef struct Line {
  const Record *first, *end;
} Line;

static Line line_of(const Node *node, uint32_t line) {
  const Record *records = node->body.items;
  uint32_t first = 0;
  for (uint32_t high = node->body.count; first < high;) {
    uint32_t middle = first + (high - first) / 2;
    if (records[middle].at.id < line)
      first = middle + 1;
    else
      high = middle;
  }
  uint32_t end = first;
  while (end < node->body.count && end - first < MOST_RECORDS_OF_LINE && records[end].at.id == line)
    end++;
  return first < end ? (Line){records + first, records + end} : (Line){0};
}

bool lines_count(const Node *node, Location at, bool comparable, uint64_t *count) {
  if (comparable) {
    const Record *record = node_find_record(node, at);
    *count = record ? record->count : 0;
    return record;
  }
  /* Not knowing which part of the line this is matters only if the parts differ. */
  Line line = line_of(node, at.id);
  uint64_t least = UINT64_MAX;
  *count = 0;
  for (const Record *record = line.first; record != line.end; record++) {
    least = count_min(least, record->count);
    *count = count_max(*count, record->count);
  }
  return line.first && *count - least <= *count / 4;
}

/* contexts_prepare() has made each inlinee a target of its call. */
Location lines_find_call(const Node *node, Location at, bool comparable, Guid callee) {
  const Record *best = node_find_record(node, at);
  if (best && (callee ? record_find_target(best, callee) != NULL : comparable))
    return at;
  best = NULL;
  Line line = callee || !comparable ? line_of(node, at.id) : (Line){0};
  for (const Record *record = line.first; record != line.end; record++) {
    /* With discriminators to go by, a call that is there and never ran is not its neighbour. */
    if (callee && record_find_target(record, callee) && !(comparable && node_find_record(node, at)))
      return record->at;
    if (!callee && record->targets.count > (best ? best->targets.count : 0))
      best = record;
  }
  return best ? best->at : at;
}
