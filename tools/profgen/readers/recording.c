#include "tools/profgen/readers/recording.h"

#include "tools/profgen/raw/raw_format.h"
#include "tools/profgen/readers/perf_data.h"
#include "tools/profgen/readers/perf_script.h"
#include "tools/profgen/readers/processes.h"
#include "tools/profgen/readers/simpleperf.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { SNIFF_BYTES = 512 };

static const char *describe_other(Str start) {
  if (!start.length)
    return "empty; record again";
  if (str_starts_with(start, RAW_MAGIC))
    return "from 'afdo record --raw', which only 'afdo convert' reads, and from a pipe only with "
           "--search";
  if (str_starts_with(start, "2ELIFREP"))
    return "from a big-endian machine, which is not supported";
  if (str_starts_with(start, "\x1f\x8b") || str_starts_with(start, "\x28\xb5\x2f\xfd"))
    return "compressed; decompress it into a pipe, and name - as the recording";
  if (str_starts_with(start, "\xff\xfe") || str_starts_with(start, "\xfe\xff"))
    return "UTF-16 text; convert it to UTF-8";
  if (!str_starts_with(start, PERF_MAGIC) && memchr(start.data, '\0', start.length))
    return "not a recording: expected perf.data, the output of 'perf script', or that of "
           "'simpleperf inject'";
  return NULL;
}

static void warn_of_losses(Processes *processes, const char *name, const Damage *damage) {
  Profgen *profgen = processes->profgen;
  if (damage->lost_samples > processes->sample_count / 100)
    profgen_warn(profgen,
                 "%s: perf lost %" PRIu64 " samples and kept %" PRIu64
                 ", so busy phases count for too little; record to a faster disk, or on a less "
                 "loaded machine",
                 name, damage->lost_samples, processes->sample_count);
  unsigned percent = call_stacks_percent_cut(&processes->stacks);
  if (damage->has_stack_copies && profgen->unwinder.with_probes.steps.count)
    profgen_warn(profgen,
                 "%s: its call stacks are from --call-graph dwarf, and only perf can unwind them; "
                 "to keep the contexts, convert the output of 'perf script --show-mmap-events'",
                 name);
  else if (percent)
    profgen_warn(profgen,
                 "%s: %u%% of the call stacks lack their callers, so the profile has fewer "
                 "contexts; " FRAME_POINTER_ADVICE,
                 name, percent);
}

static bool read_stream(Processes *processes, Stream *stream, Error *error) {
  Profgen *profgen = processes->profgen;
  Str start = stream_peek(stream, SNIFF_BYTES);
  if (describe_other(start))
    return fail(error, "%s: the file is %s", stream->name, describe_other(start));
  bool is_binary = str_starts_with(start, PERF_MAGIC), read;
  processes->frames_may_be_offsets = !is_binary;
  Damage damage = {0};
  if (is_binary)
    read = perf_data_read(stream, processes_sink(processes), &damage, error);
  else if (simpleperf_recognize(start))
    read = simpleperf_read(stream, profgen, &damage, error);
  else
    read = perf_script_read(stream, processes_sink(processes), &damage, error);
  if (!read)
    return false;
  const Binary *misfit = processes_misfit(processes);
  if (misfit)
    return fail(error, "%s: it was recorded on %s, and %s is for %s", stream->name,
                binary_machine_name(processes->machine), misfit->path,
                binary_machine_name(misfit->machine));

  if (damage.is_cut)
    profgen_warn(
        profgen, "%s: the recording is cut short at %s %" PRIu64 "; what comes before was used%s",
        stream->name, is_binary ? "byte" : "line", damage.cut_at,
        damage.lacks_build_ids
            ? ". Its build ids may be lost, so be sure that this is the binary that was recorded"
            : "");
  if (damage.bad_records)
    profgen_warn(profgen, "%s: %" PRIu64 " %s could not be read", stream->name, damage.bad_records,
                 is_binary ? "records" : "lines");
  warn_of_losses(processes, stream->name, &damage);
  if (processes->sample_count && !processes->matched_count && !processes->has_mappings)
    return fail(
        error,
        "%s: it does not say where the program was loaded; give perf script --show-mmap-events",
        stream->name);
  return true;
}

static bool read_path(Processes processes, const char *path, const char *name, Error *error) {
  Stream stream;
  bool read = stream_open(&stream, path, error);
  stream.name = name ? name : stream.name;
  read = read && read_stream(&processes, &stream, error);
  if (stream.read_error) {
    errno = stream.read_error;
    read = fail_errno(error, stream.name, "read");
  }
  stream_close(&stream);
  processes_free(&processes);
  return read;
}

bool recording_read(Profgen *profgen, const char *path, Error *error) {
  return read_path((Processes){.profgen = profgen}, path, NULL, error);
}

bool recording_read_launched(Profgen *profgen, const char *path, uint32_t pid, Error *error) {
  return read_path((Processes){.profgen = profgen, .launcher = pid}, path, "perf's recording",
                   error);
}
