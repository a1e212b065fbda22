/* Copies x86-64 code into the cache, so that each taken branch leaves through an exit. */
#ifndef AFDO_TOOLS_SAMPLER_ARCH_X86_64_TRANSLATE_H
#define AFDO_TOOLS_SAMPLER_ARCH_X86_64_TRANSLATE_H

/* Sets up the decoder for arch_translate(). */
void translate_start(void);

#endif
