#include "tools/profgen/readers/processes.h"

#include "support/count.h"

/* A list, newest first, in which a mapping hides the older ones. It is never changed, so a fork
 * shares it. */
typedef struct Mapping {
  uint64_t start, end, offset;
  SeenFile *file;
  bool is_kernel; /* then `offset` is the linked address of `start` */
  const struct Mapping *older;
} Mapping;

typedef struct Process {
  const Mapping *ours;   /* of the binaries, and whatever has since been mapped over them */
  const Mapping *others; /* only to say where the samples are, if none is in a binary */
} Process;

static Process *process_of(Processes *processes, uint32_t pid) {
  MapValue *slot = map_slot(&processes->arena, &processes->by_pid, pid);
  if (!slot->pointer)
    slot->pointer = NEW(&processes->arena, Process);
  return slot->pointer;
}

static void prepend(Processes *processes, const Mapping **list, Mapping mapping) {
  Mapping *copy = NEW(&processes->arena, Mapping);
  *copy = mapping;
  copy->older = *list;
  *list = copy;
}

static bool covers(const Mapping *mapping, const Mapping *old) {
  return mapping->start <= old->start && old->end <= mapping->end;
}

/* Keeps the list short where a library is loaded again and again. */
static void drop_covered(Processes *processes, const Mapping **list, const Mapping *mapping) {
  const Mapping *last = NULL;
  for (const Mapping *old = *list; old; old = old->older)
    last = covers(mapping, old) ? old : last;
  if (!last)
    return;
  for (const Mapping *old = *list; old != last; old = old->older) {
    if (covers(mapping, old))
      continue;
    Mapping *copy = NEW(&processes->arena, Mapping);
    *copy = *old;
    *list = copy;
    list = &copy->older;
  }
  *list = last->older;
}

static void add_mapping(Processes *processes, Process *process, Mapping mapping) {
  drop_covered(processes, &process->ours, &mapping);
  bool hides_ours = false;
  for (const Mapping *old = process->ours; old; old = old->older)
    hides_ours |= mapping.start < old->end && old->start < mapping.end;
  if (mapping.file->binary || hides_ours)
    prepend(processes, &process->ours, mapping);
  else if (!processes->matched_count)
    prepend(processes, &process->others, mapping);
}

/* A kernel's mapping gives the address that one symbol had, which is how far it was moved. */
static void place_kernel(const Binary *kernel, const MapEvent *event, Mapping *mapping) {
  uint64_t symbol =
      str_contains(event->path, "_stext") ? kernel->kernel_stext : kernel->kernel_text;
  uint64_t moved = event->offset && symbol ? event->offset - symbol : 0;
  const CodeSegment *last = &kernel->segments.items[kernel->segments.count - 1];
  mapping->is_kernel = true;
  mapping->offset = kernel->segments.items[0].address;
  mapping->start = mapping->offset + moved;
  mapping->end = last->address + last->bytes.length + moved;
}

/* This list may have a mapping for every run of a binary, so searching it for covered ones would
 * take quadratic time. */
static void add_to_any(Processes *processes, Process *any, Mapping mapping) {
  const Mapping *newest = any->ours;
  if (newest && covers(&mapping, newest))
    any->ours = newest->older;
  prepend(processes, &any->ours, mapping);
}

static void on_machine(void *self, Str name) {
  Processes *processes = self;
  if (str_is(name, "x86_64"))
    processes->machine = EM_X86_64;
  else if (str_is(name, "aarch64"))
    processes->machine = EM_AARCH64;
}

static bool can_have_run(const Processes *processes, const Binary *binary) {
  return !processes->machine || binary->machine == processes->machine;
}

static void on_map(void *self, const MapEvent *event) {
  Processes *processes = self;
  if (processes->launcher && event->pid == processes->launcher)
    return;
  Binaries *binaries = &processes->profgen->binaries;
  SeenFile *file = profgen_identify(processes->profgen, event->path, event->build_id);
  Mapping mapping = {.start = event->start,
                     .end = count_add(event->start, event->length),
                     .offset = event->offset,
                     .file = file};
  Binary *binary = file->binary ? binaries_get(binaries, file->binary) : NULL;
  /* perf inject may name the processor that it ran on itself, so a build id is believed first. */
  if (binary && build_id_is_known(file->build_id) && build_id_is_known(binary->build_id))
    processes->machine = binary->machine;
  else if (binary && !can_have_run(processes, binary))
    processes->misfit = binary;
  if (binary && str_contains(event->path, KERNEL_MAPPING))
    place_kernel(binary, event, &mapping);
  processes->has_mappings = true;
  add_mapping(processes, process_of(processes, event->pid), mapping);
  /* Where processes cannot be told apart, another's library must not hide a binary. */
  Process *any = process_of(processes, UNKNOWN_PID);
  if (file->binary && event->pid != KERNEL_PID)
    add_to_any(processes, any, mapping);
  else if (!processes->matched_count && event->pid != KERNEL_PID)
    prepend(processes, &any->others, mapping);
}

static void on_fork(void *self, uint32_t parent, uint32_t child) {
  *process_of(self, child) = *process_of(self, parent);
}

static void on_exec(void *self, uint32_t pid) {
  Processes *processes = self;
  if (pid == processes->launcher)
    processes->launcher = 0;
  *process_of(processes, pid) = (Process){0};
}

static const Mapping *mapping_at(const Mapping *list, uint64_t address) {
  while (list && (address < list->start || list->end <= address))
    list = list->older;
  return list;
}

/* The mappings that a sample is read with. */
typedef struct View {
  const Binaries *binaries;
  const Process *process, *kernel;
  bool as_linked; /* the recording has no mappings, so its addresses are the first binary's own */
} View;

static Address translate(const View *view, uint64_t raw) {
  if (view->as_linked)
    return address_of_link_address(view->binaries, 1, raw);
  const Mapping *mapping = mapping_at(view->process->ours, raw);
  if (!mapping)
    mapping = mapping_at(view->kernel->ours, raw);
  if (!mapping || !mapping->file->binary)
    return 0;
  uint64_t offset = raw - mapping->start + mapping->offset;
  return mapping->is_kernel ? address_of_link_address(view->binaries, mapping->file->binary, offset)
                            : address_of_offset(view->binaries, mapping->file->binary, offset);
}

/* An offset does not say in which file. The leaf is checked against the branches, and a return
 * address against the call before it, so one from another file ends the context. */
static Address translate_frame(const View *view, uint64_t raw, bool may_be_offset) {
  Address address = translate(view, raw);
  return address || !may_be_offset ? address : address_of_offset(view->binaries, 1, raw);
}

static void note_whereabouts(const View *view, uint64_t ip) {
  const Mapping *lists[] = {view->process->ours, view->process->others, view->kernel->ours,
                            view->kernel->others};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    const Mapping *mapping = mapping_at(lists[i], ip);
    if (mapping) {
      mapping->file->samples++;
      return;
    }
  }
}

static void on_sample(void *self, uint32_t pid, Sample *sample) {
  Processes *processes = self;
  Profgen *profgen = processes->profgen;
  if (processes->frames_may_be_offsets && !map_find(&processes->by_pid, pid))
    pid = UNKNOWN_PID; /* text may give a thread's id in its place */
  View view = {&profgen->binaries, process_of(processes, pid), process_of(processes, KERNEL_PID),
               !processes->has_mappings && profgen->binaries.all.count};
  processes->sample_count++;
  if (!processes->matched_count)
    note_whereabouts(&view, sample->branch_count ? sample->branches[0].to : sample->ip);

  bool offsets = processes->frames_may_be_offsets && sample->frames;
  sample->ip = translate_frame(&view, sample->ip, offsets);
  bool matched = !sample->branch_count && sample->ip;
  for (uint32_t i = 0; i < sample->branch_count; i++) {
    Branch *branch = &sample->branches[i];
    *branch = (Branch){translate(&view, branch->from), translate(&view, branch->to)};
    matched |= branch->from != 0;
  }
  if (!matched)
    return;
  for (uint32_t i = 0; i < sample->frame_count; i++)
    sample->frames[i] = translate_frame(&view, sample->frames[i], offsets);
  if (!profgen->unwinder.for_layout)
    call_stacks_repair(&processes->stacks, sample);
  processes->matched_count++;
  profgen->quality.bursts++;
  profgen_add_sample(profgen, sample);
}

EventSink processes_sink(Processes *processes) {
  processes->stacks.binaries = &processes->profgen->binaries;
  return (EventSink){processes, on_map, on_fork, on_exec, on_sample, on_machine};
}

const Binary *processes_misfit(const Processes *processes) {
  const Binaries *binaries = &processes->profgen->binaries;
  for (uint32_t i = 0; i < binaries->all.count; i++)
    if (can_have_run(processes, binaries->all.items[i]))
      return processes->misfit;
  return binaries->all.count ? binaries->all.items[0] : NULL;
}

void processes_free(Processes *processes) {
  arena_free(&processes->stacks.arena);
  arena_free(&processes->arena);
}
