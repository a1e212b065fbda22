#include "profile/formats/formats.h"

#include "profile/formats/extbinary/extbinary.h"
#include "profile/formats/gcov/gcov.h"
#include "profile/formats/text/text.h"

bool profile_parse(Profile *profile, const char *path, const InputFile *file, const Selection *only,
                   Error *error) {
  Builder *builder = builder_start(profile, 1);
  Reading reading = {.origin = {path, 1},
                     .builders = {builder, builder},
                     .is_mapped = file->mapped,
                     .only = only,
                     .arena = &profile->arena};
  bool read = reading_run(&reading, file->bytes, error);
  if (file->mapped)
    file_release(file->bytes);
  builder_finish(builder, reading.kind);
  profile->summary = reading.summary;
  profile->quality = reading.quality;
  if (!read || reading.summary.entries.count)
    return read;

  /* A format without a summary has no index either, so all of it has been read. */
  profile_summarize(profile);
  if (only)
    selection_apply(only, profile);
  return true;
}

bool profile_read(Profile *profile, const char *path, const Selection *only, Error *error) {
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  bool read = profile_parse(profile, path, &file, only, error);
  file_close(&file);
  return read;
}

uint64_t profile_digest(Str bytes) {
  uint64_t digest;
  return extbinary_stored_digest(bytes, &digest) ? digest : file_digest(bytes);
}

static bool append(void *buffer, Str bytes, Error *error) {
  (void)error;
  buffer_append(buffer, bytes);
  return true;
}

Sink sink_into(Buffer *buffer) {
  return (Sink){buffer, append, "the profile"};
}

bool profile_write(const Profile *profile, WriteOptions options, Sink sink, Error *error) {
  if (options.format == FORMAT_TEXT)
    return text_write(profile, sink, error);
  if (options.format == FORMAT_EXTBINARY)
    return extbinary_write(profile, options, sink, error);
  Arena scratch = {0};
  Buffer out = {.arena = &scratch};
  bool written =
      (gcov_write(profile, options, &out, error) || fail_within(error, "%s", sink.name)) &&
      sink.take(sink.self, buffer_contents(&out), error);
  arena_free(&scratch);
  return written;
}
