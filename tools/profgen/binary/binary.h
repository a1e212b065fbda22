/* A linked ELF file whose samples are wanted: its code, its functions and its probes. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_BINARY_H
#define AFDO_TOOLS_PROFGEN_BINARY_BINARY_H

#include "probes/sections.h"
#include "tools/profgen/binary/elf_file.h"

typedef struct CodeSegment {
  uint64_t address, offset;
  Str bytes;
} CodeSegment;

#define NO_PIECE UINT32_MAX

/* From the symbol table, since debug information need not describe every function. */
typedef struct Function {
  uint64_t start, end;
  Str name;                        /* ends in a NUL */
  uint32_t first_name, name_count; /* in Binary.function_names: this name, and its aliases */
  /* A compiler may move rare blocks to pieces such as f.cold, which only f's own jumps lead to.
   * These index Binary.functions: f, or else itself; and the next piece of f, or NO_PIECE. */
  uint32_t whole, next_piece;
} Function;

typedef struct Binary {
  Arena arena;
  const char *path;
  ElfFile file, debug_file;
  unsigned machine;
  bool is_program; /* not a library */
  BuildId build_id;
  uint64_t first_load_address;
  VEC(CodeSegment) segments;
  /* After binary_load(): */
  VEC(Function) functions; /* by address; of aliases, one */
  Buckets buckets;         /* into those, by their starts */
  VEC(Str) function_names; /* of all of them */
  ProbeTable probes;
  bool is_flow_sensitive;             /* its discriminators are */
  uint64_t kernel_text, kernel_stext; /* the symbols by which perf places a kernel, or 0 */
} Binary;

/* Reads just the headers. `debug_path` is the separate debug file; with NULL, one is looked for
 * where debuggers look. The caller closes the binary, after a failure too. */
bool binary_open(Binary *binary, const char *path, const char *debug_path, Error *error);

/* The same for a descriptor, as elf_file_take() has it. A debug file is looked for beside `path`.
 */
bool binary_open_descriptor(Binary *binary, int descriptor, const char *path, Error *error);

/* Reads the functions and the probes. */
bool binary_load(Binary *binary, Error *error);
void binary_close(Binary *binary);

/* The file that has this section with contents: the binary, its debug file, or NULL. */
const ElfFile *binary_file_with(const Binary *binary, const char *section);

/* As elf_file_read(), from whichever file has the section. */
bool binary_section(Binary *binary, const char *name, Str *contents, Error *error);

static inline bool binary_has_probes(const Binary *binary) {
  return binary->probes.probes.count != 0;
}

/* Of an ELF file's e_machine, for messages. */
const char *binary_machine_name(unsigned machine);

/* NULL outside every function, as in a PLT. */
const Function *binary_function_at(const Binary *binary, uint64_t address);

static inline const Function *binary_whole_of(const Binary *binary, const Function *function) {
  return &binary->functions.items[function->whole];
}

/* Whether the address is in this function, or in another piece of the same whole. */
bool binary_is_within(const Binary *binary, const Function *function, uint64_t address);

/* From the address to the end of its segment; empty if it is not code. */
Str binary_code_at(const Binary *binary, uint64_t address);

/* Returns false if the offset is not in a segment of code. */
bool binary_address_of_offset(const Binary *binary, uint64_t offset, uint64_t *address);

/* What a user names for binary_open(). */
typedef struct BinaryPath {
  const char *path, *debug_path; /* the second may be NULL */
} BinaryPath;

typedef VEC(BinaryPath) BinaryPaths;

#endif
