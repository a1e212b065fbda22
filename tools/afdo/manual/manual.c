/* Writes the man page, the bash completion and the reference page from the commands' tables.
 *
 * The build runs it as `afdo-manual TEMPLATE OUTPUT`. It copies the template, and puts generated
 * text in place of each line that is a marker of SECTIONS. */
#include "tools/afdo/commands/command.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const ExitStatus USUAL_STATUSES[] = {
    {"0", "done"}, {"1", "bad input, or failed work"}, {"2", "wrong usage"}, {0}};

void out_of_memory(void) {
  fputs("afdo-manual: out of memory\n", stderr);
  _Exit(EXIT_FAILED);
}

#define ADD(out, ...) buffer_text(out, arena_printf((out)->arena, __VA_ARGS__))

static const char *as_sentence(Arena *arena, const char *phrase) {
  return arena_printf(arena, "%c%s.", toupper((unsigned char)*phrase), phrase + 1);
}

/* With `is_prose`, what is in backquotes is bold and never hyphenated. */
static void roff_line(Buffer *out, const char *text, bool is_prose) {
  bool is_bold = false;
  buffer_text(out, "\\&"); /* or a line that starts with a dot would be a request */
  for (; *text; text++) {
    if (*text == '`' && is_prose) {
      is_bold = !is_bold;
      buffer_text(out, is_bold ? "\\fB\\%" : "\\fR");
    } else if (*text == '-') {
      buffer_text(out, "\\-");
    } else if (*text == '\\') {
      buffer_text(out, "\\e");
    } else if (*text == '\'' && !is_prose) {
      buffer_text(out, "\\(aq");
    } else {
      buffer_byte(out, *text);
    }
  }
  buffer_byte(out, '\n');
}

static void roff_item(Buffer *out, const char *label, const char *phrase) {
  buffer_text(out, ".TP\n");
  roff_line(out, arena_printf(out->arena, "`%s`", label), true);
  roff_line(out, as_sentence(out->arena, phrase), true);
}

static void roff_statuses(Buffer *out, const ExitStatus *statuses) {
  for (; statuses->status; statuses++)
    roff_item(out, statuses->status, statuses->meaning);
}

static void man_synopsis(Buffer *out, const Command *command) {
  for (const char *const *usage = command->usages; *usage; usage++) {
    roff_line(out, arena_printf(out->arena, "`afdo %s` %s", command->name, *usage), true);
    buffer_text(out, ".br\n");
  }
}

static void man_command(Buffer *out, const Command *command) {
  ADD(out, ".SS %s\n", command->name);
  roff_line(out, command->description, true);
  for (const Option *option = command->options; option->take; option++)
    roff_item(out, option_label(out->arena, command, option), option_help(out->arena, option));
  if (command->statuses) {
    buffer_text(out, ".PP\nExit status:\n");
    roff_statuses(out, command->statuses);
  }
  buffer_text(out, ".PP\n.EX\n");
  for (const char *const *line = command->example; *line; line++)
    roff_line(out, *line, false);
  buffer_text(out, ".EE\n");
}

static void bash_case(Buffer *out, const char *pattern, const char *const *words) {
  ADD(out, "  '%s') echo '", pattern);
  for (size_t i = 0; words && words[i]; i++)
    ADD(out, "%s%s", i ? " " : "", words[i]);
  buffer_text(out, "' ;;\n");
}

static void bash_name(Buffer *out, const Command *command) {
  ADD(out, "    echo %s\n", command->name);
}

static void bash_command(Buffer *out, const Command *command) {
  Arena *arena = out->arena;
  VEC(const char *) names = {0};
  for (const Option *option = command->options; option->take; option++) {
    const char *const *values = option->choices ? option->choices : option->suggestions;
    if (option->name)
      vec_push(arena, &names, option_spelling(arena, option));
    if (option->name && option_has_value(option))
      bash_case(out, arena_printf(arena, "%s value --%s", command->name, option->name), values);
    if (option->letter && option_has_value(option))
      bash_case(out, arena_printf(arena, "%s value -%c", command->name, option->letter), values);
  }
  vec_push(arena, &names, "--help");
  vec_push(arena, &names, NULL);
  bash_case(out, arena_printf(arena, "%s options", command->name), names.items);
  bash_case(out, arena_printf(arena, "%s operands", command->name), command->operand_suggestions);
}

static void markdown_cell(Buffer *out, const char *text) {
  buffer_text(out, "| ");
  for (; *text; text++) {
    if (*text == '|')
      buffer_byte(out, '\\');
    buffer_byte(out, *text);
  }
  buffer_byte(out, ' ');
}

static void markdown_row(Buffer *out, const char *label, const char *phrase) {
  markdown_cell(out, label);
  markdown_cell(out, as_sentence(out->arena, phrase));
  buffer_text(out, "|\n");
}

static void markdown_summary(Buffer *out, const Command *command) {
  markdown_row(out, arena_printf(out->arena, "[`%s`](#afdo-%s)", command->name, command->name),
               command->summary);
}

static void markdown_command(Buffer *out, const Command *command) {
  Arena *arena = out->arena;
  ADD(out, "\n## afdo %s\n\n", command->name);
  for (const char *const *usage = command->usages; *usage; usage++)
    ADD(out, "    afdo %s %s\n", command->name, *usage);
  ADD(out, "\n%s\n\n| Option | Meaning |\n| --- | --- |\n", command->description);
  for (const Option *option = command->options; option->take; option++)
    markdown_row(out, arena_printf(arena, "`%s`", option_label(arena, command, option)),
                 option_help(arena, option));
  buffer_text(out, "\n| Exit status | Meaning |\n| --- | --- |\n");
  for (const ExitStatus *row = command->statuses ? command->statuses : USUAL_STATUSES; row->status;
       row++)
    markdown_row(out, row->status, row->meaning);
  buffer_text(out, "\nExample:\n\n");
  for (const char *const *line = command->example; *line; line++)
    ADD(out, "    %s\n", *line);
}

/* Each writes its part for one command. */
static const struct {
  const char *marker;
  void (*write)(Buffer *out, const Command *command);
} SECTIONS[] = {
    {".\\\" %synopsis", man_synopsis}, {".\\\" %commands", man_command},
    {"# %names", bash_name},           {"# %commands", bash_command},
    {"%summaries", markdown_summary},  {"%commands", markdown_command},
};

static void expand_line(Buffer *out, Str line) {
  for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
    if (str_is(str_trim(line), SECTIONS[i].marker)) {
      for (const Command *const *command = COMMANDS; *command; command++)
        SECTIONS[i].write(out, *command);
      return;
    }
  buffer_append(out, line);
  buffer_byte(out, '\n');
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fputs("Usage: afdo-manual TEMPLATE OUTPUT\n", stderr);
    return EXIT_USAGE;
  }
  InputFile template;
  Error error;
  if (!file_open(&template, argv[1], &error))
    return console_fail(&error);
  Arena arena = {0};
  Buffer out = {.arena = &arena};
  for (Str rest = template.bytes; rest.length;)
    expand_line(&out, str_take_until(&rest, "\n"));
  bool done = file_write(argv[2], buffer_contents(&out), &error);
  arena_free(&arena);
  file_close(&template);
  return done ? EXIT_DONE : console_fail(&error);
}
