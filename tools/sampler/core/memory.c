#include "tools/sampler/core/memory.h"

#include <sys/mman.h>

static _Atomic bool may_be_locked;

static void *mapping_or_null(long result) {
  return result < 0 ? NULL : memory_at((uint64_t)result);
}

void memory_note_locking(void) {
  may_be_locked = true;
}

/* A mapping that grows stays as locked, or unlocked, as it was. */
static void *grow_unlocked(void *page, size_t size) {
  size_t page_bytes = system_page_bytes();
  void *grown = SYSTEM_CALL(munlock, page, page_bytes) == 0
                    ? mapping_or_null(SYSTEM_CALL(mremap, page, page_bytes, size, MREMAP_MAYMOVE))
                    : NULL;
  if (!grown)
    SYSTEM_CALL(munmap, page, page_bytes);
  return grown;
}

void *memory_map(uint64_t address, size_t size, int protection, int flags, long descriptor) {
  bool starts_small = may_be_locked;
  void *memory = mapping_or_null(SYSTEM_CALL(
      mmap, address, starts_small ? system_page_bytes() : size, protection, flags, descriptor, 0));
  return memory && starts_small ? grow_unlocked(memory, size) : memory;
}
