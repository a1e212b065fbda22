#include "tools/profgen/raw/raw_samples.h"

#include "support/count.h"

#include <math.h>

void raw_free(RawSamples *raw) {
  steps_free(&raw->steps);
  arena_free(&raw->arena);
  *raw = (RawSamples){0};
}

/* --- Files --- */

Str raw_file_name(Str path) {
  Str folder, name = path;
  str_split_last(path, '/', &folder, &name);
  return str_take_until(&name, " (deleted)");
}

uint64_t raw_file_key(const RawFile *file) {
  Str id = {(const char *)file->build_id.bytes, BUILD_ID_BYTES};
  return key_extend(file->machine,
                    name_hash(build_id_is_known(file->build_id) ? id : raw_file_name(file->path)));
}

bool raw_is_runtime(Str path) {
  static const char *const PREFIXES[] = {"libc.so",        "libc.musl-", "libm.so",  "libmvec.so",
                                         "libpthread.so",  "libdl.so",   "librt.so", "libgcc_s.so",
                                         "ld-linux",       "ld-musl-",   "[vdso]",   "linux-vdso",
                                         "afdo-sampler.so"};
  for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
    if (str_starts_with(raw_file_name(path), PREFIXES[i]))
      return true;
  return false;
}

uint32_t raw_add_file(RawSamples *raw, RawFile file) {
  uint64_t key = raw_file_key(&file);
  uint32_t number = (uint32_t)map_number(&raw->file_by_key, key);
  if (number) {
    RawFile *known = &raw->files.items[number - 1];
    known->first_seen_ns = count_min(known->first_seen_ns, file.first_seen_ns);
    known->is_program |= file.is_program;
    if (str_compare(file.path, known->path) < 0)
      known->path = str_copy(&raw->arena, file.path);
    return number;
  }
  if (raw->files.count == RAW_MOST_FILES)
    return 0;
  file.path = str_copy(&raw->arena, file.path);
  vec_push(&raw->arena, &raw->files, file);
  map_slot(&raw->arena, &raw->file_by_key, key)->number = raw->files.count;
  return raw->files.count;
}

void raw_weigh_files(RawSamples *raw) {
  for (uint32_t i = 0; i < raw->files.count; i++)
    raw->files.items[i].executions = 0;
  for (uint32_t i = 0; i < raw->steps.steps.count; i++) {
    const Step *step = &raw->steps.steps.items[i];
    RawFile *file = &raw->files.items[address_binary(step->end) - 1];
    file->executions = count_add(file->executions, step->kind == STEP_VALUE ? 0 : step->count);
  }
}

/* --- Totals --- */

void raw_add_totals(RawSamples *sum, const RawSamples *window) {
  QualitySum quality = {sum->quality, sum->windows != 0};
  quality_add(&quality, window->quality);
  sum->quality = quality.total;
  sum->windows = count_add(sum->windows, window->windows);
  sum->executions = count_add(sum->executions, window->executions);
}

double raw_unit(const RawSamples *raw) {
  return fmax((double)raw->executions / (double)count_max(raw->quality.branches, 1), 1);
}

Quality raw_quality(const RawSamples *raw) {
  Quality quality = raw->quality;
  if (quality.cpu_ns)
    quality.seen_ns = count_max(count_share(quality.cpu_ns, WEIGHT_SCALE / raw_unit(raw)), 1);
  return quality;
}

/* --- Folding --- */

typedef struct StackHeat {
  uint64_t count; /* with all the stacks that it is a part of */
  uint32_t stack, steps;
} StackHeat;

/* A stack comes after the one below it, which is at least as hot and has a lower number. */
static int compare_heat(const void *a, const void *b) {
  const StackHeat *x = a, *y = b;
  return x->count != y->count ? ORDER(y->count, x->count) : ORDER(x->stack, y->stack);
}

/* The hottest first. The empty stack leads. */
static StackHeat *rank_stacks(Arena *arena, const Steps *steps) {
  StackHeat *heat = NEW_ARRAY(arena, StackHeat, steps->stacks.count + 1);
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    StackHeat *own = &heat[steps->steps.items[i].stack];
    own->count = count_add(own->count, steps->steps.items[i].count);
    own->steps++;
  }
  for (uint32_t stack = steps->stacks.count; stack; stack--) {
    StackHeat *below = &heat[steps->stacks.items[stack - 1].below];
    below->count = count_add(below->count, heat[stack].count);
    heat[stack].stack = stack;
  }
  vec_sort_items(heat, steps->stacks.count + 1, sizeof *heat, compare_heat);
  return heat;
}

/* The hottest stacks stay whole, as long as they and their steps are no more than `room`. */
static void fold_stacks(Steps *steps, uint64_t room, bool keeps_a_frame) {
  Arena scratch = {0};
  Steps folded = {0};
  const StackHeat *heat = rank_stacks(&scratch, steps);
  uint32_t *heirs = NEW_ARRAY(&scratch, uint32_t, steps->stacks.count + 1);
  for (uint64_t i = 1, used = 0; i <= steps->stacks.count && heat[i].count; i++) {
    Stack stack = steps->stacks.items[heat[i].stack - 1];
    used += heat[i].steps + 1;
    if (used <= room || keeps_a_frame)
      heirs[heat[i].stack] =
          steps_push(&folded, used <= room ? heirs[stack.below] : 0, stack.return_address);
  }
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    Step step = steps->steps.items[i];
    step.stack = heirs[step.stack];
    steps_add(&folded, &step);
  }
  arena_free(&scratch);
  steps_free(steps);
  *steps = folded;
}

/* For steps without stacks. */
static void drop_rarest(Steps *steps, uint32_t most) {
  uint64_t *counts = NEW_ARRAY(&steps->arena, uint64_t, steps->steps.count);
  for (uint32_t i = 0; i < steps->steps.count; i++)
    counts[i] = steps->steps.items[i].count;
  vec_sort_items(counts, steps->steps.count, sizeof *counts, compare_counts_descending);
  uint32_t ties = 0;
  while (ties < most && counts[most - 1 - ties] == counts[most])
    ties++;
  Steps kept = {0};
  for (uint32_t i = 0; i < steps->steps.count; i++) {
    const Step *step = &steps->steps.items[i];
    bool takes_tie = step->count == counts[most] && ties;
    ties -= takes_tie;
    if (takes_tie || step->count > counts[most])
      steps_add(&kept, step);
  }
  steps_free(steps);
  *steps = kept;
}

static uint64_t size_of(const Steps *steps) {
  return (uint64_t)steps->steps.count + steps->stacks.count;
}

void raw_fold(RawSamples *raw, uint32_t most) {
  static const struct {
    uint32_t eighths; /* of the room, for stacks that stay as they are */
    bool keeps_a_frame;
  } ROUNDS[] = {{4, true}, {6, false}, {4, false}, {2, false}, {0, false}};
  for (size_t i = 0; i < COUNT_OF(ROUNDS) && size_of(&raw->steps) > most; i++)
    fold_stacks(&raw->steps, (uint64_t)most * ROUNDS[i].eighths / 8, ROUNDS[i].keeps_a_frame);
  if (size_of(&raw->steps) > most)
    drop_rarest(&raw->steps, most);
}

void raw_bound_memory(RawSamples *raw) {
  if (size_of(&raw->steps) > RAW_MEMORY_STEPS)
    raw_fold(raw, RAW_MEMORY_STEPS / 2);
}
