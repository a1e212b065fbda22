/* A file for each stage of the loader, for the `dump-dir` option. docs/reference/plugin.md lists
 * them. */
#ifndef AFDO_PASS_REPORT_DUMPS_H
#define AFDO_PASS_REPORT_DUMPS_H

#include "pass/ir/ir.h"
#include "pass/session/session.h"
#include "profile/infer/infer.h"
#include "profile/profile.h"
#include "support/buffer.h"
#include "support/error.h"

/* With no folder, as when zeroed, nothing is dumped. The first failure sticks. */
typedef struct Dumps {
  const Session *session;
  const char *folder;
  Buffer counts;
  bool failed;
  Error error;
} Dumps;

void dumps_write_profile(Dumps *dumps, const char *stage, const Profile *profile);
void dumps_write_module(Dumps *dumps, const char *stage);

/* Gathers one function's blocks; the second writes them all, in the order of the visits. */
void dumps_add_counts(Dumps *dumps, LLVMValueRef function, const IrCfg *cfg,
                      const BlockSample *samples, Flow flow);
void dumps_write_counts(Dumps *dumps, const char *stage);

#endif
