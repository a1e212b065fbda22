/* An ELF file and its sections, whether they are compressed or not. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_ELF_FILE_H
#define AFDO_TOOLS_PROFGEN_BINARY_ELF_FILE_H

#include "support/error.h"
#include "tools/profgen/binary/build_id.h"

#include <libelf.h>

/* A zeroed one is closed, and has no sections. */
typedef struct ElfFile {
  const char *path; /* borrowed */
  int descriptor;
  Elf *elf;
  Str bytes; /* all of the file */
} ElfFile;

/* After a failure the file is closed. Only a regular file is opened, so any path is safe. */
bool elf_file_open(ElfFile *file, const char *path, Error *error);

/* Takes over a descriptor, or fails by errno if that is negative. `path` is only for messages. */
bool elf_file_take(ElfFile *file, int descriptor, const char *path, Error *error);
void elf_file_close(ElfFile *file);

/* Whether a file starts as a program or a library does. Objects and cores are ELF files too. */
bool elf_file_is_linked(int descriptor);

BuildId elf_file_build_id(const ElfFile *file);

/* True of a debug file. Its segments do not tell: they may keep their notes, or their sizes. */
bool elf_file_omits_code(const ElfFile *file);

/* The bytes from an address to the end of its section of code; 0 if it is in none. */
uint64_t elf_file_code_after(const ElfFile *file, uint64_t address);

/* The first section of this name that has contents, or NULL. */
Elf_Scn *elf_file_find(const ElfFile *file, const char *name);

/* Decompresses the sections whose names start so, which libdw then finds in that state. The arena
 * must last while the file is open. */
bool elf_file_unpack(const ElfFile *file, Arena *arena, const char *prefix, Error *error);

/* The contents of all sections of this name, unpacked; empty if there are none. They last while the
 * file is open. */
bool elf_file_read(const ElfFile *file, Arena *arena, const char *name, Str *contents,
                   Error *error);

#endif
