/* What a sample-profile build changes in LLVM's pipeline, besides adding our passes. */
#ifndef AFDO_PASS_PIPELINE_H
#define AFDO_PASS_PIPELINE_H

#include "pass/plugin.h"

/* Before an LTO link, keeps LLVM's passes from inlining hot calls and from unrolling loops fully,
 * until the release. The link can then inline those calls with their contexts, and it finds fewer
 * copied probes, whose counts are only approximate. Value profiles are kept safe meanwhile. In
 * other phases these do nothing. */
void pipeline_hold_back(const PassRun *run, uint64_t hot_count);
void pipeline_release(const PassRun *run);

/* Keeps LLVM's inliner from treating a call as hot, and so from undoing a refusal. */
void pipeline_restrain_call(LLVMValueRef caller, LLVMValueRef call);

/* Fails the build. It may not return. */
void pipeline_fail(const PassRun *run, const char *message);

#endif
