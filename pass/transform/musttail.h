/* Keeps LLVM from breaking a musttail call, in recursion that inlining has made. */
#ifndef AFDO_PASS_TRANSFORM_MUSTTAIL_H
#define AFDO_PASS_TRANSFORM_MUSTTAIL_H

#include "pass/plugin.h"

/* The afdo-musttail pass. */
bool musttail_protect(const FunctionRun *run);

#endif
