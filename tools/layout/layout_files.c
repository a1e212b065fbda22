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
static Str names_of(Arena *arena, const Binary *binary, const Function *function) {
  Buffer out = {.arena = arena};
  for (uint32_t i = 0; i < function->name_count; i++) {
    Str name = binary->function_names.items[function->first_name + i];
    if (is_plain(name))
      buffer_text(&out, arena_printf(arena, "%s%.*s", out.length ? " " : "", STR_ARG(name)));
  }
  return buffer_contents(&out);
}

typedef struct Named {
  Str names;
  const FunctionLayout *layout;
} Named;

static int compare_named(const void *a, const void *b) {
  return str_compare(((const Named *)a)->names, ((const Named *)b)->names);
}

/* In the order of names, so that two versions of the file can be compared. */
Str layout_keyed_file(Arena *arena, const Binary *binary, const Clusters *clusters) {
  VEC(Named) all = {0};
  for (uint32_t c = 0; c < clusters->all.count; c++) {
    const Cluster *cluster = &clusters->all.items[c];
    Str names = names_of(arena, binary, &binary->functions.items[cluster->function]);
    if (names.length && cluster->layout.ran.count)
      vec_push(arena, &all, (Named){names, &cluster->layout});
  }
  vec_sort(&all, compare_named);
  Buffer out = {.arena = arena};
  layout_file_begin(&out);
  for (uint32_t i = 0; i < all.count; i++)
    layout_file_add(&out, all.items[i].names, all.items[i].layout);
  return buffer_contents(&out);
}

Str layout_cluster_file(Arena *arena, const Binary *binary, const Clusters *clusters) {
  Buffer out = {.arena = arena};
  buffer_text(&out, "v1\n");
  for (uint32_t c = 0; c < clusters->all.count; c++) {
    const Cluster *cluster = &clusters->all.items[c];
    const Function *function = &binary->functions.items[cluster->function];
    if (!is_plain(function->name))
      continue;
    buffer_text(&out, "f ");
    buffer_append(&out, names_of(arena, binary, function));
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
