#include "support/json.h"
#include "tools/afdo/commands/command.h"
#include "tools/toolchain/compile_flags.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

/* The values are getopt's. */
typedef enum Form {
  FORM_ALL = 0,
  FORM_COMPILE = 'c',
  FORM_LINK = 'l',
  FORM_CONFIG = 'f',
  FORM_JSON = 'j'
} Form;

typedef struct Request {
  Arena arena;
  FlagRequest wishes;
  Form form;
  const Llvm *llvm; /* NULL if the compiler is to be asked */
} Request;

/* A kind's name stands for the usual program, or failing that for any compiler of the kind. */
static bool choose_compiler(Arena *arena, const char *name, const Llvm *llvm, Compiler *compiler,
                            Error *error) {
  CompilerKind kind = COMPILER_CLANG;
  while (kind <= COMPILER_RUSTC && strcmp(name, compiler_kind_name(kind)) != 0)
    kind++;
  if (kind > COMPILER_RUSTC) {
    bool known = compiler_identify(arena, name, compiler, error);
    return known &&
           (!llvm || llvm == compiler->llvm ||
            fail(error, "%s has LLVM %u, not %u", name, compiler->llvm->major, llvm->major));
  }
  *compiler = (Compiler){kind, name, llvm};
  if (llvm || compiler_identify(arena, kind == COMPILER_LDC ? "ldc2" : name, compiler, error))
    return true;
  *compiler = (Compiler){kind, name, installation_llvm(0)};
  /* Distributions keep each newer clang under a name of its own. */
  for (unsigned i = 0; kind == COMPILER_CLANG && (llvm = installation_llvm(i)); i++) {
    const char *clang = compiler_find_clang(arena, llvm);
    if (clang) {
      fprintf(stderr, "afdo: note: %s; these flags are for %s\n", error->message, clang);
      *compiler = (Compiler){kind, clang, llvm};
      return true;
    }
  }
  if (process_find_program(arena, kind == COMPILER_LDC ? "ldc2" : name))
    return false;
  /* That of the LDC which afdo is tested with. */
  if (kind == COMPILER_LDC && installation_find_llvm(19))
    compiler->llvm = installation_find_llvm(19);
  fprintf(stderr, "afdo: note: %s; these flags are for one that has LLVM %u\n", error->message,
          compiler->llvm->major);
  return true;
}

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

/* clang takes -Wl for an input, so a step without -c that should only precompile a header would
 * link as well. Behind -Xarch_host it is no input, and from clang 22 still reaches the linker.
 *
 * ccache moves -Wl and Meson's checks drop it, which leaves -Xarch_host with the word after it. So
 * there is only one -Wl, and what follows can be spared: -fuse-ld, a second time. */
static Words hide_linker_inputs(Arena *arena, const Words *link) {
  const char *joined = "", *linker = NULL;
  Words words = {0};
  for (uint32_t i = 0; i < link->count; i++) {
    Str word = str_from(link->items[i]);
    if (str_starts_with(word, "-fuse-ld="))
      linker = word.data;
    if (str_take_prefix(&word, "-Wl,"))
      joined = arena_printf(arena, "%s,%s", joined, word.data);
    else
      vec_push(arena, &words, word.data);
  }
  if (!*joined || !linker)
    return *link;
  words_add(arena, &words, "-Xarch_host");
  words_add(arena, &words, "-Wl%s", joined);
  words_add(arena, &words, "%s", linker);
  return words;
}

static void write_words(Buffer *out, const CompileFlags *flags, const Compiler *compiler,
                        Form form) {
  CompilerKind kind = compiler->kind;
  Words link = kind == COMPILER_CLANG && compiler->llvm->major >= 22 && form != FORM_LINK
                   ? hide_linker_inputs(out->arena, &flags->link)
                   : flags->link;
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
    if (form == FORM_LINK || !words_have(&flags->compile, link.items[i]))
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

static int print_flags(Arena *arena, const Command *command, const FlagRequest *wishes, Form form) {
  if (wishes->compiler.kind != COMPILER_CLANG && form == FORM_CONFIG)
    return usage_error(command, "only clang reads a configuration file");
  if (wishes->compiler.kind != COMPILER_CLANG && wishes->options.count)
    return usage_error(command, "only clang takes --option; set AFDO_NAME in the environment");
  if (wishes->compiler.kind != COMPILER_CLANG &&
      (wishes->block_map || wishes->clusters || wishes->order || wishes->flow_sensitive))
    return usage_error(command,
                       "only clang takes --block-map, --clusters, --order and --flow-sensitive");
  CompileFlags flags;
  Error error;
  if (!compile_flags_make(arena, wishes, &flags, &error))
    return console_fail(&error);
  Buffer out = {.arena = arena};
  if (form == FORM_JSON)
    write_json(&out, &flags, &wishes->compiler);
  else
    write_words(&out, &flags, &wishes->compiler, form);
  printf("%.*s\n", STR_ARG(buffer_contents(&out)));
  return EXIT_DONE;
}

static void add_option(Arena *arena, FlagRequest *wishes, const char *assignment) {
  Str value = str_from(assignment);
  if (str_take_prefix(&value, "profile=")) {
    wishes->profile = value.data;
    wishes->profile_as_typed = true;
  } else {
    vec_push(arena, &wishes->options, assignment);
  }
}

static bool take_layout_option(Arena *arena, FlagRequest *wishes, int option) {
  if (option == 'S')
    wishes->splits = false;
  else if (option == 'M')
    wishes->block_map = true;
  else if (option == 'C')
    wishes->clusters = file_absolute(arena, optarg);
  else if (option == 'O')
    wishes->order = file_absolute(arena, optarg);
  else if (option == 'F')
    wishes->flow_sensitive = true;
  else
    return false;
  return true;
}

static int take_option(const Command *command, Request *request, int option, char **argv) {
  FlagRequest *wishes = &request->wishes;
  uint64_t major;
  if (option == 'p') {
    wishes->profile = optarg;
  } else if (option == 't' || option == 'u') {
    if (wishes->lto == (option == 't' ? LTO_FULL : LTO_THIN))
      return usage_error(command, "choose one of --thinlto and --full-lto");
    wishes->lto = option == 't' ? LTO_THIN : LTO_FULL;
  } else if (option == 'g') {
    wishes->line_tables = false;
  } else if (option == 'o') {
    if (!strchr(optarg, '=') || strchr(optarg, '\n'))
      return usage_error(command, "--option takes NAME=VALUE, not '%s'", optarg);
    add_option(&request->arena, wishes, optarg);
  } else if (option == 'v') {
    bool is_number = str_to_number(str_from(optarg), UINT16_MAX, &major);
    request->llvm = is_number ? installation_find_llvm((unsigned)major) : NULL;
    if (!request->llvm)
      return usage_error(command, "afdo was built for LLVM %s, not '%s'",
                         installation_versions(&request->arena), optarg);
  } else if (strchr("clfj", option)) {
    if (request->form != FORM_ALL && request->form != (Form)option)
      return usage_error(command, "choose one of --compile, --link, --config and --json");
    request->form = (Form)option;
  } else if (!take_layout_option(&request->arena, wishes, option)) {
    return other_option(command, option, argv);
  }
  return GO_ON;
}

static int parse(const Command *command, int argc, char **argv, Request *request) {
  static const struct option OPTIONS[] = {
      {"profile", required_argument, NULL, 'p'},
      {"thinlto", no_argument, NULL, 't'},
      {"full-lto", no_argument, NULL, 'u'},
      {"option", required_argument, NULL, 'o'},
      {"no-line-tables", no_argument, NULL, 'g'},
      {"no-split", no_argument, NULL, 'S'},
      {"block-map", no_argument, NULL, 'M'},
      {"clusters", required_argument, NULL, 'C'},
      {"order", required_argument, NULL, 'O'},
      {"flow-sensitive", no_argument, NULL, 'F'},
      {"llvm", required_argument, NULL, 'v'},
      {"compile", no_argument, NULL, FORM_COMPILE},
      {"link", no_argument, NULL, FORM_LINK},
      {"config", no_argument, NULL, FORM_CONFIG},
      {"json", no_argument, NULL, FORM_JSON},
      {"help", no_argument, NULL, 'h'},
      {0},
  };
  for (int option; (option = getopt_long(argc, argv, ":h", OPTIONS, NULL)) != -1;) {
    int status = take_option(command, request, option, argv);
    if (status != GO_ON)
      return status;
  }
  return optind == argc - 1
             ? GO_ON
             : usage_error(command, "name one compiler: clang, ldc, rustc, or a program");
}

static int answer(const Command *command, Request *request, const char *compiler) {
  Arena *arena = &request->arena;
  Error error;
  if (choose_compiler(arena, compiler, request->llvm, &request->wishes.compiler, &error))
    return print_flags(arena, command, &request->wishes, request->form);
  if (process_find_program(arena, compiler) || strcmp(compiler, "ldc") == 0)
    return console_fail(&error);
  return usage_error(command, "'%s' is not clang, ldc, rustc, or a program", compiler);
}

static int run(const Command *command, int argc, char **argv) {
  Request request = {.wishes = {.line_tables = true, .splits = true}};
  int status = parse(command, argc, argv, &request);
  if (status == GO_ON)
    status = answer(command, &request, argv[optind]);
  arena_free(&request.arena);
  return status;
}

const Command FLAGS_COMMAND = {
    "flags",
    "print the flags that make a compiler use the plugin",
    "Usage: afdo flags [OPTION]... COMPILER\n"
    "\n"
    "Prints the flags for compiling and linking with the plugin. COMPILER is clang, ldc,\n"
    "rustc, or a program such as clang-19. Put the flags before your own, so that your -g\n"
    "counts. A stable rustc also needs RUSTC_BOOTSTRAP=1 in its environment.\n"
    "\n"
    "      --profile P          apply this profile; without one, only insert probes\n"
    "      --thinlto            use ThinLTO\n"
    "      --full-lto           use full LTO\n"
    "      --option NAME=VALUE  set an option of the plugin (clang only)\n"
    "      --no-line-tables     leave the level of debug information alone\n"
    "      --no-split           leave cold blocks in their functions\n"
    "      --block-map          make a binary that 'afdo layout --clusters' can use\n"
    "      --clusters FILE      order blocks by this file of 'afdo layout'\n"
    "      --order FILE         order functions by this one, with lld\n"
    "      --flow-sensitive     let the back end's copies of a block have counts of their own\n"
    "      --llvm N             assume this major version, and run no compiler to ask\n"
    "      --compile            print only the flags for compiling\n"
    "      --link               print only the flags for linking\n"
    "      --config             print a configuration file for clang's --config\n"
    "      --json               print JSON\n"
    "\n"
    "Example: clang-22 $(afdo flags --profile app.afdo --thinlto clang-22) -O2 *.c -o app\n",
    run,
};
