/* The child answers each request with one message, so the first unanswered one killed it. */
#include "tools/afdo/output/demangle.h"

#include "support/buffer.h"
#include "support/name.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  MAX_SYMBOL = 16 * 1024,
  MAX_NAME = 64 * 1024,
  /* Of CPU time for one symbol. Real ones take well under a thousandth of this. */
  PATIENCE_MICROSECONDS = 100 * 1000,
  /* After so many, the remaining symbols stay mangled, which bounds the time for a whole file. */
  MAX_LOSSES = 20,
  /* Requests in flight. They must fit the socket's buffer, or both sides would wait to send. */
  WINDOW = 64,
  WINDOW_BYTES = 32 * 1024,
};

static bool is_mangled(Str symbol) {
  return symbol.length > 2 && symbol.length <= MAX_SYMBOL && symbol.data[0] == '_' &&
         !memchr(symbol.data, '\0', symbol.length) && strchr("ZRD", symbol.data[1]);
}

/* Where the suffixes start. Rust's legacy symbols have dots of their own, before their hash. */
static size_t stem_length(const char *symbol) {
  const char *from = symbol;
  for (const char *hash = symbol; (hash = strstr(hash, "17h")); hash++)
    if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
      from = hash;
  return (size_t)(from - symbol) + strcspn(from, ".");
}

/* The limit would refuse every symbol over 1,024 bytes, which templates soon reach. */
enum { CXX_OPTIONS = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT };

/* Clang mangles the declarations of template parameters (Tn for enable_if) and constraints (Tk, Q).
 * Debian 12's libiberty knows neither. Returns where the last of them may be, or 0. */
static size_t last_novelty(const char *stem) {
  size_t at = strlen(stem) - 1;
  while (at && stem[at] != 'Q' && !(stem[at - 1] == 'T' && strchr("nkpty", stem[at])))
    at--;
  return at;
}

static char *with_ending(char *name, const char *ending) {
  char *whole = NULL;
  if (name && asprintf(&whole, "%s%s", name, ending) < 0)
    whole = NULL;
  free(name);
  return whole;
}

/* The function's name comes before what libiberty cannot read, so cut the symbol where its template
 * arguments start. A cut anywhere deeper leaves brackets open, and fails. */
static char *demangle_name_alone(char *stem) {
  size_t cut = last_novelty(stem);
  char *name = cut ? with_ending(cplus_demangle_v3(stem, CXX_OPTIONS), "(...)") : NULL;
  /* A Z may start a lambda's function within a class's arguments. Then a member's name follows. */
  bool may_be_class = false, nested = stem[2] == 'N';
  for (; !name && cut > 2; cut--) {
    may_be_class |= nested && stem[cut] == 'Z';
    if (stem[cut] != 'I')
      continue;
    stem[cut] = nested ? 'E' : '\0';
    stem[cut + 1] = '\0';
    name =
        with_ending(cplus_demangle_v3(stem, CXX_OPTIONS), may_be_class ? "<...>..." : "<...>(...)");
  }
  return name;
}

/* The result is from malloc, or NULL. The stem is overwritten. */
static char *demangle_stem(char *stem) {
  if (stem[1] == 'D')
    return dlang_demangle(stem, DMGL_DLANG);
  /* Rust first, since its legacy symbols are valid in C++ too. */
  char *name = rust_demangle(stem, 0);
  if (name || stem[1] == 'R')
    return name;
  name = cplus_demangle_v3(stem, CXX_OPTIONS | DMGL_PARAMS);
  return name ? name : demangle_name_alone(stem);
}

static _Noreturn void serve(int socket) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPROF, SIG_DFL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  char symbol[MAX_SYMBOL + 1];
  for (ssize_t length; (length = recv(socket, symbol, MAX_SYMBOL, 0)) > 0;) {
    symbol[length] = '\0';
    symbol[stem_length(symbol)] = '\0';
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = PATIENCE_MICROSECONDS}, NULL);
    char *name = demangle_stem(symbol);
    const char *answer = name && strlen(name) < MAX_NAME ? name : "";
    /* With its NUL, since an empty message would read as the end. */
    if (send(socket, answer, strlen(answer) + 1, MSG_NOSIGNAL) < 0)
      _exit(1);
    free(name);
  }
  _exit(0);
}

void demangler_start(Demangler *demangler) {
  int ends[2];
  if (demangler->child || demangler->losses >= MAX_LOSSES ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return;
  pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    serve(ends[1]);
  }
  close(ends[1]);
  if (child > 0) {
    demangler->child = child;
    demangler->socket = ends[0];
  } else {
    close(ends[0]);
    demangler->losses = MAX_LOSSES;
  }
}

void demangler_stop(Demangler *demangler) {
  if (!demangler->child)
    return;
  shutdown(demangler->socket, SHUT_RDWR); /* a later child may hold a copy of it */
  close(demangler->socket);
  waitpid(demangler->child, NULL, 0);
  demangler->child = 0;
}

/* Appends `text` without the suffixes that only tell copies and files apart. */
static void append_without_hashes(Buffer *out, Str text) {
  while (text.length) {
    Str rest = text;
    bool marked = str_take_prefix(&rest, ".__uniq.") || str_take_prefix(&rest, ".llvm.");
    Str number = marked ? str_take_until(&rest, ".") : (Str){"", 0};
    size_t used = 1;
    if (number.length && str_is_digits(number))
      used = (size_t)(number.data + number.length - text.data);
    else
      buffer_byte(out, text.data[0]);
    text = (Str){text.data + used, text.length - used};
  }
}

static Str plain_name(Arena *arena, Str symbol) {
  if (!str_contains(symbol, "."))
    return symbol;
  Buffer name = {.arena = arena};
  append_without_hashes(&name, symbol);
  return name.length ? buffer_contents(&name) : symbol;
}

static Str complete_name(Arena *arena, Str symbol, Str name) {
  if (!memchr(symbol.data, '.', symbol.length))
    return (Str){arena_string(arena, name.data, name.length), name.length};
  Str stem = {symbol.data, stem_length(arena_string(arena, symbol.data, symbol.length))};
  /* The plugin gives a static C function the type (void), whatever it takes. */
  Str in_c = name_is_uniqued(symbol) ? name_in_c(stem) : (Str){"", 0};
  if (in_c.length && str_is((Str){in_c.data + in_c.length,
                                  (size_t)(stem.data + stem.length - in_c.data) - in_c.length},
                            "v"))
    name = in_c;
  Buffer suffix = {.arena = arena};
  append_without_hashes(&suffix, (Str){stem.data + stem.length, symbol.length - stem.length});
  if (!suffix.length)
    return (Str){arena_string(arena, name.data, name.length), name.length};
  return str_from(arena_printf(arena, "%.*s [clone %.*s]", STR_ARG(name), STR_ARG(suffix)));
}

/* Sends requests for the first symbols, and returns how many it has dealt with: at least one. */
static size_t send_window(const Demangler *demangler, const Str *symbols, size_t count) {
  size_t sent = 0;
  for (size_t bytes = 0; sent < count && sent < WINDOW && bytes < WINDOW_BYTES; sent++)
    if (is_mangled(symbols[sent])) {
      bytes += symbols[sent].length;
      /* If the child is gone, receiving will tell. */
      send(demangler->socket, symbols[sent].data, symbols[sent].length, MSG_NOSIGNAL);
    }
  return sent;
}

/* Returns false if the child is lost. */
static bool receive_name(const Demangler *demangler, Arena *arena, Str symbol, Str *name) {
  char answer[MAX_NAME];
  ssize_t length;
  /* A child that dies with requests unread resets the socket, but its answers are still there. */
  do
    length = recv(demangler->socket, answer, sizeof answer, 0);
  while (length < 0 && (errno == EINTR || errno == ECONNRESET));
  if (length > 1)
    *name = complete_name(arena, symbol, (Str){answer, (size_t)length - 1});
  return length > 0;
}

void demangle(Demangler *demangler, Arena *arena, const Str *symbols, Str *names, size_t count) {
  for (size_t i = 0, sent = 0; i < count; i++) {
    names[i] = symbols[i];
    if (!is_mangled(symbols[i])) {
      names[i] = plain_name(arena, symbols[i]);
      continue;
    }
    demangler_start(demangler);
    if (!demangler->child)
      continue;
    if (sent <= i)
      sent = i + send_window(demangler, symbols + i, count - i);
    if (!receive_name(demangler, arena, symbols[i], &names[i])) {
      demangler_stop(demangler);
      demangler->losses++;
      sent = 0;
    }
  }
}
