/* The code that can be followed: the executable segments of loaded ELF files, as long as nothing
 * writes to them. A JIT's code could change under its copy. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_MODULES_H
#define AFDO_TOOLS_SAMPLER_CORE_MODULES_H

#include "tools/sampler/core/sampler.h"

enum { MAX_MODULES = 512 };

typedef struct Module {
  CodeSource source;
  const void *link_map, *unwind_table;
  bool can_follow;
} Module;

/* The modules that one engine has met. */
typedef struct Modules {
  uint32_t count;
  Module items[MAX_MODULES];
} Modules;

/* Changes whenever copies of code may have become wrong. */
extern _Atomic uint64_t modules_epoch;

void modules_start(void);

/* Whether the C library is glibc, and recent enough to find modules for us. */
bool modules_have_glibc(void);

/* The header of an ELF note in the program's own file, or NULL. It needs no modules_start. */
const void *modules_find_programs_note(const char *name, uint32_t type);

/* An address near the start of the program's own file. */
uint64_t modules_program_start(void);

/* These bracket a call that may unload code. The first returns what the second needs. */
uint64_t modules_begin_change(void);
void modules_end_change(uint64_t unloaded_before);
bool modules_are_changing(void);

/* Code in these pages is never followed again. Returns whether there was any. */
bool modules_note_writable(uint64_t start, uint64_t length);

/* The C library also unloads modules of its own, without dlclose. */
bool modules_are_still_loaded(const Modules *modules);

/* Both return NULL for an address in no module. The first knows only those that have been met. The
 * second calls the C library, and may fault on memory that the program has protected. */
const Module *modules_known(const Modules *modules, uint64_t address);
const Module *modules_find(Modules *modules, uint64_t address);

#endif
