/* What became of a function's samples, over all its contexts. */
#ifndef AFDO_PASS_SAMPLES_H
#define AFDO_PASS_SAMPLES_H

#include "pass/loader.h"

/* Call it once the contexts are prepared. */
SampleFates sample_fates(const Loader *loader, Guid function);

#endif
