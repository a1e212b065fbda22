#include "tools/afdo/commands/command.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const Command *const COMMANDS[] = {
    &OPTIMIZE_COMMAND, &RECORD_COMMAND, &RUN_COMMAND,     &CONVERT_COMMAND, &CHECK_COMMAND,
    &COMPARE_COMMAND,  &REPORT_COMMAND, &MERGE_COMMAND,   &SHOW_COMMAND,    &OVERLAP_COMMAND,
    &ACCURACY_COMMAND, &FLAGS_COMMAND,  &BACKEND_COMMAND, &LAYOUT_COMMAND,  NULL};

enum { HELP_WIDTH = 90, HELP_COLUMN = 29 };

bool option_set(OptionUse use, void *field, Error *error) {
  (void)use, (void)error;
  *(bool *)field = true;
  return true;
}

bool option_clear(OptionUse use, void *field, Error *error) {
  (void)use, (void)error;
  *(bool *)field = false;
  return true;
}

bool option_store(OptionUse use, void *field, Error *error) {
  (void)error;
  *(const char **)field = use.text;
  return true;
}

bool option_choose(OptionUse use, void *field, Error *error) {
  (void)error;
  *(unsigned *)field = use.choice;
  return true;
}

static const char *join(Arena *arena, const char *const *words, const char *between,
                        const char *before_last) {
  const char *text = words[0];
  for (size_t i = 1; words[i]; i++)
    text = arena_printf(arena, "%s%s%s", text, words[i + 1] ? between : before_last, words[i]);
  return text;
}

const char *option_spelling(Arena *arena, const Option *option) {
  return option->name ? arena_printf(arena, "--%s", option->name)
                      : arena_printf(arena, "-%c", option->letter);
}

const char *option_label(Arena *arena, const Command *command, const Option *option) {
  const char *label = option_spelling(arena, option);
  if (option->name && option->letter)
    label = arena_printf(arena, "-%c, %s", option->letter, label);
  if (!option_has_value(option))
    return label;
  return arena_printf(arena, "%s%c%s", label, command->syntax == SYNTAX_FOREIGN ? '=' : ' ',
                      option->choices ? join(arena, option->choices, "|", "|") : option->value);
}

const char *option_help(Arena *arena, const Option *option) {
  return option->initial ? arena_printf(arena, "%s (default: %s)", option->help, option->initial)
                         : option->help;
}

/* The line is already filled up to `indent`. */
static void print_wrapped(const char *text, int indent) {
  size_t filled = 0;
  for (Str rest = str_from(text); rest.length;) {
    Str word = str_take_word(&rest);
    if (filled && indent + filled + 1 + word.length > HELP_WIDTH) {
      printf("\n%*s", indent, "");
      filled = 0;
    } else if (filled) {
      putchar(' ');
      filled++;
    }
    for (size_t i = 0; i < word.length; i++)
      putchar(word.data[i] == '`' ? '\'' : word.data[i]);
    filled += word.length;
  }
  putchar('\n');
}

static void print_help(Arena *arena, const Command *command) {
  for (size_t i = 0; command->usages[i]; i++)
    printf("%-6s afdo %s %s\n", i ? "" : "Usage:", command->name, command->usages[i]);
  putchar('\n');
  print_wrapped(command->description, 0);
  putchar('\n');
  for (const Option *option = command->options; option->take; option++) {
    int column = printf("%*s%s", option->letter ? 2 : 6, "", option_label(arena, command, option));
    if (column + 2 > HELP_COLUMN) {
      putchar('\n');
      column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(option_help(arena, option), HELP_COLUMN);
  }
  putchar('\n');
  for (size_t i = 0; command->example[i]; i++)
    printf("%-8s %s\n", i ? "" : "Example:", command->example[i]);
}

int command_refuse(const Invocation *call, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "afdo %s: ", call->command->name);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fprintf(stderr, "\nSee 'afdo %s --help'.\n", call->command->name);
  return EXIT_USAGE;
}

static bool find_choice(const Option *option, OptionUse *use, Error *error) {
  for (use->choice = 0; option->choices[use->choice]; use->choice++)
    if (strcmp(use->text, option->choices[use->choice]) == 0)
      return true;
  return fail(error, "%s is %s, not '%s'", option_spelling(use->arena, option),
              join(use->arena, option->choices, ", ", " or "), use->text);
}

static bool take(Invocation *call, const Option *option, OptionUse use, void *request) {
  Error error;
  use.arena = &call->arena;
  use.choice = option->constant;
  if ((!option->choices || find_choice(option, &use, &error)) &&
      option->take(use, (char *)request + option->offset, &error))
    return true;
  call->status = command_refuse(call, "%s", error.message);
  return false;
}

/* What getopt_long returns for an option. */
static int code_of(const Command *command, const Option *option) {
  return option->letter ? option->letter : UCHAR_MAX + 1 + (int)(option - command->options);
}

static const struct option *long_options(Arena *arena, const Command *command) {
  VEC(struct option) all = {0};
  for (const Option *option = command->options; option->take; option++) {
    struct option row = {option->name, option_has_value(option) ? required_argument : no_argument,
                         NULL, code_of(command, option)};
    if (row.name)
      vec_push(arena, &all, row);
    for (size_t i = 0; option->abbreviations && (row.name = option->abbreviations[i]); i++)
      vec_push(arena, &all, row);
  }
  vec_push(arena, &all, (struct option){"help", no_argument, NULL, 'h'});
  vec_push(arena, &all, (struct option){"h", no_argument, NULL, 'h'}); /* beside --huge-pages too */
  vec_push(arena, &all, (struct option){0});
  return all.items;
}

static const char *short_options(Arena *arena, const Command *command) {
  const char *letters = command->syntax == SYNTAX_COMMAND ? "+:h" : ":h";
  for (const Option *option = command->options; option->take; option++)
    if (option->letter)
      letters = arena_printf(arena, "%s%c%s", letters, option->letter,
                             option_has_value(option) ? ":" : "");
  return letters;
}

/* Answers a code of getopt_long that is not in the table. Returns the exit status. */
static int help_or_refuse(Invocation *call, int code) {
  if (code == 'h') {
    print_help(&call->arena, call->command);
    return EXIT_DONE;
  }
  const char *argument = call->argv[optind - 1];
  if (code == ':')
    return command_refuse(call, "%s needs a value", argument);
  if (optopt && strncmp(argument, "--", 2) != 0)
    return command_refuse(call, "unknown option '-%c'", optopt);
  return command_refuse(call, "unknown option '%s'", argument);
}

static bool parse_with_getopt(Invocation *call, void *request) {
  const Command *command = call->command;
  const struct option *names = long_options(&call->arena, command);
  const char *letters = short_options(&call->arena, command);
  for (int code; (code = getopt_long(call->argc, call->argv, letters, names, NULL)) != -1;) {
    const Option *option = command->options;
    while (option->take && code_of(command, option) != code)
      option++;
    if (!option->take) {
      call->status = help_or_refuse(call, code);
      return false;
    }
    if (!take(call, option, (OptionUse){.text = optarg}, request))
      return false;
  }
  call->operands = call->argv + optind;
  return true;
}

/* Nothing is abbreviated here, since it might be an option of the other program. */
static bool parse_foreign(Invocation *call, void *request) {
  Str first = str_from(call->argc > 1 ? call->argv[1] : "");
  if (call->argc == 2 && (str_is(first, "--help") || str_is(first, "-h"))) {
    call->status = help_or_refuse(call, 'h');
    return false;
  }
  call->operands = call->argv + 1;
  for (const Option *option = call->command->options; option->take; option++)
    if (str_take_prefix(&first, arena_printf(&call->arena, "--%s=", option->name))) {
      call->operands++;
      return take(call, option, (OptionUse){.text = first.data}, request);
    }
  return true;
}

/* getopt would mix the command with the operands. */
static void split_off_command(Invocation *call) {
  int own = 1;
  while (own < call->argc && strcmp(call->argv[own], "--") != 0)
    own++;
  call->trailing_command = call->argv + own + (own < call->argc);
  call->argv[own] = NULL;
  call->argc = own;
}

bool command_parse(Invocation *call, void *request) {
  const Command *command = call->command;
  for (const Option *option = command->options; option->take; option++)
    if (option->initial &&
        !take(call, option, (OptionUse){.text = option->initial, .is_default = true}, request))
      return false;
  if (command->syntax == SYNTAX_THEN_COMMAND)
    split_off_command(call);
  if (!(command->syntax == SYNTAX_FOREIGN ? parse_foreign : parse_with_getopt)(call, request))
    return false;
  call->operand_count = (int)(call->argv + call->argc - call->operands);
  return true;
}

int command_run(const Command *command, int argc, char **argv) {
  Invocation call = {.command = command, .argc = argc, .argv = argv};
  int status = command->run(&call);
  arena_free(&call.arena);
  return status;
}
