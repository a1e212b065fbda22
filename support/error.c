#include "support/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Messages quote damaged input, which must not reach a terminal as control codes. */
static void make_printable(char *text) {
  for (; *text; text++)
    if ((unsigned char)*text < ' ' || *text == '\x7f')
      *text = '?';
}

void error_set(Error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  make_printable(error->message);
}

void error_prefix(Error *error, const char *format, ...) {
  Error cause = *error;
  char place[sizeof error->message];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);
  error_set(error, "%s: %s", place, cause.message);
}

bool fail_errno(Error *error, const char *path, const char *action) {
  char buffer[128];
  return fail(error, "%s: cannot %s: %s", path, action, strerror_r(errno, buffer, sizeof buffer));
}
