/* A line for each stack: its frames from the outermost, joined by ';', a space and its samples. */
#include "tools/afdo/inspect/show.h"

#include <stdio.h>
#include <string.h>

typedef struct Folder {
  Listing *listing;
  Str *frames;  /* by Symbol.number, once made */
  bool *wanted; /* by Symbol.number; NULL if all are */
} Folder;

/* The format has no escapes. A ';' would end the frame, as in Rust's [u8; 4], and a number after a
 * space would pass for the first count of a differential flame graph. */
static Str as_frame(Arena *arena, const char *label) {
  Str frame = str_from(label), before, last;
  bool ends_in_number =
      str_split_last(frame, ' ', &before, &last) && strspn(last.data, "0123456789.") == last.length;
  if (!ends_in_number && !strchr(label, ';'))
    return frame;
  char *copy = arena_string(arena, frame.data, frame.length);
  for (char *semicolon = copy; (semicolon = strchr(semicolon, ';'));)
    *semicolon = ':';
  if (ends_in_number)
    copy[before.length] = '_';
  return (Str){copy, frame.length};
}

static void print_stack(void *self, const Symbol *const *frames, uint32_t depth, Total samples) {
  Folder *folder = self;
  Listing *listing = folder->listing;
  bool wanted = !folder->wanted;
  for (uint32_t i = 0; i < depth && !wanted; i++)
    wanted = folder->wanted[frames[i]->number];
  if (!wanted)
    return;
  for (uint32_t i = 0; i < depth; i++) {
    Str *frame = &folder->frames[frames[i]->number];
    if (!frame->data)
      *frame = as_frame(&listing->arena, names_label(&listing->names, frames[i]));
    buffer_append(&listing->pending, *frame);
    buffer_byte(&listing->pending, i + 1 < depth ? ';' : ' ');
  }
  buffer_decimal(&listing->pending, total_as_count(samples));
  buffer_byte(&listing->pending, '\n');
  listing_pass_on(listing);
}

void show_folded(Listing *listing, const Profile *profile, const RankedFunctions *functions) {
  Folder folder = {listing, NEW_ARRAY(&listing->arena, Str, profile->symbols.count), NULL};
  if (functions->count) {
    folder.wanted = NEW_ARRAY(&listing->arena, bool, profile->symbols.count);
    for (uint32_t i = 0; i < functions->count; i++)
      folder.wanted[functions->items[i]->function->number] = true;
  } else if (!listing->names.mangled) {
    names_prepare(&listing->names, profile);
  }
  visit_stacks(profile, print_stack, &folder);
}
