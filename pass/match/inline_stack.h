/* Finds the context of an instruction, by following its inline stack down the profile's tree. */
#ifndef AFDO_PASS_MATCH_INLINE_STACK_H
#define AFDO_PASS_MATCH_INLINE_STACK_H

#include "pass/loader.h"

/* The function's own code, or that of one inlined call. */
typedef struct Frame {
  Node *context; /* NULL if the profile has none */
  bool is_new;   /* inlined in this visit, or inside something that was */
} Frame;

Guid module_index_function_guid(Loader *loader, LLVMValueRef function);
Guid module_index_location_guid(Loader *loader, LLVMMetadataRef location);

/* Claims the context that it returns, since the function holds that code. */
Frame inline_stack_frame(Visit *visit, LLVMValueRef instruction);

/* Appends the instruction to `sites` if it is a call with a place and a context. */
void inline_stack_add_call_site(Visit *visit, LLVMValueRef instruction, CallSites *sites);

/* All such calls of the function. */
CallSites inline_stack_call_sites(Visit *visit);

#endif
