/* Carries out the inliner's decisions on the IR. */
#ifndef AFDO_PASS_TRANSFORM_INLINE_H
#define AFDO_PASS_TRANSFORM_INLINE_H

#include "pass/loader.h"

/* It changes only the visited function, and lasts as long as the visit. */
InlineHost inline_host(Visit *visit);

#endif
