/* Samples miss what runs once, so it would lie scattered among all the code that never runs. */
#ifndef AFDO_PASS_STARTUP_H
#define AFDO_PASS_STARTUP_H

#include "pass/ir/ir.h"
#include "pass/plugin.h"

/* The constructors, the static functions that only they call, and main; but none that is hot. */
Values startup_functions(Arena *arena, const PassRun *run);

#endif
