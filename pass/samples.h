/* What became of a function's samples, over all its contexts. */
#ifndef AFDO_PASS_SAMPLES_H
#define AFDO_PASS_SAMPLES_H

#include "pass/loader.h"

/* Call it once the contexts are prepared. */
SampleFates sample_fates(const Loader *loader, LLVMValueRef function, Guid guid);

/* Marks the module's functions, for the link too: samples that do not fit them are another
 * function's, so they are neither stale nor lost. */
void samples_disown(const Loader *loader);
bool samples_are_disowned(LLVMValueRef function);

#endif
