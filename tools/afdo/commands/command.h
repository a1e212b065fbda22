/* A command of the tool is a table of options and one call.
 *
 * The table gives the parser and --help here, and the man page, the bash completion and
 * docs/reference/commands.md in tools/afdo/manual. Its texts are plain sentences on one line, with
 * `backquotes` around what a user types. To add a command, write its file and list it in COMMANDS.
 */
#ifndef AFDO_TOOLS_AFDO_COMMANDS_COMMAND_H
#define AFDO_TOOLS_AFDO_COMMANDS_COMMAND_H

#include "tools/afdo/output/console.h"

#include <stddef.h>

/* One use of an option. */
typedef struct OptionUse {
  Arena *arena;     /* lasts as long as the command */
  const char *text; /* the value; NULL for an option without one */
  unsigned choice;  /* the value's index among the option's choices, or else its constant */
  bool is_default;  /* the user did not give it */
} OptionUse;

/* Stores an option in its field of the request. A failure is wrong usage. */
typedef bool OptionTaker(OptionUse use, void *field, Error *error);

typedef struct Option {
  const char *name;  /* without dashes; NULL if it has only a letter */
  const char *value; /* what the help calls its value; NULL if it has none, or has choices */
  const char *help;  /* a phrase, with no capital and no full stop */
  OptionTaker *take;
  size_t offset; /* of the field; with 0, the taker may have the whole request */
  char letter;
  unsigned constant;                /* tells apart the options that share a taker and a field */
  const char *initial;              /* a value that is taken before any argument */
  const char *const *choices;       /* the only values allowed */
  const char *const *suggestions;   /* values for completion, though others are allowed */
  const char *const *abbreviations; /* that later options made ambiguous, and that still work */
} Option;

/* For the lists above. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* These say where an option goes, in the type that the command's file calls Request. A field of
 * the wrong type does not compile. */
#define FIELD(type, field) _Generic(((Request *)NULL)->field, type: offsetof(Request, field))
#define SETS(field) .take = option_set, .offset = FIELD(bool, field)
#define CLEARS(field) .take = option_clear, .offset = FIELD(bool, field)
#define STORES(field) .take = option_store, .offset = FIELD(const char *, field)
#define CHOOSES(field, ...)                                                                        \
  .take = option_choose, .offset = FIELD(unsigned, field), .choices = WORDS(__VA_ARGS__)
OptionTaker option_set, option_clear, option_store, option_choose;

/* How options and operands are told apart. */
typedef enum Syntax {
  SYNTAX_MIXED,        /* they come in any order */
  SYNTAX_COMMAND,      /* the first operand starts a command, whose options are its own */
  SYNTAX_THEN_COMMAND, /* in any order up to "--", after which comes a command */
  SYNTAX_FOREIGN,      /* all are another program's, but for one --NAME=VALUE at the start */
} Syntax;

typedef struct ExitStatus {
  const char *status, *meaning;
} ExitStatus;

typedef struct Invocation Invocation;

typedef struct Command {
  const char *name, *summary;
  const char *const *usages; /* each is what follows "afdo NAME" */
  const char *description;
  const char *const *example;             /* its lines */
  const char *const *operand_suggestions; /* NULL to complete files */
  const Option *options;                  /* ends with a zeroed row */
  const ExitStatus *statuses;             /* likewise; NULL for the usual ones */
  Syntax syntax;
  int (*run)(Invocation *call); /* returns the exit status */
} Command;

/* In the order of the help, and ending with NULL. */
extern const Command *const COMMANDS[];

extern const Command ACCURACY_COMMAND, BACKEND_COMMAND, CHECK_COMMAND, COMPARE_COMMAND,
    CONVERT_COMMAND, FLAGS_COMMAND, LAYOUT_COMMAND, MERGE_COMMAND, OPTIMIZE_COMMAND,
    OVERLAP_COMMAND, RECORD_COMMAND, REPORT_COMMAND, RUN_COMMAND, SHOW_COMMAND;

struct Invocation {
  const Command *command;
  Arena arena;
  int argc;
  char **argv; /* starts with the command's name */

  /* From command_parse(). Both lists end with NULL. */
  char **operands;
  int operand_count;
  char **trailing_command; /* of SYNTAX_THEN_COMMAND */
  int status;
};

/* argv[0] is the command's name. Returns the exit status. */
int command_run(const Command *command, int argc, char **argv);

/* Fills the request from the options. Returns false, with call->status set, if it has printed the
 * help or a mistake. */
bool command_parse(Invocation *call, void *request);

/* Prints a mistake of usage, and returns EXIT_USAGE. */
__attribute__((format(printf, 2, 3))) int command_refuse(const Invocation *call, const char *format,
                                                         ...);

/* These three are for the help and the manual: such as "--output" or "-O"; such as
 * "-o, --output PROFILE"; and the option's help with its default. */
const char *option_spelling(Arena *arena, const Option *option);
const char *option_label(Arena *arena, const Command *command, const Option *option);
const char *option_help(Arena *arena, const Option *option);

static inline bool option_has_value(const Option *option) {
  return option->value || option->choices;
}

#endif
