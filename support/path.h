/* Paths as text. Nothing here follows a link or resolves "..". */
#ifndef AFDO_SUPPORT_PATH_H
#define AFDO_SUPPORT_PATH_H

#include "support/str.h"

/* What follows the last slash. */
const char *path_name(const char *path);

/* What precedes the last slash of an absolute path: "/" for a file there, and NULL for "/". */
const char *path_parent(Arena *arena, const char *path);

/* `path` as it is if it is absolute, and otherwise below the folder. */
const char *path_from(Arena *arena, const char *folder, const char *path);

/* The deepest folder that is, or holds, each of two absolute paths. */
const char *path_common(Arena *arena, const char *a, const char *b);

/* An absolute path without the folders that it shares with `other`; "." if nothing is left. */
const char *path_tail(Arena *arena, const char *path, const char *other);

/* Whether an absolute path is this folder, or is below it. */
bool path_is_within(const char *path, const char *folder);

#endif
