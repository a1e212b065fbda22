#include "tools/toolchain/flag_text.h"

#include "support/json.h"

#include <ctype.h>
#include <string.h>

/* Backslashes mean the same to a shell and in a configuration file. */
static void add_word(Buffer *out, const char *word, char separator) {
  if (out->length && out->data[out->length - 1] != '\n')
    buffer_byte(out, separator);
  for (const char *c = word; *c; c++) {
    if (isascii(*c) && !isalnum((unsigned char)*c) && !strchr("%+,-./:=@_", *c))
      buffer_byte(out, '\\');
    buffer_byte(out, *c);
  }
}

const char *flag_text_quote(Arena *arena, char **arguments) {
  Buffer out = {.arena = arena};
  for (; *arguments; arguments++)
    add_word(&out, *arguments, ' ');
  return str_copy(arena, buffer_contents(&out)).data;
}

/* clang takes -Wl for an input, so a step without -c that should only precompile a header would
 * link as well. Behind -Xarch_host it is no input, and from clang 22 still reaches the linker.
 *
 * ccache moves -Wl and Meson's checks drop it, which leaves -Xarch_host with the word after it. So
 * there is only one -Wl, and what follows can be spared: -fuse-ld or, without LTO,
 * -ffunction-sections, a second time. */
static Words hide_linker_inputs(Arena *arena, const Words *link) {
  const char *joined = "", *spare = "-ffunction-sections";
  Words words = {0};
  for (uint32_t i = 0; i < link->count; i++) {
    Str word = str_from(link->items[i]);
    if (str_starts_with(word, "-fuse-ld="))
      spare = word.data;
    if (str_take_prefix(&word, "-Wl,"))
      joined = arena_printf(arena, "%s,%s", joined, word.data);
    else
      vec_push(arena, &words, word.data);
  }
  if (!*joined)
    return *link;
  words_add(arena, &words, "-Xarch_host");
  words_add(arena, &words, "-Wl%s", joined);
  words_add(arena, &words, "%s", spare);
  return words;
}

static void write_words(Buffer *out, const CompileFlags *flags, const Compiler *compiler,
                        FlagForm form) {
  CompilerKind kind = compiler->kind;
  Words link = {0};
  for (uint32_t i = 0; i < flags->link.count; i++)
    if (form == FORM_LINK || !words_have(&flags->compile, flags->link.items[i]))
      vec_push(out->arena, &link, flags->link.items[i]);
  if (kind == COMPILER_CLANG && compiler->llvm->major >= 22 && form != FORM_LINK)
    link = hide_linker_inputs(out->arena, &link);
  char separator = form == FORM_CONFIG ? '\n' : ' ';
  if (form == FORM_CONFIG)
    buffer_text(out, "# Written by 'afdo flags'. Use it as: clang --config=./FILE\n");
  /* Under -Werror, a flag that one step has no use for would fail it. The narrower
   * --start-no-unused-arguments does not survive ccache, which reorders flags. */
  if (kind == COMPILER_CLANG && (form == FORM_ALL || form == FORM_COMPILE))
    add_word(out, "-Qunused-arguments", separator);
  for (uint32_t i = 0; form != FORM_LINK && i < flags->compile.count; i++)
    add_word(out, flags->compile.items[i], separator);
  for (uint32_t i = 0; form != FORM_COMPILE && i < link.count; i++)
    add_word(out, link.items[i], separator);
}

static void write_list(Json *json, const char *key, const Words *words) {
  json_open(json, key, '[');
  for (uint32_t i = 0; i < words->count; i++)
    json_text(json, NULL, str_from(words->items[i]));
  json_close(json, ']');
}

static void write_json(Buffer *out, const CompileFlags *flags, const Compiler *compiler) {
  Json json = {.out = out};
  json_open(&json, NULL, '{');
  json_text(&json, "compiler", str_from(compiler_kind_name(compiler->kind)));
  json_number(&json, "llvm", compiler->llvm->major);
  json_text(&json, "plugin", str_from(flags->plugin));
  write_list(&json, "compile", &flags->compile);
  write_list(&json, "link", &flags->link);
  json_close(&json, '}');
}

Str flag_text_make(Arena *arena, const CompileFlags *flags, const Compiler *compiler,
                   FlagForm form) {
  Buffer out = {.arena = arena};
  if (form == FORM_JSON)
    write_json(&out, flags, compiler);
  else
    write_words(&out, flags, compiler, form);
  return buffer_contents(&out);
}
