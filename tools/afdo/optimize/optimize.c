/* The build for recording comes first, so that a wrong --train fails early. The optimised one comes
 * last, so that it is what the folder holds. */
#include "tools/afdo/optimize/optimize.h"

#include "support/path.h"
#include "support/text.h"
#include "tools/afdo/optimize/gain.h"
#include "tools/afdo/optimize/training.h"
#include "tools/afdo/output/console.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Loop {
  Workshop workshop;
  unsigned steps_begun;
  WrappedBuild last; /* its `since` is 0 before the first */
  Words recorded;    /* the programs and libraries that the profile is of */
  const char *held;  /* what the folder holds; NULL while that is what the user left there */
} Loop;

static void announce(Loop *loop, const char *work, const char *command) {
  fprintf(stderr, "afdo: step %u of %u, %s: %s\n", ++loop->steps_begun,
          loop->workshop.request->test ? 5 : 3, work,
          text_printable(loop->workshop.arena, str_from(command)));
}

static bool build(Loop *loop, WrapperMode mode, const char *name, Error *error) {
  Workshop *workshop = &loop->workshop;
  announce(loop, name, workshop->request->build);
  WrappedBuild next = {0};
  bool done = build_run(workshop, mode, loop->last.since ? &loop->last : NULL, &next, error);
  if (next.journal.entries[ENTRY_COMPILED].count)
    loop->held = done ? name : arena_printf(workshop->arena, "a part of %s", name);
  loop->last = next;
  return done;
}

static bool train(Loop *loop, Error *error) {
  announce(loop, "recording", loop->workshop.request->train);
  return training_run(&loop->workshop, loop->last.since, &loop->recorded, error);
}

/* Fails if all that was recorded is still from an earlier build. */
static bool check_renewed(Loop *loop, Error *error) {
  Workshop *workshop = &loop->workshop;
  Words old = {0};
  for (uint32_t i = 0; i < loop->recorded.count; i++)
    if (access(loop->recorded.items[i], F_OK) == 0 &&
        !file_is_newer(loop->recorded.items[i], loop->last.since))
      vec_push(workshop->arena, &old, loop->recorded.items[i]);
  if (old.count == loop->recorded.count) {
    loop->held = "programs of the build for recording";
    return fail(error, "the build did not make %s again; %s", workshop_list(workshop, &old),
                build_cleaning_advice(workshop));
  }
  const Words *inputs = &loop->last.journal.entries[ENTRY_OLD_INPUT];
  for (uint32_t i = 0; i < inputs->count; i++)
    vec_push(workshop->arena, &old, inputs->items[i]);
  if (old.count)
    console_warn("the build did not recompile %s; for the profile to reach there, %s",
                 workshop_list(workshop, &old), build_cleaning_advice(workshop));
  return true;
}

static bool test(Loop *loop, const Words *plain, Error *error) {
  announce(loop, "timing both builds", loop->workshop.request->test);
  bool is_restored = true, done = gain_measure(&loop->workshop, plain, &is_restored, error);
  if (!is_restored)
    loop->held = "files of both the plain and the optimised build";
  return done;
}

static bool check_output(const char *path, Error *error) {
  struct stat status;
  return (stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
          fail(error, "%s: the build reads the profile, so it must be a regular file", path)) &&
         console_check_output(path, error);
}

static const char OPTIMIZED[] = "the optimised build";

static bool run_steps(Loop *loop, Error *error) {
  Workshop *workshop = &loop->workshop;
  const OptimizeRequest *request = workshop->request;
  Words plain = {0};
  if (!check_output(request->output, error) || !workshop_open(workshop, error) ||
      !build(loop, MODE_RECORD, "the build for recording", error) || !train(loop, error))
    return false;
  if (request->test && !(build(loop, MODE_OFF, "the plain build", error) &&
                         gain_keep_plain(workshop, &loop->last, &loop->recorded, &plain, error)))
    return false;
  if (!build(loop, request->adds_lto ? MODE_ON : MODE_NO_LTO, OPTIMIZED, error) ||
      !check_renewed(loop, error))
    return false;
  if (!build_check_profile(workshop, &loop->last, error)) {
    loop->held = "a build without the profile";
    return false;
  }
  return !request->test || test(loop, &plain, error);
}

int optimize_run(Arena *arena, const OptimizeRequest *request) {
  Loop loop = {.workshop = {.arena = arena, .request = request}};
  Error error;
  bool done = run_steps(&loop, &error);
  if (done)
    printf("The folder holds %s, and %s is its profile.\n", loop.held,
           text_printable(arena, str_from(request->output)));
  else
    console_fail(&error);
  if (!done && loop.held)
    fprintf(stderr, "afdo: note: the folder now holds %s%s\n", loop.held,
            loop.held == OPTIMIZED ? "" : "; run this again, or clean it and build as usual");
  workshop_close(&loop.workshop);
  return done ? EXIT_DONE : EXIT_FAILED;
}
