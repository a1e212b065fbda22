#include "tools/layout/layout_files.h"

#include "support/buffer.h"

#include <ctype.h>

/* Anything else separates, starts a comment or is a pattern in one of the formats. */
static bool is_plain(Str name) {
  for (size_t i = 0; i < name.length; i++) {
    unsigned char byte = (unsigned char)name.data[i];
    if (byte < 0x80 && !isalnum(byte) && byte != '_' && byte != '.' && byte != '$')
      return false;
  }
  return true;
}

/* The compiler looks a function up by its own name, which may be any of those at its address. */
Str layout_cluster_file(Arena *arena, const Binary *binary, const Clusters *clusters) {
  Buffer out = {.arena = arena};
  buffer_text(&out, "v1\n");
  for (uint32_t c = 0; c < clusters->all.count; c++) {
    const Cluster *cluster = &clusters->all.items[c];
    const Function *function = &binary->functions.items[cluster->function];
    if (!is_plain(function->name))
      continue;
    buffer_byte(&out, 'f');
    for (uint32_t i = 0; i < function->name_count; i++) {
      Str name = binary->function_names.items[function->first_name + i];
      if (is_plain(name))
        buffer_text(&out, arena_printf(arena, " %.*s", STR_ARG(name)));
    }
    buffer_text(&out, "\nc");
    for (uint32_t i = 0; i < cluster->ids.count; i++) {
      buffer_byte(&out, ' ');
      buffer_decimal(&out, cluster->ids.items[i]);
    }
    buffer_byte(&out, '\n');
  }
  return buffer_contents(&out);
}

/* GNU's linkers order sections, whose names have the group that the compiler chose. */
static void write_sections(Buffer *out, Str name, Linker linker) {
  static const char *const GROUPS[] = {"", "hot.", "startup.", "unlikely."};
  const char *separator = linker == LINKER_BFD ? " " : "\n";
  buffer_text(out, linker == LINKER_BFD ? "    *(" : "");
  for (size_t i = 0; i < COUNT_OF(GROUPS); i++)
    buffer_text(out, arena_printf(out->arena, "%s.text.%s%.*s", i ? separator : "", GROUPS[i],
                                  STR_ARG(name)));
  buffer_text(out, linker == LINKER_BFD ? ")\n" : "\n");
}

static void write_functions(Buffer *out, const Binary *binary, const Indexes *functions,
                            Linker linker) {
  for (uint32_t f = 0; f < functions->count; f++) {
    const Function *function = &binary->functions.items[functions->items[f]];
    for (uint32_t i = 0; i < function->name_count; i++) {
      Str name = binary->function_names.items[function->first_name + i];
      if (is_plain(name) && linker == LINKER_LLD)
        buffer_text(out, arena_printf(out->arena, "%.*s\n", STR_ARG(name)));
      else if (is_plain(name))
        write_sections(out, name, linker);
    }
  }
}

Str layout_order_file(Arena *arena, const Binary *binary, const FunctionOrder *order,
                      Linker linker) {
  Buffer out = {.arena = arena};
  buffer_text(&out, linker == LINKER_BFD ? "SECTIONS {\n  .text.hot : {\n" : "");
  write_functions(&out, binary, &order->hot, linker);
  buffer_text(&out, linker == LINKER_BFD ? "  }\n  .text.startup : {\n" : "");
  write_functions(&out, binary, &order->startup, linker);
  buffer_text(&out, linker == LINKER_BFD ? "  }\n} INSERT BEFORE .text;\n" : "");
  return buffer_contents(&out);
}
