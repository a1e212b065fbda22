/* The processor that this afdo is built for. Its samplers run on the same one. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_OWN_MACHINE_H
#define AFDO_TOOLS_PROFGEN_READERS_OWN_MACHINE_H

#include <elf.h>

/* The longest stub is the most code before a PLT entry's jump: mold's on x86-64, and one with BTI
 * and a signed address on AArch64. */
#ifdef __aarch64__
#define OWN_MACHINE_NAME "AArch64"
enum { OWN_MACHINE = EM_AARCH64, OWN_CODE_ALIGNMENT = 4, OWN_LONGEST_STUB_BYTES = 20 };
#else
#define OWN_MACHINE_NAME "x86-64"
enum { OWN_MACHINE = EM_X86_64, OWN_CODE_ALIGNMENT = 1, OWN_LONGEST_STUB_BYTES = 10 };
#endif

#endif
