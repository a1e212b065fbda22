/* The checksums of the functions whose probes a module holds.
 *
 * The module has a descriptor for each function that was compiled in it. ThinLTO imports functions
 * without those, so before the link each function is also given the checksums of all its code. */
#ifndef AFDO_PASS_IR_DESCRIPTORS_H
#define AFDO_PASS_IR_DESCRIPTORS_H

#include "pass/ir/ir.h"

typedef struct Descriptor {
  Guid function;
  uint64_t checksum;
} Descriptor;

typedef VEC(Descriptor) Descriptors;

/* Marks, before a ThinLTO link, a definition that is only there to be inlined. In the back end,
 * imported functions look the same, but their symbols are sure to exist. */
#define INLINE_ONLY_ATTRIBUTE "afdo-inline-only"

bool descriptors_exist(LLVMModuleRef module);

/* Marks the module as having probes, even if it has no functions. */
void descriptors_start(LLVMModuleRef module);
void descriptors_erase(LLVMModuleRef module);
void descriptors_add(LLVMModuleRef module, Descriptor descriptor, Str name);

void descriptors_attach(Arena *arena, LLVMValueRef function, const Descriptors *descriptors);
bool descriptors_are_attached(LLVMValueRef function);

/* The module's own, then those attached to its functions. A function may appear many times. */
Descriptors descriptors_read(Arena *arena, LLVMModuleRef module);

#endif
