/* Why something failed, in words for the user: the file, the place and the cause.
 *
 * A function that can fail returns false and fills in its last argument. */
#ifndef AFDO_SUPPORT_ERROR_H
#define AFDO_SUPPORT_ERROR_H

#include <stdbool.h>

typedef struct Error {
  char message[5120]; /* the longest path, and a sentence */
} Error;

__attribute__((format(printf, 2, 3))) void error_set(Error *error, const char *format, ...);

/* Puts a place in front of the message. */
__attribute__((format(printf, 2, 3))) void error_prefix(Error *error, const char *format, ...);

/* Both are false, for `return fail(…)`. */
#define fail(error, ...) (error_set((error), __VA_ARGS__), false)
#define fail_within(error, ...) (error_prefix((error), __VA_ARGS__), false)

/* Fails with "PATH: cannot ACTION: " and the text of errno. */
bool fail_errno(Error *error, const char *path, const char *action);

#endif
