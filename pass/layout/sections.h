/* LLVM's back end sorts functions into hot and cold sections by their counts. This adds a section
 * for start-up code, and hands arrange.h the functions that splitting would not break. */
#ifndef AFDO_PASS_LAYOUT_SECTIONS_H
#define AFDO_PASS_LAYOUT_SECTIONS_H

#include "pass/plugin.h"

/* Whether the module's target is one that we lay out. */
bool sections_apply_to(LLVMModuleRef module);

void sections_choose(const PassRun *run);

#endif
