#include "support/parallel.h"

#include "support/arena.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* Room to recurse over the deepest context, whatever the user's limit for the main stack is. */
enum { STACK_BYTES = 8 << 20 };

typedef struct Loop {
  void (*work)(void *self, size_t index);
  void *self;
  size_t count;
  atomic_size_t next;
} Loop;

unsigned parallel_cores(void) {
  cpu_set_t allowed;
  long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                   : sysconf(_SC_NPROCESSORS_ONLN);
  return count > 0 ? (unsigned)count : 1;
}

static void *take_turns(void *argument) {
  Loop *loop = argument;
  for (size_t index = loop->next++; index < loop->count; index = loop->next++)
    loop->work(loop->self, index);
  return NULL;
}

void parallel_for(unsigned threads, size_t count, void (*work)(void *self, size_t index),
                  void *self) {
  Loop loop = {work, self, count, 0};
  size_t wanted = threads < count ? threads : count, started = 0;
  Arena arena = {0};
  pthread_t *helpers = wanted > 1 ? NEW_ARRAY(&arena, pthread_t, wanted - 1) : NULL;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  /* A thread that cannot start only leaves more to the others. */
  while (started + 1 < wanted &&
         pthread_create(&helpers[started], &attributes, take_turns, &loop) == 0)
    started++;
  pthread_attr_destroy(&attributes);
  take_turns(&loop);
  while (started)
    pthread_join(helpers[--started], NULL);
  arena_free(&arena);
}
