/* Reads a recording of any kind, which it recognises by content. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_RECORDING_H
#define AFDO_TOOLS_PROFGEN_READERS_RECORDING_H

#include "tools/profgen/profgen.h"

/* "-" is standard input. A cut or damaged recording yields what it holds, with a warning. */
bool recording_read(Profgen *profgen, const char *path, Error *error);

#endif
