/* The little that the tool needs to know of LLVM bitcode. */
#ifndef AFDO_TOOLS_TOOLCHAIN_BITCODE_H
#define AFDO_TOOLS_TOOLCHAIN_BITCODE_H

#include "support/str.h"

/* The major version of the LLVM that wrote these bytes, or 0 if they do not say. */
unsigned bitcode_llvm_major(Str bytes);

#endif
