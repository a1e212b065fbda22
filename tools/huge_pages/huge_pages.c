/* What `afdo flags --huge-pages` links into a program: a constructor that asks the kernel to back
 * the hot code with huge pages.
 *
 * It only gives advice. The code stays a mapping of its file, at its address, so recorders,
 * debuggers and unwinders see nothing new, and processes still share it. A copy in anonymous memory
 * would work on more kernels, but has none of these virtues, and leaves no way back if it fails. */
#include <elf.h>
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

/* The program waits while the kernel reads what it collapses, so that has a bound. */
enum { HUGE_PAGE = 2 << 20, REACH = 16 << 20 };

/* Linkers define it. */
extern const Elf64_Ehdr file_header __asm__("__ehdr_start")
    __attribute__((weak, visibility("hidden")));
extern const char afdo_huge_pages_end[] __attribute__((visibility("hidden")));

/* Of the segment that holds an address; 0 if that is not known. */
static uintptr_t segment_start(uintptr_t address) {
  if (!&file_header)
    return 0;
  const Elf64_Phdr *segments =
      (const Elf64_Phdr *)((const char *)&file_header + file_header.e_phoff);
  uintptr_t bias = 0;
  for (const Elf64_Phdr *each = segments; each < segments + file_header.e_phnum; each++) {
    if (each->p_type != PT_LOAD)
      continue;
    if (!each->p_offset && each->p_filesz)
      bias = (uintptr_t)&file_header - each->p_vaddr;
    if (address - (bias + each->p_vaddr) < each->p_memsz)
      return bias + each->p_vaddr;
  }
  return 0;
}

static void advise(uintptr_t start, uintptr_t end, int advice) {
  madvise((void *)start, end - start, advice); /* NOLINT(performance-no-int-to-ptr) */
}

/* Its section puts it among the hot functions, so its own address says where they are. */
/* NOLINTNEXTLINE(misc-use-internal-linkage): the link takes it from its archive by this name */
__attribute__((constructor, section(".text.hot.afdo_huge_pages"))) void afdo_huge_pages(void);

void afdo_huge_pages(void) {
  /* A huge page must lie wholly within the mapping. Linkers put this section after the hot code,
   * mold by its name, and its alignment fills up the last page. */
  __asm__(".pushsection .text_end.afdo, \"ax\", %progbits\n"
          ".p2align 21\n"
          ".globl afdo_huge_pages_end\n"
          ".hidden afdo_huge_pages_end\n"
          "afdo_huge_pages_end: .long 0\n"
          ".popsection");
  uintptr_t here = (uintptr_t)afdo_huge_pages, page = here & -(uintptr_t)HUGE_PAGE;
  uintptr_t start = segment_start(here), end = (uintptr_t)afdo_huge_pages_end;
  /* The linker or the loader may not have kept the alignment. */
  if (!start || start % HUGE_PAGE || end % HUGE_PAGE || end < here || segment_start(end) != start)
    return;
  int saved = errno;
  /* For forked children, and for khugepaged on kernels without the second call. */
  advise(start, end, MADV_HUGEPAGE);
  start = page - start > REACH ? page - REACH : start;
  end = end - page > REACH ? page + REACH : end;
  advise(start, end, MADV_COLLAPSE);
  errno = saved;
}
