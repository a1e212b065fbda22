#include "pass/report/host_names.h"

#include "pass/shim/host_patches/table.h"
#include "support/buffer.h"

bool host_names_write(const PassRun *run) {
  static const char *const KINDS[] = {[HOST_OPTION] = "option",
                                      [HOST_PASS] = "pass",
                                      [HOST_MACHINE_PASS] = "machine-pass",
                                      [HOST_PRINTER] = "printer",
                                      [HOST_ATTRIBUTE] = "attribute",
                                      [HOST_STRING] = "string"};
  Arena arena = {0};
  Buffer text = {.arena = &arena};
  for (HostName id = 0; id < HOST_NAME_COUNT; id++) {
    HostRow row = host_row(id);
    const char *state = row.kind == HOST_PASS || row.kind == HOST_STRING ? "unknown" : "found";
    buffer_text(&text, arena_printf(&arena, "%s %s %s\n", KINDS[row.kind], row.name,
                                    host_may_have(id) ? state : "missing"));
  }
  Error error;
  if (!file_write(run->parameters, buffer_contents(&text), &error))
    session_fail(run->module, run->pipeline->phase, error.message);
  arena_free(&arena);
  return false;
}

/* A host may be built without a target, or without the code that has an option which we only read.
 */
void host_names_warn(Session *session) {
  for (HostName id = 0; id < HOST_NAME_COUNT; id++) {
    HostRow row = host_row(id);
    if ((row.value || row.kind == HOST_ATTRIBUTE || row.kind == HOST_MACHINE_PASS) &&
        !host_may_have(id)) {
      session_warn(session, arena_printf(&session->arena,
                                         "this LLVM does not know '%s', so the code may be slower; "
                                         "use an LLVM that afdo supports",
                                         row.name));
      return;
    }
  }
}
