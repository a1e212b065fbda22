#include "tools/record/program.h"

#include "tools/sampler/recordable.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The dynamic linker, run as a program, has no interpreter. Unlike a static PIE, it has a name. */
static bool has_library_name(Elf *elf, const GElf_Phdr *dynamic) {
  Elf_Data *entries =
      elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(entries, i, &entry); i++)
    if (entry.d_tag == DT_SONAME)
      return true;
  return false;
}

/* Returns the channel version of the sampler that is linked in, or 0 if the note is not here. */
static uint32_t read_note(Elf *elf, const GElf_Phdr *segment) {
  Elf_Data *notes =
      elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
  GElf_Nhdr note;
  uint32_t version = 0;
  for (size_t at = 0, name, content; (at = gelf_getnote(notes, at, &note, &name, &content));)
    if (note.n_type == RECORDABLE_NOTE_TYPE && note.n_namesz == sizeof RECORDABLE_NOTE_NAME &&
        memcmp((char *)notes->d_buf + name, RECORDABLE_NOTE_NAME, note.n_namesz) == 0 &&
        note.n_descsz >= sizeof version)
      memcpy(&version, (char *)notes->d_buf + content, sizeof version);
  return version;
}

/* All false for a script, whose interpreter will do, and for a file that cannot be read. */
typedef struct Program {
  bool is_foreign, is_static;
  uint32_t sampler_version; /* 0 if none is linked in */
} Program;

static Program read_elf(Elf *elf) {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf, &header))
    return (Program){0};
  Program program = {.is_foreign =
                         header.e_machine != EM_X86_64 || header.e_ident[EI_CLASS] != ELFCLASS64,
                     .is_static = true};
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
    if (segment.p_type == PT_INTERP ||
        (segment.p_type == PT_DYNAMIC && has_library_name(elf, &segment)))
      program.is_static = false;
    if (segment.p_type == PT_NOTE && !program.sampler_version)
      program.sampler_version = read_note(elf, &segment);
  }
  return program;
}

static Program read_program(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return (Program){0};
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
  Program program = read_elf(elf);
  elf_end(elf);
  close(descriptor);
  return program;
}

bool program_has_sampler(const char *path) {
  return read_program(path).sampler_version != 0;
}

bool program_check_sampler(const char *path, Error *error) {
  struct stat status;
  if (stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                   (status.st_mode & S_ISGID && status.st_gid != getgid())))
    return fail(error,
                "%s: it is setuid or setgid, so the sampler cannot record it; record "
                "a copy without those bits",
                path);
  Program program = read_program(path);
  if (program.is_foreign)
    return fail(error,
                "%s: it is not an x86-64 program, and only those can be recorded without "
                "branch-record hardware",
                path);
  if (program.sampler_version && program.sampler_version != CHANNEL_VERSION)
    return fail(error,
                "%s: its sampler is from another version of afdo; record it with that version, or "
                "link it again with this one's 'afdo flags --recordable'",
                path);
  if (program.is_static && !program.sampler_version)
    return fail(error,
                "%s: it is statically linked, so the sampler cannot be loaded into it; link it "
                "with the flags of 'afdo flags --recordable'",
                path);
  return true;
}
