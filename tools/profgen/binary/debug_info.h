/* Where an instruction came from, by DWARF 4 or 5: its line, and the calls inlined around it. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_DEBUG_INFO_H
#define AFDO_TOOLS_PROFGEN_BINARY_DEBUG_INFO_H

#include "profile/profile.h"
#include "tools/profgen/binary/binary.h"

#include <elfutils/libdw.h>

typedef struct SourceFrame {
  Str function;
  Location at; /* the line, as an offset from the function's, and the base discriminator */
} SourceFrame;

typedef struct SourcePlace {
  VEC(SourceFrame) frames; /* outermost first */
  uint32_t copies;         /* how many runs of the line one run of the instruction stands for */
  uint64_t copy_id;   /* tells apart the copies that GCC has made of a line, whose counts add up */
  unsigned gcc_major; /* of the GCC that compiled it; 0 for any other compiler */
} SourcePlace;

typedef struct DebugInfo {
  Arena arena;
  const Binary *binary;
  Dwarf *dwarf;
  Str line_tables; /* .debug_line */
  Map pieces;      /* by address: each range of each function */
  Map variants;    /* by the hash of a constructor's or destructor's name: what GCC 16 calls it */
  /* Why some functions may not be described: */
  bool lacks_split_units; /* a .dwo file could not be read */
  Map in_lacking_units;   /* a set of the starts of the functions that such files are for */
  bool has_lost_probes;   /* a unit was compiled with probes, and its discriminators hold those */
} DebugInfo;

/* The caller closes it, after a failure too. */
bool debug_info_open(DebugInfo *info, Binary *binary, Error *error);
void debug_info_close(DebugInfo *info);

/* Replaces the contents of `place`. Returns false if the debug information does not cover the
 * instruction, or the function that starts at `function`. */
bool debug_info_locate(DebugInfo *info, uint64_t function, uint64_t address, SourcePlace *place);

typedef struct InlinedCall {
  Str callee;
  uint32_t discriminator; /* of the call, as it is */
  const struct Scope *scope;
} InlinedCall;

typedef VEC(InlinedCall) InlinedCalls;

/* Whether the instruction there is a part of this copy of the callee. */
bool debug_info_call_covers(InlinedCall call, uint64_t address);

/* False if the .dwo file that would tell cannot be read. */
bool debug_info_knows_inlined_calls(const DebugInfo *info, uint64_t function);

/* Outermost first. */
InlinedCalls debug_info_inlined_calls(DebugInfo *info, uint64_t function, uint64_t address);

#endif
