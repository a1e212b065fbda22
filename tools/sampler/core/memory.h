/* The sampler's large mappings, which stay out of a program's mlockall. Only the pages in use take
 * memory. These return NULL on failure. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_MEMORY_H
#define AFDO_TOOLS_SAMPLER_CORE_MEMORY_H

#include "tools/sampler/core/sampler.h"

/* As mmap. The address is only a wish. */
void *memory_map(uint64_t address, size_t size, int protection, int flags, long descriptor);

/* From now on, a new mapping may be locked. */
void memory_note_locking(void);

#endif
