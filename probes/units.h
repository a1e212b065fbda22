/* Which compilation each body of a function came from.
 *
 * Probes name a function, and the linker keeps one descriptor for each name. But one name can have
 * several bodies: a weak function and its replacement, an inline function under two settings of
 * NDEBUG, the statics of a file that is compiled twice. So a binary has two sections of ours beside
 * LLVM's. One lists the bodies of each unit, and the other the units of each emitted function.
 * docs/reference/formats.md has their layout. */
#ifndef AFDO_PROBES_UNITS_H
#define AFDO_PROBES_UNITS_H

#include "support/buffer.h"
#include "support/error.h"
#include "support/map.h"
#include "support/name.h"
#include "support/vec.h"

#define UNITS_SECTION ".afdo_units"
/* Of few other names does gold allow the address of a function that it has dropped. */
#define NOTES_SECTION ".pdr.afdo"

typedef enum BodyKind {
  BODY_EXTERNAL,
  BODY_WEAK,
  BODY_SHARED, /* an inline function or the like: copies with one checksum are one body */
  BODY_LOCAL,
} BodyKind;

typedef struct UnitBody {
  Guid function;
  uint64_t checksum;
  BodyKind kind;
  uint64_t instance; /* as ir_rust_instance() gives it; 0 for nearly all */
} UnitBody;

/* GUIDs. The first outlasts a move of the checkout, and the second tells gz/codec.c from
 * xz/codec.c. */
typedef struct UnitSource {
  Guid name, folder_and_name;
} UnitSource;

typedef struct ProbeUnit {
  uint64_t key;      /* a hash of all the rest */
  uint64_t identity; /* tells it from the program's other units, and outlasts most edits */
  UnitSource source;
  VEC(UnitBody) bodies;
} ProbeUnit;

/* With LTO, a function holds inlined code from other units than its own. */
typedef struct ForeignInlinee {
  Guid caller, callee;
  uint64_t unit;
} ForeignInlinee;

typedef struct FunctionNote {
  uint64_t address, unit;
  Guid symbol;
  bool is_replaceable; /* the linker may have given its symbol to another body */
  VEC(ForeignInlinee) inlinees;
} FunctionNote;

typedef VEC(ProbeUnit) ProbeUnits;
typedef VEC(FunctionNote) FunctionNotes;

/* Equal for two bodies of one function exactly if their samples add up. */
static inline uint64_t units_body_key(const ProbeUnit *unit, uint64_t checksum, BodyKind kind) {
  return key_extend(checksum, kind == BODY_SHARED ? 0 : unit->identity);
}

/* The first sets the unit's key. The second leaves out the address and the symbol, which the code
 * generator puts in front. */
void units_write(Buffer *out, ProbeUnit *unit);
void units_write_note(Buffer *out, const FunctionNote *note);

bool units_read(Arena *arena, Str section, ProbeUnits *units, Error *error);
bool units_read_notes(Arena *arena, Str section, FunctionNotes *notes, Error *error);

#endif
