/* Recording with our own sampler. */
#include "tools/record/record.h"

#include "tools/profgen/readers/channel_reader.h"
#include "tools/record/child.h"
#include "tools/toolchain/installation.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  /* docs/performance.md has what these cost, and how close they come to an exact recording. */
  BURST_BRANCHES = 4064,
  /* Signals for the program wait until a burst ends, and between exact ones there is no pause. */
  EXACT_BURST_BRANCHES = 65024,
  POLL_MS = 20,
  POLLS_PER_CHORE = 25,
};

static const char *const PROBLEMS[] = {
    [PROBLEM_NO_XSAVE] = "the processor has no XSAVE instruction",
    [PROBLEM_SHADOW_STACK] = "the program runs with a shadow stack",
    [PROBLEM_SANITIZER] = "it is built with ThreadSanitizer or MemorySanitizer",
    [PROBLEM_NO_TIMER] = "no timer could be created; see 'ulimit -i'",
    [PROBLEM_NO_CODE_MEMORY] = "no writable and executable memory could be mapped; see 'ulimit -v'",
};

/* The dynamic linker, run as a program, has no interpreter. Unlike a static PIE, it has a name. */
static bool has_library_name(Elf *elf, const GElf_Phdr *dynamic) {
  Elf_Data *entries =
      elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
    if (entry.d_tag == DT_SONAME)
      return true;
  return false;
}

/* Returns why the dynamic linker would not load the sampler into this ELF program, or NULL. */
static const char *elf_obstacle(Elf *elf) {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf, &header))
    return NULL; /* a script, whose interpreter will do */
  if (header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64)
    return "it is not an x86-64 program, and only those can be recorded without branch-record "
           "hardware";
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
    if (segment.p_type == PT_INTERP ||
        (segment.p_type == PT_DYNAMIC && has_library_name(elf, &segment)))
      return NULL;
  return "it is statically linked, so the sampler cannot be loaded into it; record a dynamically "
         "linked build, whose profile fits the static one too";
}

static bool check_program(const char *path, Error *error) {
  struct stat status;
  if (stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                   (status.st_mode & S_ISGID && status.st_gid != getgid())))
    return fail(error,
                "%s: it is setuid or setgid, so the sampler cannot be loaded into it; record "
                "a copy without those bits",
                path);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return true;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
  const char *obstacle = elf_obstacle(elf);
  elf_end(elf);
  close(descriptor);
  return !obstacle || fail(error, "%s: %s", path, obstacle);
}

/* Our descriptors, by a name that the program's processes can open. */
static const char *path_of_descriptor(Arena *arena, int descriptor) {
  return arena_printf(arena, "/proc/%d/fd/%d", getpid(), descriptor);
}

static bool find_sampler(Arena *arena, const char **sampler, Error *error) {
  if (!installation_part(arena, NULL, "afdo-sampler.so", sampler, error))
    return fail_within(error, "the sampler is built only for x86-64");
  int descriptor = open(*sampler, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return fail_errno(error, *sampler, "open");
  if (strpbrk(*sampler, " :")) /* LD_PRELOAD has no way to quote those */
    *sampler = path_of_descriptor(arena, descriptor);
  else
    close(descriptor);
  return true;
}

/* Its pages take memory only once they are used, and it vanishes with its last user. */
static bool create_channel(const Recording *recording, Channel **channel, int *descriptor,
                           Error *error) {
  *descriptor = memfd_create("afdo", MFD_CLOEXEC);
  if (*descriptor < 0 || ftruncate(*descriptor, sizeof **channel) != 0)
    return fail_errno(error, "shared memory", "create");
  *channel = mmap(NULL, sizeof **channel, PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
  if (*channel == MAP_FAILED)
    return fail_errno(error, "shared memory", "map");
  (*channel)->size = sizeof **channel;
  (*channel)->recorder_pid = getpid();
  (*channel)->exact = recording->exact;
  (*channel)->period_us = recording->exact ? 1000 : recording->period_us;
  (*channel)->burst_branches = recording->exact ? EXACT_BURST_BRANCHES : BURST_BRANCHES;
  return true;
}

static bool run_command(Arena *arena, Recording *recording, ChannelReader *reader, int descriptor,
                        Error *error) {
  const char *sampler = NULL, *preloaded = getenv("LD_PRELOAD");
  if (!find_sampler(arena, &sampler, error))
    return false;
  char *variables[] = {
      arena_printf(arena, "LD_PRELOAD=%s%s%s", preloaded ? preloaded : "", preloaded ? ":" : "",
                   sampler),
      arena_printf(arena, CHANNEL_VARIABLE "=%s", path_of_descriptor(arena, descriptor)), NULL};
  Child child;
  if (!child_start(&child, recording->command, variables, error))
    return false;
  long pause = 0;
  for (unsigned polls = 1; !child_wait(&child, pause); polls++) {
    uint32_t taken = channel_reader_drain(reader);
    pause = taken > CHANNEL_SLOTS / 8 ? 0 : recording->exact ? 1 : POLL_MS;
    if (polls % POLLS_PER_CHORE)
      continue;
    channel_reader_reclaim(reader->channel);
    /* So that little is left to wait for at the end. An exact profile must not depend on timing, as
     * it would if tail calls were explained before all of them were known. */
    if (!recording->exact && reader->profgen->unwinder.branch_count)
      profgen_catch_up(reader->profgen);
  }
  reader->channel->closed = true;
  channel_reader_drain(reader);
  recording->status = child.status;
  return true;
}

static bool judge(const Recording *recording, const ChannelReader *reader, Error *error) {
  const Channel *channel = reader->channel;
  const char *problem = channel->problem < COUNT_OF(PROBLEMS) ? PROBLEMS[channel->problem] : NULL;
  if (!channel->process_count)
    return fail(error,
                "%s: the sampler was not loaded into it; it needs a dynamically linked "
                "program with glibc 2.35 or later, and no added privileges",
                recording->program);
  if (!reader->burst_count && problem)
    return fail(error, "%s: it could not be sampled: %s", recording->program, problem);
  if (!reader->burst_count)
    return fail(error,
                "%s: it ended before the first sample; record a run with a few seconds of "
                "CPU time, or use --exact",
                recording->program);
  if (problem)
    profgen_warn(reader->profgen, "some threads could not be sampled: %s", problem);
  if (channel->dropped > reader->burst_count / 100)
    profgen_warn(reader->profgen,
                 "%" PRIu64 " samples were lost, as they came faster than they could be read",
                 (uint64_t)channel->dropped);
  if (recording->exact && channel->gaps)
    profgen_warn(reader->profgen,
                 "the recording has %" PRIu64 " gaps of a few milliseconds at most, "
                 "where following the program was not safe",
                 (uint64_t)channel->gaps);
  return true;
}

bool record_in_software(Recording *recording, Profgen *profgen, Error *error) {
  Arena arena = {0};
  ChannelReader *reader = NEW(&arena, ChannelReader);
  reader->profgen = profgen;
  reader->copy = recording->perf_data ? NEW(&arena, PerfWriter) : NULL;
  reader->thinning = recording->thinning;
  profgen->quality.is_exact = recording->exact && recording->thinning <= 1;
  int descriptor;
  bool done = check_program(recording->program, error) &&
              create_channel(recording, &reader->channel, &descriptor, error) &&
              (!reader->copy || perf_writer_start(reader->copy, recording->perf_data, error));
  if (done) {
    fprintf(stderr, "afdo: recording with the software sampler%s\n",
            recording->exact ? ", every branch" : "");
    done = run_command(&arena, recording, reader, descriptor, error) &&
           judge(recording, reader, error);
    if (reader->copy && !perf_writer_finish(reader->copy, done, error))
      done = false;
  }
  arena_free(&arena);
  return done;
}
