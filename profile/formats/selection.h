/* The functions for which a profile is read.
 *
 * A reader loads every context that has one of them in any frame: their own samples, whoever called
 * them, and those of everything that they call. A zeroed Selection is empty. */
#ifndef AFDO_PROFILE_FORMATS_SELECTION_H
#define AFDO_PROFILE_FORMATS_SELECTION_H

#include "profile/profile.h"

typedef struct Selected {
  Guid guid;
  /* What the reader found, in the whole file: */
  bool mentioned; /* it has samples, or is some call's target */
  bool in_binary; /* the symbol list has it */
} Selected;

typedef struct Selection {
  VEC(Selected *) functions;
  Map by_guid, by_name_hash;
  /* If set, it hears of every function that the file names: by its name, or else by its MD5. */
  struct {
    void *self;
    void (*hear)(void *self, Guid md5, Str name);
  } listener;
} Selection;

void selection_add(Arena *arena, Selection *selection, Str name);

/* This and the next return NULL for a function that is not selected. */
Selected *selection_find(const Selection *selection, Guid guid);

/* For readers: the file names this function. `md5` counts only if the name is empty. */
Selected *selection_meet(const Selection *selection, Guid md5, Str name);

/* Lets go of all that a reader with an index would not have loaded. */
void selection_apply(const Selection *selection, Profile *profile);

#endif
