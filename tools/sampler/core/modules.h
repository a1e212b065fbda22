/* The code that can be followed: the executable segments of loaded ELF files, as long as nothing
 * writes to them. A JIT's code could change under its copy. */
#ifndef AFDO_TOOLS_SAMPLER_CORE_MODULES_H
#define AFDO_TOOLS_SAMPLER_CORE_MODULES_H

#include "tools/sampler/core/sampler.h"

enum { MAX_MODULES = 512, MAX_SEQUENCES = 4096 };

typedef struct AddressRange {
  uint64_t start, end;
} AddressRange;

typedef struct Module {
  AddressRange code;
  uint64_t to_channel; /* added to an address, gives its form in the channel */
  const void *link_map, *unwind_table;
  bool can_follow;
} Module;

/* The modules that one engine has met. */
typedef struct Modules {
  uint32_t count, sequence_count;
  Module items[MAX_MODULES];
  AddressRange sequences[MAX_SEQUENCES]; /* the restartable ones */
} Modules;

/* Changes whenever copies of code may have become wrong. */
extern _Atomic uint64_t modules_epoch;

void modules_start(void);

/* These bracket the unloading of code. */
void modules_begin_change(void);
void modules_end_change(void);
bool modules_are_changing(void);

/* Code in these pages is never followed again. */
void modules_note_writable(uint64_t start, uint64_t length);

/* The C library also unloads modules of its own, without dlclose. */
bool modules_are_still_loaded(const Modules *modules);

/* Returns NULL for an address in no module. May fault on memory that the program has protected. */
const Module *modules_find(Modules *modules, uint64_t address);

/* Where following must stop, at or after `address`. The kernel restarts a restartable sequence by
 * its address, so it would not restart a copy. */
uint64_t modules_follow_limit(const Modules *modules, const Module *module, uint64_t address);

#endif
