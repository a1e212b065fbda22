/* The functions for which a profile is read.
 *
 * A reader loads every context that has one of them in any frame: their own samples, whoever called
 * them, and those of everything that they call. Start one as `(Selection){.arena = …}`. */
#ifndef AFDO_PROFILE_FORMATS_SELECTION_H
#define AFDO_PROFILE_FORMATS_SELECTION_H

#include "profile/profile.h"

/* A checksum that more functions share says nothing about which one is meant. */
enum { MAX_LOOKALIKES = 4 };

typedef struct Selected {
  Guid guid;
  bool loads; /* or else it is only looked up */
  /* What the reader found, in the whole file: */
  bool mentioned; /* it has samples, or is some call's target */
  bool in_binary; /* the symbol list has it */
  bool existed;   /* a mark in that list says so; the reader's caller sets this */
} Selected;

/* The functions that have one checksum in the file. */
typedef struct Lookalikes {
  uint64_t checksum;
  Symbol functions[MAX_LOOKALIKES];
  uint32_t count; /* above MAX_LOOKALIKES if there are too many to list */
} Lookalikes;

typedef struct Selection {
  Arena *arena;
  VEC(Selected *) functions;
  VEC(Lookalikes *) checksums;
  Map by_guid, by_name_hash, by_checksum;
  bool kind_only; /* the profile's kind is all that is wanted, so text is not read to its end */
  /* If set, it hears of every function that the file names: by its name, or else by its MD5. */
  struct {
    void *self;
    void (*hear)(void *self, Guid md5, Str name);
  } listener;
} Selection;

/* A function's clones, such as f.isra.0, are selected with it. `md5` counts only if the name is
 * empty. */
void selection_add(Selection *selection, Guid md5, Str name, bool loads);

/* Asks which functions have a checksum. They are not loaded for that. */
const Lookalikes *selection_ask(Selection *selection, uint64_t checksum);

/* NULL for a function that is not selected. */
Selected *selection_find(const Selection *selection, Guid guid);
Selected *selection_find_name(const Selection *selection, Str name);

bool selection_loads(const Selection *selection, Guid guid);

/* Whether a selected function is unknown to both the samples and the symbol list. */
bool selection_is_new(const Selection *selection, Guid guid);

/* For readers: the file names this function. Returns it, or the origin of a clone, if selected. */
Selected *selection_meet(const Selection *selection, Guid md5, Str name);

/* For readers: this function has that checksum. */
void selection_meet_checksum(const Selection *selection, uint64_t checksum, Guid md5, Str name);

/* Lets go of all that a reader with an index would not have loaded. */
void selection_apply(const Selection *selection, Profile *profile);

#endif
