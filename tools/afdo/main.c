/* The afdo tool: finds the command, and makes sure that a failed write is an error. */
#include "tools/afdo/commands/command.h"
#include "tools/wrapper/wrapper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void) {
  fputs("afdo: error: out of memory\n", stderr);
  _Exit(EXIT_FAILED);
}

static void print_usage(FILE *stream) {
  fputs("Usage: afdo COMMAND [OPTION]...\n\nWorks with sample profiles for afdo.so.\n\n", stream);
  for (size_t i = 0; COMMANDS[i]; i++)
    fprintf(stream, "  %-9s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
  fputs("\n'afdo COMMAND --help' describes a command. 'afdo --version' prints the version.\n",
        stream);
}

static int dispatch(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return EXIT_USAGE;
  }
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
    print_usage(stdout);
    return EXIT_DONE;
  }
  if (strcmp(argv[1], "--version") == 0) {
    puts("afdo " AFDO_VERSION);
    return EXIT_DONE;
  }
  for (size_t i = 0; COMMANDS[i]; i++)
    if (strcmp(argv[1], COMMANDS[i]->name) == 0)
      return command_run(COMMANDS[i], argc - 1, argv + 1);
  fprintf(stderr, "afdo: unknown command '%s'\nSee 'afdo --help'.\n", argv[1]);
  return EXIT_USAGE;
}

/* Or the next file to be opened would take a closed stream's number, and receive its text. A
 * command that we run still finds the stream closed. */
static void reserve_standard_streams(void) {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv) {
  reserve_standard_streams();
  if (argc && wrapper_is_named(argv[0]))
    return wrapper_main(argc, argv);
  console_survive(SIGXFSZ); /* a limit on file sizes is then like a full disk */
  int status = dispatch(argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout))
    return status;
  /* The write that failed may be long past, and its errno with it. So fail once more. */
  errno = EIO;
  putchar('\n');
  fflush(stdout);
  Error error;
  fail_errno(&error, "standard output", "write");
  return console_fail(&error);
}
