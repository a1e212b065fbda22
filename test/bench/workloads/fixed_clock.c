/* Duktape picks its sort's pivots by the time of day, which would move a count by 1%. */
#include <sys/time.h>

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
  (void)zone;
  *now = (struct timeval){.tv_sec = 1};
  return 0;
}
