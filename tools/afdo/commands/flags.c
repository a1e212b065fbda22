/* afdo flags: print the flags that make a compiler use the plugin. */
#include "tools/afdo/commands/shared_options.h"
#include "tools/toolchain/flag_text.h"
#include "tools/toolchain/load_trial.h"

#include <stdio.h>
#include <string.h>

typedef struct Request {
  FlagRequest flags;
  FlagForm form;
  const Llvm *llvm; /* NULL if the compiler is to be asked */
} Request;

static bool set_lto(OptionUse use, void *field, Error *error) {
  Lto *lto = field;
  if (*lto != LTO_NONE && *lto != use.choice)
    return fail(error, "choose one of --thinlto and --full-lto");
  *lto = use.choice;
  return true;
}

static bool set_form(OptionUse use, void *field, Error *error) {
  FlagForm *form = field;
  if (*form != FORM_ALL && *form != use.choice)
    return fail(error, "choose one of --compile, --link, --config and --json");
  *form = use.choice;
  return true;
}

static bool add_plugin_option(OptionUse use, void *field, Error *error) {
  FlagRequest *request = field;
  if (!strchr(use.text, '=') || strchr(use.text, '\n'))
    return fail(error, "--option takes NAME=VALUE, not '%s'", use.text);
  Str value = str_from(use.text);
  if (str_take_prefix(&value, "profile=")) {
    request->profile = value.data;
    request->profile_as_typed = true;
  } else {
    vec_push(use.arena, &request->options, use.text);
  }
  return true;
}

static bool set_absolute_path(OptionUse use, void *field, Error *error) {
  use.text = file_absolute(use.arena, use.text);
  return option_store(use, field, error);
}

static bool add_root(OptionUse use, void *field, Error *error) {
  Words *roots = field;
  Str folder = str_from(file_absolute(use.arena, use.text));
  while (folder.length > 1 && folder.data[folder.length - 1] == '/')
    folder.length--;
  const char *root = str_copy(use.arena, folder).data;
  if (!words_have(roots, root))
    vec_push(use.arena, roots, root);
  return !str_contains(folder, "\n") || fail(error, "--root cannot have a line break");
}

static bool set_llvm(OptionUse use, void *field, Error *error) {
  Request *request = field;
  uint64_t major;
  bool is_number = str_to_number(str_from(use.text), UINT16_MAX, &major);
  request->llvm = is_number ? installation_find_llvm((unsigned)major) : NULL;
  return request->llvm || fail(error, "afdo was built for LLVM %s, not '%s'",
                               installation_versions(use.arena), use.text);
}

#define LTO(kind) .take = set_lto, .offset = FIELD(Lto, flags.lto), .constant = kind
#define FORM(kind) .take = set_form, .offset = FIELD(FlagForm, form), .constant = kind

static const Option OPTIONS[] = {
    {"profile", "P", "apply this profile; without one, only insert probes", STORES(flags.profile)},
    {"thinlto", NULL, "use ThinLTO", LTO(LTO_THIN)},
    {"full-lto", NULL, "use full LTO", LTO(LTO_FULL)},
    {"recordable", NULL, "link the sampler in, asleep; static programs too", SETS(flags.recordable),
     .abbreviations = WORDS("r")},
    {"option", "NAME=VALUE", "set an option of the plugin (clang only)", .take = add_plugin_option,
     .offset = FIELD(FlagRequest, flags)},
    {"root", "FOLDER",
     "keep this folder's path out of what is built, in place of the working folder's; may be "
     "repeated, and `/` keeps all paths whole",
     .take = add_root, .offset = FIELD(Words, flags.roots)},
    {"no-line-tables", NULL, "leave the level of debug information alone",
     CLEARS(flags.line_tables)},
    {"no-split", NULL, "leave cold blocks in their functions", CLEARS(flags.splits)},
    {"block-map", NULL, "make a binary that `afdo layout` can order the blocks of",
     SETS(flags.block_map)},
    {"layout", "FILE", "order blocks by this file of `afdo layout -o`, wherever it still fits",
     .take = set_absolute_path, .offset = FIELD(const char *, flags.layout)},
    {"clusters", "FILE", "order blocks by this file of `afdo layout --clusters`",
     .take = set_absolute_path, .offset = FIELD(const char *, flags.clusters)},
    {"order", "FILE", "order functions by this file of `afdo layout`, with lld",
     .take = set_absolute_path, .offset = FIELD(const char *, flags.order)},
    {"huge-pages", NULL, "have the program ask for huge pages for its hot code",
     SETS(flags.huge_pages)},
    {"flow-sensitive", NULL, "let the back end's copies of a block have counts of their own",
     SETS(flags.flow_sensitive)},
    {"llvm", "N", "assume this major version of LLVM, and run no compiler to ask or to try",
     .take = set_llvm},
    {"compile", NULL, "print only the flags for compiling", FORM(FORM_COMPILE)},
    {"link", NULL, "print only the flags for linking", FORM(FORM_LINK)},
    {"config", NULL, "print a configuration file for clang's `--config`", FORM(FORM_CONFIG)},
    {"json", NULL, "print JSON", FORM(FORM_JSON)},
    {0},
};

/* With --llvm, or for a compiler that is not installed, the flags may be for another machine. */
static bool check_loading(Arena *arena, const Request *request, const char *plugin, Error *error) {
  const Compiler *compiler = &request->flags.compiler;
  if (request->llvm || !compiler_exists(arena, compiler->program))
    return true;
  bool links_bitcode = request->flags.lto != LTO_NONE && request->form != FORM_COMPILE;
  LoadVerdict verdict = load_trial(arena, compiler, plugin, links_bitcode, error);
  if (verdict == LOAD_UNTRIED)
    console_warn("%s", error->message);
  return verdict != LOAD_FAILS;
}

static int print_flags(Invocation *call, const Request *whole) {
  const FlagRequest *request = &whole->flags;
  FlagForm form = whole->form;
  if (request->compiler.kind != COMPILER_CLANG && form == FORM_CONFIG)
    return command_refuse(call, "only clang reads a configuration file");
  if (request->compiler.kind != COMPILER_CLANG && request->options.count)
    return command_refuse(call, "only clang takes --option; set AFDO_NAME in the environment");
  if (request->compiler.kind != COMPILER_CLANG &&
      (request->block_map || request->clusters || request->order || request->flow_sensitive))
    return command_refuse(call,
                          "only clang takes --block-map, --clusters, --order and --flow-sensitive");
  if (request->compiler.kind != COMPILER_CLANG && request->layout)
    return command_refuse(call, "only clang takes --layout");
  if (request->layout && request->clusters)
    return command_refuse(call, "choose one of --layout and --clusters");
  CompileFlags flags;
  Error error;
  if (!compile_flags_make(&call->arena, request, &flags, &error) ||
      !check_loading(&call->arena, whole, flags.plugin, &error))
    return console_fail(&error);
  Str text = flag_text_make(&call->arena, &flags, &request->compiler, form);
  printf("%.*s\n", STR_ARG(text));
  return EXIT_DONE;
}

static int print_guest_flags(Invocation *call, const FlagRequest *request) {
  Words link;
  Error error;
  if (!compile_flags_for_guests(&call->arena, request, &link, &error))
    return console_fail(&error);
  vec_push(&call->arena, &link, NULL);
  puts(flag_text_quote(&call->arena, (char **)link.items));
  return EXIT_DONE;
}

/* Any other option needs a compiler, and would be ignored. */
static bool asks_only_for_guests(const Request *request) {
  const FlagRequest *flags = &request->flags;
  return (flags->recordable || flags->huge_pages) &&
         (request->form == FORM_ALL || request->form == FORM_LINK) && !flags->profile &&
         flags->lto == LTO_NONE && !flags->options.count && !flags->block_map && !flags->layout &&
         !flags->clusters && !flags->order && !flags->flow_sensitive;
}

static int run(Invocation *call) {
  Request request = {.flags = {.line_tables = true, .splits = true}};
  if (!command_parse(call, &request))
    return call->status;
  if (!call->operand_count && asks_only_for_guests(&request))
    return print_guest_flags(call, &request.flags);
  if (!call->operand_count)
    return command_refuse(call, "name one compiler: clang, ldc, rustc, or a program");
  const char *here = file_absolute(&call->arena, ".");
  if (!request.flags.roots.count && !strchr(here, '\n'))
    vec_push(&call->arena, &request.flags.roots, here);
  const char *compiler =
      call->operand_count == 1 ? call->operands[0] : flag_text_quote(&call->arena, call->operands);
  Error error;
  if (compiler_choose(&call->arena, compiler, request.llvm, &request.flags.compiler, &error))
    return print_flags(call, &request);
  if (compiler_exists(&call->arena, compiler) || strcmp(compiler, "ldc") == 0)
    return console_fail(&error);
  return command_refuse(call, "'%s' is not clang, ldc, rustc, or a program", compiler);
}

const Command FLAGS_COMMAND = {
    .name = "flags",
    .summary = "print the flags that make a compiler use the plugin",
    .usages = WORDS("[OPTION]... COMPILER", "--recordable", "--huge-pages"),
    .description =
        "Prints the flags for compiling and linking with the plugin. COMPILER is `clang`, `ldc`, "
        "`rustc`, a program such as `clang-19`, or a command such as `ccache clang`. If it cannot "
        "load the plugin, afdo says why and prints no flags. Put the flags before your own, so "
        "that your `-g` counts. A stable rustc also needs `RUSTC_BOOTSTRAP=1` in its environment. "
        "Without a compiler, `--recordable` and `--huge-pages` print just their own flags for the "
        "link, which suit gcc too.",
    .example = WORDS("clang-22 $(afdo flags --profile app.afdo --thinlto clang-22) -O2 *.c -o app"),
    .options = OPTIONS,
    .operand_suggestions = WORDS("clang", "ldc", "rustc"),
    .run = run,
};
