/* The processor that this afdo is built for. Its samplers run on the same one. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_OWN_MACHINE_H
#define AFDO_TOOLS_PROFGEN_READERS_OWN_MACHINE_H

#include <elf.h>

/* The longest stub is the most code before a PLT entry's jump, which on x86-64 is mold's. With any
 * more, a short function that ends in a jump to memcpy would pass for one. */
#ifdef __aarch64__
#define OWN_MACHINE_NAME "AArch64"
#define OWN_MACHINE_UNAME "aarch64"
enum { OWN_MACHINE = EM_AARCH64, OWN_CODE_ALIGNMENT = 4, OWN_LONGEST_STUB_BYTES = 12 };
#else
#define OWN_MACHINE_NAME "x86-64"
#define OWN_MACHINE_UNAME "x86_64"
enum { OWN_MACHINE = EM_X86_64, OWN_CODE_ALIGNMENT = 1, OWN_LONGEST_STUB_BYTES = 10 };
#endif

#endif
