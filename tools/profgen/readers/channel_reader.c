/* The recorded program can write anywhere in the channel, if only by a wild pointer. So a slot is
 * copied before it is read, and nothing in it is used as an index unchecked. */
#include "tools/profgen/readers/channel_reader.h"

#include "support/count.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static void meet_segment(ChannelReader *reader, uint32_t number) {
  Binaries *binaries = &reader->profgen->binaries;
  ChannelSegment segment = {.path = "code in no file"};
  if (number && number <= CHANNEL_SEGMENTS)
    memcpy(&segment, &reader->channel->segments[number - 1], sizeof segment);
  Str path = {segment.path, strnlen(segment.path, sizeof segment.path)};
  BuildId id = build_id_from_bytes(segment.build_id, segment.build_id_length);
  KnownSegment *known = &reader->segments[number];
  *known =
      (KnownSegment){profgen_identify(reader->profgen, path, id), segment.offset, segment.size, 0};
  uint32_t binary = known->file->binary;
  if (binary && segment.size &&
      address_of_offset(binaries, binary, segment.offset + segment.size - 1))
    known->first = address_of_offset(binaries, binary, segment.offset);
  if (reader->copy)
    perf_writer_describe(reader->copy, number, known->file, segment.offset, segment.size,
                         reader->profgen->adopts_binaries ? segment.is_program : binary == 1);
}

static const KnownSegment *segment_of(ChannelReader *reader, uint64_t address) {
  uint32_t number = (uint32_t)count_min(address >> SEGMENT_SHIFT, CHANNEL_SEGMENTS + 1);
  if (!reader->segments[number].file)
    meet_segment(reader, number);
  return &reader->segments[number];
}

static Address translate(ChannelReader *reader, uint64_t address) {
  const KnownSegment *segment = segment_of(reader, address);
  uint64_t into = address_offset(address) - segment->offset;
  return segment->first && into < segment->size ? segment->first + into : 0;
}

static void take_sample(ChannelReader *reader, const ChannelSlot *slot) {
  uint64_t frames[SLOT_FRAMES];
  Sample sample = {translate(reader, slot->end),
                   frames,
                   reader->branches,
                   slot->frame_count,
                   slot->branch_count,
                   true,
                   translate(reader, slot->start)};
  bool matched = sample.ip != 0;
  for (uint32_t i = 0; i < slot->frame_count; i++)
    frames[i] = translate(reader, slot->frames[i]);
  for (uint32_t i = 0; i < slot->branch_count; i++) {
    Branch branch = {translate(reader, slot->branches[i].from),
                     translate(reader, slot->branches[i].to)};
    reader->branches[slot->branch_count - 1 - i] = branch;
    matched |= branch.from != 0;
  }
  segment_of(reader, slot->start)->file->samples++;
  bool is_new_moment = slot->starts_burst || reader->thinning;
  reader->burst_count += is_new_moment;
  reader->profgen->quality.bursts += is_new_moment && matched;
  if (matched)
    profgen_add_sample(reader->profgen, &sample);
  if (reader->copy)
    perf_writer_add(reader->copy, slot);
}

uint32_t channel_reader_drain(ChannelReader *reader) {
  Channel *channel = reader->channel;
  ChannelSlot *slot = &reader->slot;
  uint32_t taken = 0;
  for (uint32_t i = 0; i < CHANNEL_SLOTS; i++) {
    if (channel->slot_states[i] != SLOT_READY)
      continue;
    taken++;
    if (reader->thinning && erand48(reader->random) * reader->thinning >= 1) {
      channel->slot_states[i] = SLOT_FREE;
      continue;
    }
    memcpy(slot, &channel->slots[i], offsetof(ChannelSlot, branches));
    slot->frame_count = (uint32_t)count_min(slot->frame_count, SLOT_FRAMES);
    slot->branch_count = (uint32_t)count_min(slot->branch_count, SLOT_BRANCHES);
    memcpy(slot->branches, channel->slots[i].branches, slot->branch_count * sizeof *slot->branches);
    channel->slot_states[i] = SLOT_FREE;
    take_sample(reader, slot);
  }
  return taken;
}

void channel_reader_reclaim(Channel *channel) {
  for (uint32_t i = 0; i < CHANNEL_SLOTS; i++) {
    int32_t owner = channel->slot_states[i];
    if (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH)
      atomic_compare_exchange_strong(&channel->slot_states[i], &owner, SLOT_FREE);
  }
}
