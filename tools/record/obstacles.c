#include "tools/record/obstacles.h"

#include "tools/record/preload.h"
#include "tools/record/program.h"
#include "tools/sampler/channel.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
  MOST_NAMED = 5,
  /* A process with less CPU time would hardly show in a profile. */
  NOTABLE_MS = 50,
};

static const char NO_WRITABLE_CODE[] =
    "it may not have memory that is both writable and executable, as under PR_SET_MDWE, systemd's "
    "MemoryDenyWriteExecute or SELinux";

static const char *const PROBLEMS[PROBLEM_COUNT] = {
    [PROBLEM_NO_XSAVE] = "the processor has no XSAVE instruction",
    [PROBLEM_SHADOW_STACK] = "the program runs with a shadow stack",
    [PROBLEM_SANITIZER] = "it is built with ThreadSanitizer or MemorySanitizer",
    [PROBLEM_NO_TIMER] = "no timer could be created; see 'ulimit -i', and any seccomp filter",
    [PROBLEM_NO_MEMORY] = "no memory could be mapped for the sampler; see 'ulimit -v'",
    [PROBLEM_NO_WRITABLE_CODE] = NO_WRITABLE_CODE,
    [PROBLEM_FOREIGN_HANDLER] =
        "it has set a handler for faults by a system call of its own, or may not call sigaction",
    [PROBLEM_TOO_MUCH_CODE] =
        "its programs and libraries have more than 4,096 segments or 1 GB of code",
};

static const char SECCOMP_ADVICE[] =
    "a seccomp filter must allow the sampler's system calls, or answer them with an error";
static const char OTHER_VERSION[] = "its sampler is from another version of afdo; record with that "
                                    "version, or restart it with this one";

bool obstacles_check(const Member *member, Error *error) {
  if (geteuid() != 0 && member->standing.user != geteuid())
    return fail(error, "it belongs to user %u, and only that user or root may record it",
                member->standing.user);
  if (member->has_two_users)
    return fail(
        error,
        "it is setuid, or has changed only its effective user, so no one user may record it");
  ProgramLink program = member_program(member);
  /* The mappings of a process that has changed its user are closed to that user too. */
  bool has_sampler = member_maps(member, "afdo-sampler", member->has_handlers) ||
                     program_has_sampler(program.path);
  if (has_sampler)
    return member->has_handlers ||
           fail(error,
                "its sampler is not running: it has reset the sampler's signal by a system call of "
                "its own, or has a shadow stack, ThreadSanitizer or MemorySanitizer");
  Error reason;
  if (!program_check_sampler(program.path, &reason))
    return fail(error, "it has no sampler, and none can be loaded into a static or setuid program; "
                       "link it with 'afdo flags --recordable'");
  return preload_check_reach(member, error) &&
         fail(error, "it has no sampler; start it with 'afdo run -- COMMAND', through wrappers "
                     "that keep LD_PRELOAD, or link it with 'afdo flags --recordable'");
}

static bool is_notable(const Member *member) {
  return member->cpu_ms - member->first_cpu_ms >= NOTABLE_MS;
}

static bool is_missed(const Member *member) {
  return member->obstacle && is_notable(member);
}

static void warn_of_strays(const Family *family) {
  Arena arena = {0};
  for (uint32_t i = 0, named = 0; i < family->strays.count && named < MOST_NAMED; i++) {
    const Member *stray = &family->strays.items[i];
    if (!is_notable(stray))
      continue;
    named++;
    fprintf(stderr,
            "afdo: warning: %s was not recorded, but may be a descendant whose parent has ended; "
            "if so, record it with --pid %d\n",
            member_label(&arena, stray), stray->pid);
  }
  arena_free(&arena);
}

static void warn_of_missed(const Family *family, Profgen *profgen) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < family->members.count; i++) {
    const Member *member = &family->members.items[i];
    if (is_missed(member) && ++count <= MOST_NAMED)
      profgen_warn(profgen, "%s used %.1f s of CPU time, and could not be sampled: %s",
                   member_label(&profgen->binaries.arena, member),
                   (double)(member->cpu_ms - member->first_cpu_ms) / 1000, member->obstacle);
  }
  if (count > MOST_NAMED)
    profgen_warn(profgen, "%u more processes could not be sampled", count - MOST_NAMED);
}

static bool explain_silence(const Outcome *outcome, const char *problem, Arena *arena,
                            Error *error) {
  const Recording *recording = outcome->recording;
  const char *subject =
      recording->pid ? arena_printf(arena, "process %d", recording->pid) : recording->program;
  if (recording->status == 128 + SIGSYS)
    return fail(error, "%s: SIGSYS ended it before the first sample; %s", subject, SECCOMP_ADVICE);
  if (problem)
    return fail(error, "%s: it could not be sampled: %s", subject, problem);
  uint64_t used_ms = 0;
  for (uint32_t i = 0; i < outcome->family->members.count; i++) {
    const Member *member = &outcome->family->members.items[i];
    if (is_missed(member))
      return fail(error, "%s could not be sampled: %s", member_label(arena, member),
                  member->obstacle);
    used_ms += member->cpu_ms - member->first_cpu_ms;
  }
  if (!outcome->has_woken && !outcome->has_invited && !recording->pid)
    return fail(error,
                "%s: the sampler was not loaded into it; it needs a dynamically linked program "
                "with glibc 2.35 or later, and no added privileges",
                subject);
  if (!outcome->family->alive_count)
    return fail(
        error,
        "%s: it ended before the first sample; record a run with a few seconds of CPU time%s",
        subject, recording->pid ? "" : ", or use --exact");
  if (used_ms >= 10UL * NOTABLE_MS && !outcome->has_woken)
    return fail(error,
                "%s: its sampler did not wake; it may be kept from its /dev/shm, run only in the "
                "kernel, or be recorded by the afdo that started it",
                subject);
  return fail(error,
              "%s: it used only %.2f s of CPU time, too little for a sample; record it under load, "
              "or for longer",
              subject, (double)used_ms / 1000);
}

bool obstacles_judge(const Outcome *outcome, Profgen *profgen, Error *error) {
  const Recording *recording = outcome->recording;
  const char *problem = outcome->has_other_version         ? OTHER_VERSION
                        : outcome->problem < PROBLEM_COUNT ? PROBLEMS[outcome->problem]
                                                           : NULL;
  warn_of_strays(outcome->family);
  if (!outcome->bursts)
    return explain_silence(outcome, problem, &profgen->binaries.arena, error);
  if (recording->status == 128 + SIGSYS)
    profgen_warn(profgen, "SIGSYS ended the command; %s", SECCOMP_ADVICE);
  if (problem)
    profgen_warn(profgen, "some threads could not be sampled: %s", problem);
  warn_of_missed(outcome->family, profgen);
  if (recording->exact && outcome->gaps && !recording->expects_gaps)
    profgen_warn(profgen,
                 "the recording has %" PRIu64
                 " gaps of a few milliseconds at most, where following the program was not safe",
                 outcome->gaps);
  return true;
}
