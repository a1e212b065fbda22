/* Text files as editors and shells save them. */
#ifndef AFDO_SUPPORT_TEXT_H
#define AFDO_SUPPORT_TEXT_H

#include "support/arena.h"
#include "support/str.h"

/* Drops a byte order mark, and converts the UTF-16 that one announces. Otherwise returns `bytes`.
 */
Str text_as_utf8(Arena *arena, Str bytes);

bool text_is_utf16(Str bytes);

/* Removes and returns the first line, without its LF, CRLF or CR. */
Str text_take_line(Str *text);

/* The length of the well-formed UTF-8 character that `text` starts with, or 0. */
size_t text_character_length(Str text);

/* The text with \xNN for each byte that is not UTF-8, or that could steer a terminal. */
const char *text_printable(Arena *arena, Str text);

#endif
