#include "tools/record/program.h"

#include "tools/profgen/binary/elf_file.h"
#include "tools/profgen/readers/own_machine.h"
#include "tools/sampler/recordable.h"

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

static uint32_t linked_version(Elf *elf) {
  GElf_Phdr segment;
  uint32_t version = 0;
  for (int i = 0; !version && gelf_getphdr(elf, i, &segment); i++)
    version = segment.p_type == PT_NOTE ? read_note(elf, &segment) : 0;
  return version;
}

/* Returns why the sampler would not run in this ELF program, or NULL. */
static const char *elf_obstacle(Elf *elf) {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf, &header))
    return NULL;
  if (header.e_machine != OWN_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64)
    return "it is not an " OWN_MACHINE_NAME " program, and this afdo's sampler runs only in those";
  GElf_Phdr segment;
  bool is_dynamic = false;
  uint32_t version = linked_version(elf);
  for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
    is_dynamic |= segment.p_type == PT_INTERP ||
                  (segment.p_type == PT_DYNAMIC && has_library_name(elf, &segment));
  if (version && version != CHANNEL_VERSION)
    return "its sampler is from another version of afdo; record it with that version, or link it "
           "again with this one's 'afdo flags --recordable'";
  if (version || is_dynamic)
    return NULL;
  return "it is statically linked, so the sampler cannot be loaded into it; link it with the flags "
         "of 'afdo flags --recordable'";
}

bool program_check_sampler(const char *path, Error *error) {
  struct stat status;
  if (stat(path, &status) == 0 && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                   (status.st_mode & S_ISGID && status.st_gid != getgid())))
    return fail(error,
                "%s: it is setuid or setgid, so the sampler cannot run in it; record "
                "a copy without those bits",
                path);
  ElfFile file;
  Error ignored;
  if (!elf_file_open(&file, path, &ignored))
    return true; /* a script, whose interpreter will do */
  const char *obstacle = elf_obstacle(file.elf);
  elf_file_close(&file);
  return !obstacle || fail(error, "%s: %s", path, obstacle);
}

bool program_has_sampler(const char *path) {
  ElfFile file;
  Error ignored;
  if (!elf_file_open(&file, path, &ignored))
    return false;
  bool has_it = linked_version(file.elf) != 0;
  elf_file_close(&file);
  return has_it;
}

bool program_has_probes(const char *path) {
  ElfFile file;
  Error ignored;
  if (!elf_file_open(&file, path, &ignored))
    return false;
  bool has_them = elf_file_find(&file, ".pseudo_probe");
  elf_file_close(&file);
  return has_them;
}
