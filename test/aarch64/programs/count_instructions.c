/* A plugin for qemu 7, which prints how many instructions a program of one thread has executed.
 * Debian ships no header for this interface. */
#include <stdint.h>
#include <stdio.h>

typedef struct Block Block;

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*call)(uint64_t, Block *));
void qemu_plugin_register_vcpu_tb_exec_cb(Block *block, void (*call)(unsigned, void *), int flags,
                                          void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*call)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const Block *block);

const int qemu_plugin_version = 1;

static uint64_t total;

static void on_execution(unsigned processor, void *length) {
  total += (uintptr_t)length;
}

static void on_translation(uint64_t id, Block *block) {
  qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, 0,
                                       (void *)qemu_plugin_tb_n_insns(block));
}

static void on_end(uint64_t id, void *unused) {
  fprintf(stderr, "%llu\n", (unsigned long long)total);
}

int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, on_end, NULL);
  return 0;
}
