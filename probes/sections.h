/* The probes of a linked binary, from its .pseudo_probe and .pseudo_probe_desc sections.
 * docs/reference/formats.md has their layout. */
#ifndef AFDO_PROBES_SECTIONS_H
#define AFDO_PROBES_SECTIONS_H

#include "probes/discriminator.h"
#include "probes/units.h"
#include "support/buckets.h"

/* One body of a function. */
typedef struct ProbeDescriptor {
  uint64_t checksum;
  Str name;              /* in the section, until the body is given its name for a profile */
  Guid guid;             /* of that name */
  const ProbeUnit *unit; /* the first that has it; NULL if the binary does not say */
  uint64_t instance;     /* as in that unit */
  BodyKind kind;
  bool has_code;
  bool has_probes; /* in the table */
  bool ambiguous;  /* different functions have this name, and nothing tells which this is */
} ProbeDescriptor;

/* A function as it was emitted, or one inlined copy of a function within that. */
typedef struct ProbeBody {
  Guid function;
  const ProbeDescriptor *descriptor; /* NULL if there is none that can be trusted */
  const struct ProbeBody *caller;    /* NULL unless inlined */
  uint32_t site;                     /* the call's probe in the caller */
  uint32_t last_probe;               /* 1 plus its index in ProbeTable.probes, or 0 */
  uint32_t probe_count;
  bool has_sentinel; /* it lies in a symbol of another name */
} ProbeBody;

typedef struct PlacedProbe {
  uint64_t address;
  const ProbeBody *body;
  uint32_t id, discriminator;
  ProbeKind kind;
  uint32_t previous; /* in the body, numbered as last_probe is */
} PlacedProbe;

typedef struct ProbeTable {
  VEC(PlacedProbe) probes;
  VEC(const PlacedProbe *) by_address;
  Buckets buckets;               /* into that */
  VEC(ProbeDescriptor *) bodies; /* all that were compiled, in the order of the link */
  Map descriptors;               /* by the GUID in probes: the first body */
} ProbeTable;

/* Addresses are stored relative to function symbols, which are named by GUID. Returns the address
 * of the next symbol with that name that has not been asked for, or false if there is none. If
 * there is a note of the code that is meant, it may say which symbol that is. */
typedef bool SymbolFinder(void *self, Guid symbol, const FunctionNote *note, uint64_t *address);

/* The last two are empty unless the plugin generated the code. */
typedef struct ProbeSections {
  Str probes, descriptors, units, notes;
} ProbeSections;

/* The table points into the descriptors. */
bool probe_table_read(Arena *arena, ProbeSections sections, SymbolFinder *find, void *self,
                      ProbeTable *table, Error *error);

/* Renews `by_address`, after probes have been added. */
void probe_table_index(Arena *arena, ProbeTable *table);

/* The function's first body; NULL if it has none that can be trusted. */
const ProbeDescriptor *probe_table_descriptor(const ProbeTable *table, Guid function);

/* The function that the code from `start` up to `end` was emitted for, or NULL if it has no probes.
 */
const ProbeBody *probe_table_outer_body(const ProbeTable *table, uint64_t start, uint64_t end);

/* The index in `by_address` of the first probe at or after the address. */
uint32_t probe_table_search(const ProbeTable *table, uint64_t address);

/* The call probe of the instruction at an address, or NULL. */
const PlacedProbe *probe_table_call_at(const ProbeTable *table, uint64_t address);

#endif
