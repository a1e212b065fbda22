#include "profile/size_limit.h"

#include "profile/filter.h"
#include "profile/reshape.h"
#include "support/count.h"

#include <inttypes.h>

/* The search ends when it knows the number of contexts that fit to within one part in this many. */
enum { PRECISION = 100 };

static bool count_bytes(void *size, Str bytes, Error *error) {
  (void)error;
  *(uint64_t *)size += bytes.length;
  return true;
}

static bool file_size(const Profile *profile, WriteOptions options, uint64_t *size, Error *error) {
  *size = 0;
  return profile_write(profile, options, (Sink){size, count_bytes, "the format"}, error);
}

static Profile trimmed(const Profile *profile, uint64_t threshold) {
  Profile copy = {0};
  profile_copy_reshaped(&copy, profile, (Shape){profile->kind.layout, threshold, {0}});
  profile_drop_roots_below(&copy, threshold);
  profile_summarize(&copy);
  return copy;
}

bool profile_fit(Profile *profile, WriteOptions options, uint64_t bytes, Error *error) {
  uint64_t size;
  if (!file_size(profile, options, &size, error))
    return false;
  if (size <= bytes)
    return true;

  Arena scratch = {0};
  Totals totals = profile_ranked_totals(&scratch, profile);
  Profile best = {0};
  bool written = true;
  /* The `fitting` hottest nodes fit, and the `too_many` hottest do not. */
  uint32_t fitting = 0, too_many = totals.count + 1;
  while (written && too_many - fitting > 1 + fitting / PRECISION) {
    /* Size is about in proportion to the count, which makes a good first guess. */
    uint32_t count =
        too_many > totals.count && !fitting
            ? (uint32_t)count_max(count_scale(totals.count, bytes, size), 1)
            : fitting + (uint32_t)count_min((too_many - fitting) / 2, fitting ? fitting : too_many);
    Profile trial = trimmed(profile, totals.items[count - 1]);
    written = file_size(&trial, options, &size, error);
    if (size > bytes) {
      too_many = count;
      profile_free(&trial);
    } else {
      fitting = count;
      profile_free(&best);
      best = trial;
    }
  }
  arena_free(&scratch);
  if (written && !best.roots.count)
    written = fail(error, "even the hottest entry alone takes %" PRIu64 " bytes%s", size,
                   profile->binary_symbols.count && options.format == FORMAT_EXTBINARY
                       ? ", with the symbol list"
                       : "");
  profile_free(written ? profile : &best);
  if (written)
    *profile = best;
  return written;
}
