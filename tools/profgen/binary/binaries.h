/* The binaries that a profile is made for, and one space of addresses for all of them. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_BINARIES_H
#define AFDO_TOOLS_PROFGEN_BINARY_BINARIES_H

#include "tools/profgen/binary/binary.h"

/* A binary's number and a place in its code, wherever it was loaded. 0 is all other code. */
typedef uint64_t Address;

enum { ADDRESS_BITS = 48 };

/* What perf calls the kernel's mapping. */
#define KERNEL_MAPPING "[kernel.kallsyms]"

/* A zeroed one is empty. */
typedef struct Binaries {
  Arena arena;
  VEC(Binary *) all; /* binary n is at n - 1 */
  /* For the message when no sample fits: the other files that had samples, by path. */
  Map seen_by_path;
  VEC(struct SeenFile *) seen;
} Binaries;

/* A file that a recording mentions. */
typedef struct SeenFile {
  Str path;
  BuildId build_id;
  uint32_t binary;    /* its number, or 0 if it is none of ours */
  bool is_stripped;   /* it has probes, but no symbols to place them by */
  bool lacks_symbols; /* with or without probes; known only if it was to be adopted */
  uint64_t samples;
} SeenFile;

/* Takes over a loaded binary, and returns its number. */
uint32_t binaries_add(Binaries *binaries, const Binary *binary);
void binaries_free(Binaries *binaries);

/* Matches a file of a recording to a binary: by build id where both have one, otherwise by name. */
SeenFile *binaries_identify(Binaries *binaries, Str path, BuildId build_id);

/* The files that had samples, most first, for a message. */
const char *binaries_list_seen(Binaries *binaries);

static inline Binary *binaries_get(const Binaries *binaries, uint32_t number) {
  return binaries->all.items[number - 1];
}

/* The number of the binary that an Address is in, or 0. */
static inline uint32_t address_binary(Address address) {
  return (uint32_t)(address >> ADDRESS_BITS);
}

/* NULL for other code. A step from an Address, as back from a return to its call, may leave the
 * binary, so any value is allowed. */
static inline const Binary *binary_of(const Binaries *binaries, Address address) {
  uint32_t number = address_binary(address);
  return number && number <= binaries->all.count ? binaries_get(binaries, number) : NULL;
}

/* The address must be in the binary's code. */
static inline Address address_in(const Binaries *binaries, uint32_t number, uint64_t address) {
  return (uint64_t)number << ADDRESS_BITS |
         (address - binaries_get(binaries, number)->segments.items[0].address);
}

/* These two return 0 for what is not in the binary's code. */
Address address_of_link_address(const Binaries *binaries, uint32_t number, uint64_t address);
Address address_of_offset(const Binaries *binaries, uint32_t number, uint64_t offset);

/* An Address, taken apart. */
typedef struct Place {
  const Binary *binary;     /* NULL for other code */
  uint64_t address;         /* as linked */
  const Function *function; /* NULL for other code, and for a stub such as a PLT entry */
} Place;

Place place_of(const Binaries *binaries, Address address);

/* The start of the function or piece that holds an Address, or 0. */
Address address_function(const Binaries *binaries, Address address);

#endif
