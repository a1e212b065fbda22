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

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for the file's header */
extern const Elf64_Ehdr __ehdr_start __attribute__((weak, visibility("hidden")));
extern const char afdo_huge_pages_end[] __attribute__((visibility("hidden")));

/* Of the segment that holds an address; 0 if that is not known. */
static uintptr_t segment_start(uintptr_t address) {
  if (!&__ehdr_start)
    return 0;
  const Elf64_Phdr *segments =
      (const Elf64_Phdr *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
  uintptr_t bias = 0;
  for (const Elf64_Phdr *each = segments; each < segments + __ehdr_start.e_phnum; each++) {
    if (each->p_type != PT_LOAD)
      continue;
    if (!each->p_offset && each->p_filesz)
      bias = (uintptr_t)&__ehdr_start - each->p_vaddr;
    if (address - (bias + each->p_vaddr) < each->p_memsz)
      return bias + each->p_vaddr;
  }
  return 0;
}

/* Its section puts it among the hot functions, so its own address says where they are. */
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
  madvise((void *)start, end - start, MADV_HUGEPAGE);
  start = page - start > REACH ? page - REACH : start;
  end = end - page > REACH ? page + REACH : end;
  madvise((void *)start, end - start, MADV_COLLAPSE);
  errno = saved;
}
