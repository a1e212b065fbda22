/* Other programs that a command needs, such as compilers. */
#ifndef AFDO_TOOLS_TOOLCHAIN_PROCESS_H
#define AFDO_TOOLS_TOOLCHAIN_PROCESS_H

#include "support/error.h"
#include "support/str.h"
#include "support/vec.h"

/* A command line. It needs no NULL at its end. */
typedef VEC(const char *) Words;

__attribute__((format(printf, 3, 4))) void words_add(Arena *arena, Words *words, const char *format,
                                                     ...);

bool words_have(const Words *words, const char *word);

/* The file that a command's name stands for, through PATH; NULL if there is none. */
const char *process_find_program(Arena *arena, const char *name);

/* Descriptors for a program's three standard streams. With 0, it shares ours. */
typedef struct Streams {
  int input, output, errors;
} Streams;

/* Runs a program to its end. Fails if it cannot be started, or if a signal ends it. */
bool process_run(const Words *command, Streams streams, int *status, Error *error);

/* The same, keeping all that it prints. */
bool process_capture(Arena *arena, const Words *command, Str *printed, int *status, Error *error);

#endif
