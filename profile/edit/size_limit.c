#include "profile/edit/size_limit.h"

#include "profile/edit/filter.h"
#include "profile/edit/reshape.h"
#include "support/count.h"

#include <inttypes.h>

/* A search ends when it knows how many things fit to within one part in this many. */
enum { PRECISION = 100 };

typedef struct Search {
  const Profile *whole;
  WriteOptions options;
  uint64_t limit, size; /* the second is that of the last trial */
  Totals totals;
  Profile best;
  double lost;
  Error *error;
} Search;

/* Makes a profile of the `count` hottest things. Returns the share of samples that it lacks. */
typedef double Trial(const Search *search, uint32_t count, Profile *trial);

static bool count_bytes(void *size, Str bytes, Error *error) {
  (void)error;
  *(uint64_t *)size += bytes.length;
  return true;
}

static bool measure(Search *search, const Profile *profile) {
  search->size = 0;
  return profile_write(profile, search->options, (Sink){&search->size, count_bytes, "the format"},
                       search->error);
}

static double keep_contexts(const Search *search, uint32_t count, Profile *trial) {
  const Profile *whole = search->whole;
  uint64_t threshold = search->totals.items[count - 1];
  profile_copy_reshaped(trial, whole, (Shape){whole->kind.layout, threshold, {0}});
  return profile_keep_roots(trial, UINT32_MAX,
                            count_min(threshold, summary_count_at(&whole->summary, TRIM_CUTOFF)));
}

static double keep_functions(const Search *search, uint32_t count, Profile *trial) {
  profile_copy_reshaped(trial, search->whole, (Shape){search->whole->kind.layout, FOLD_ALL, {0}});
  return profile_keep_roots(trial, count, 0);
}

/* The count doubles until it is too large, so no trial is much larger than the result. */
static bool bisect(Search *search, Trial *make, uint32_t most) {
  enum { FIRST_COUNT = 256 };
  for (uint32_t fitting = 0, too_many = most + 1; too_many - fitting > 1 + fitting / PRECISION;) {
    uint32_t step = (uint32_t)count_min((too_many - fitting) / 2, count_max(fitting, FIRST_COUNT));
    Profile trial = {0};
    double lost = make(search, fitting + step, &trial);
    profile_summarize(&trial);
    bool written = measure(search, &trial);
    if (!written || search->size > search->limit || !trial.roots.count) {
      too_many = fitting + step;
      profile_free(&trial);
    } else {
      fitting += step;
      profile_free(&search->best);
      search->best = trial;
      search->lost = lost;
    }
    if (!written)
      return false;
  }
  return true;
}

bool profile_fit(Profile *profile, WriteOptions options, uint64_t bytes, double *lost,
                 Error *error) {
  Search search = {.whole = profile, .options = options, .limit = bytes, .error = error};
  *lost = 0;
  if (!measure(&search, profile))
    return false;
  if (search.size <= bytes)
    return true;

  Arena scratch = {0};
  search.totals = profile_ranked_totals(&scratch, profile);
  bool fits = bisect(&search, keep_contexts, search.totals.count) &&
              (search.best.roots.count || bisect(&search, keep_functions, profile->symbols.count));
  arena_free(&scratch);
  bool has_list = profile->binary_symbols.count && options.format == FORMAT_EXTBINARY;
  fits = fits && (search.best.roots.count ||
                  fail(error, "even the hottest function alone takes %" PRIu64 " bytes%s",
                       search.size, has_list ? ", with the symbol list" : ""));
  profile_free(fits ? profile : &search.best);
  if (fits)
    *profile = search.best;
  *lost = search.lost;
  return fits;
}
