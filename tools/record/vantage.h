/* The file system as a recorded process sees it, and with no more rights than it has.
 *
 * Root may record another user's service, in a container too. A path from there is resolved within
 * that process's root, and opened as its user. So it leads to nothing that it could not open
 * itself. */
#ifndef AFDO_TOOLS_RECORD_VANTAGE_H
#define AFDO_TOOLS_RECORD_VANTAGE_H

#include "tools/record/family.h"

typedef struct Vantage {
  Standing standing;
  int root; /* a descriptor */
} Vantage;

/* With NULL, or where the process's root cannot be reached, the root is our own. */
Vantage vantage_of(const Member *member);
void vantage_close(const Vantage *vantage);

/* Between these two, files are opened and made as the process's user, with its groups. The second
 * keeps errno. */
void vantage_assume(const Vantage *vantage);
void vantage_resume(const Vantage *vantage);

/* Both return -1 on failure. The second opens only a regular file, for reading. */
int vantage_open_folder(const Vantage *vantage, const char *path);
int vantage_open_file(const Vantage *vantage, const char *path);

/* Closes a descriptor made with O_PATH, which may be -1, and opens its file as the second does. */
int vantage_reopen(int place);

#endif
