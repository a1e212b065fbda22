/* Reads a recording of any kind, which it recognises by content. */
#ifndef AFDO_TOOLS_PROFGEN_READERS_RECORDING_H
#define AFDO_TOOLS_PROFGEN_READERS_RECORDING_H

#include "tools/profgen/profgen.h"

/* "-" is standard input. A cut or damaged recording yields what it holds, with a warning. */
bool recording_read(Profgen *profgen, const char *path, Error *error);

/* For a recording that began while the process `pid` was still a fork of this one. */
bool recording_read_launched(Profgen *profgen, const char *path, uint32_t pid, Error *error);

#endif
