/* What LLVM is told of code that has no samples, or few: the option `unsampled`.
 *
 * To LLVM a count of zero means never. It then optimises for size, stops inlining, and spills
 * without a thought. That is right for `cold`. For `neutral`, such code may be tomorrow's work, so
 * it is only kept out of the way of the code that was seen to run. */
#ifndef AFDO_PASS_TRANSFORM_UNSAMPLED_H
#define AFDO_PASS_TRANSFORM_UNSAMPLED_H

#include "pass/transform/transform.h"

/* Gives the module its summary, unless it has one. */
void unsampled_prepare_module(ModuleIndex *index, const TransformSettings *settings);

/* For a function that the profiled binary had, and that was never seen to run. */
void unsampled_set_apart(Transform *transform);

/* For a function whose counts have just been written. Returns false if they are too few to say how
 * often it runs, in which case it should get no entry count. */
bool unsampled_soften(Transform *transform);

/* The afdo-rare-calls pass. Once a module has a summary, LLVM no longer guesses which calls are
 * rare, and would inline a fifth more code than -O2 into the functions that have no counts. */
bool unsampled_mark_rare_calls(const PassRun *run);

#endif
