/* What -Rpass and -Rpass-missed show. */
#ifndef AFDO_PASS_REPORT_REMARKS_H
#define AFDO_PASS_REPORT_REMARKS_H

#include "inliner/verdict.h"
#include "pass/transform/counts.h"

void remark_verdict(LLVMValueRef function, const Verdict *verdict);
void remark_annotated(LLVMValueRef function, Annotation annotation);
void remark_stale(LLVMValueRef function, uint64_t profiled_checksum, bool has_other_samples);

/* Either may be NULL. */
void remark_edits(LLVMValueRef function, const Rename *rename, const Match *match);

#endif
