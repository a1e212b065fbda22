/* Turns the symbols of C++, D and Rust into the names of their source.
 *
 * libiberty does the work in a child process. A short symbol can make it run for years or overflow
 * its stack, and not all of its loops can be interrupted. Such a symbol stays as it is. */
#ifndef AFDO_TOOLS_AFDO_OUTPUT_DEMANGLE_H
#define AFDO_TOOLS_AFDO_OUTPUT_DEMANGLE_H

#include "support/arena.h"
#include "support/str.h"

#include <sys/types.h>

/* A zeroed Demangler is ready for use. */
typedef struct Demangler {
  pid_t child; /* 0 while there is none */
  int socket;
  unsigned losses; /* of children */
} Demangler;

/* Optional. The child is cheaper to start before this process has grown. */
void demangler_start(Demangler *demangler);
void demangler_stop(Demangler *demangler);

/* Sets `names[i]` to the name for `symbols[i]`, which is the symbol itself if it is not mangled.
 * The hashes in .__uniq.N and .llvm.N are dropped, and another suffix becomes " [clone .cold]".
 * A name may hold any bytes. Many symbols at once are several times faster than one by one. */
void demangle(Demangler *demangler, Arena *arena, const Str *symbols, Str *names, size_t count);

#endif
