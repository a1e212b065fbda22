/* Work on several threads, for the tools. With one thread, none is started. */
#ifndef AFDO_SUPPORT_PARALLEL_H
#define AFDO_SUPPORT_PARALLEL_H

#include <stddef.h>

/* The cores that this process may use. */
unsigned parallel_cores(void);

/* Calls `work` once for each index below `count`, on up to `threads` threads with the caller's, and
 * returns when all are done. Calls start in the order of their indexes. */
void parallel_for(unsigned threads, size_t count, void (*work)(void *self, size_t index),
                  void *self);

#endif
