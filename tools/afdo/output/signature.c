#include "tools/afdo/output/signature.h"

#include <ctype.h>
#include <string.h>

/* With a table's figures before it, this much fills a wide terminal. */
enum { LONG_NAME = 100 };

static bool ends_with(Str text, const char *end) {
  size_t length = strlen(end);
  return text.length >= length && memcmp(text.data + text.length - length, end, length) == 0;
}

static bool is_word_byte(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Whether template arguments start here: not an operator, nor Rust's <T as Trait>. */
static bool opens_arguments(Str name, size_t at) {
  Str before = {name.data, at};
  if (name.data[at] == '(')
    return ends_with(before, "!") && !ends_with(before, "operator!");
  if (name.data[at] != '<' || !at || ends_with(before, "operator"))
    return false;
  return is_word_byte(name.data[at - 1]) || ends_with(before, "]") || ends_with(before, "::") ||
         ends_with(before, "operator()") || ends_with(before, "< ") || ends_with(before, "=");
}

/* The index of the bracket that closes the one at `open`, or 0. */
static size_t closing_bracket(Str name, size_t open) {
  int angles = 0, parentheses = 0;
  for (size_t i = open; i < name.length && parentheses >= 0; i++) {
    char byte = name.data[i];
    parentheses += (byte == '(') - (byte == ')');
    /* Within parentheses these may be comparisons. */
    if (!parentheses)
      angles += (byte == '<') - (byte == '>' && name.data[i - 1] != '-');
    if (!parentheses && !angles)
      return i;
  }
  return 0;
}

/* Appends the name with dots for its template arguments, or with no trace of them. */
static void append_without_arguments(Buffer *out, Str name, bool dots) {
  for (size_t i = 0; i < name.length; i++) {
    if (!opens_arguments(name, i)) {
      buffer_byte(out, name.data[i]);
      continue;
    }
    size_t close = closing_bracket(name, i);
    if (!close) {
      buffer_append(out, (Str){name.data + i, name.length - i});
      return;
    }
    if (dots)
      buffer_text(out, name.data[i] == '<' ? "<...>" : "(...)");
    else
      out->length -= name.data[i] == '(' ? 1 : ends_with(buffer_contents(out), "::") ? 2 : 0;
    i = close;
  }
}

static Str without_clone(Str name) {
  const char *clone = name.length ? memmem(name.data, name.length, " [clone ", 8) : NULL;
  return clone ? (Str){name.data, (size_t)(clone - name.data)} : name;
}

/* Without the last parentheses, and the qualifiers after them. */
static Str without_parameters(Str name) {
  name = without_clone(name);
  size_t end = name.length;
  while (end && (islower((unsigned char)name.data[end - 1]) || name.data[end - 1] == ' ' ||
                 name.data[end - 1] == '&'))
    end--;
  if (!end || name.data[end - 1] != ')')
    return name;
  for (int depth = 0; end--;) {
    depth += (name.data[end] == ')') - (name.data[end] == '(');
    if (!depth)
      return end ? (Str){name.data, end} : name;
  }
  return name;
}

Str signature_shortened(Arena *arena, Str name) {
  if (name.length <= LONG_NAME)
    return name;
  Buffer out = {.arena = arena};
  Str body = without_clone(name);
  append_without_arguments(&out, body, true);
  size_t bare = without_parameters(buffer_contents(&out)).length;
  if (out.length > LONG_NAME && out.length > bare + sizeof "(...) const") {
    out.length = bare;
    buffer_text(&out, "(...)");
  }
  buffer_append(&out, (Str){name.data + body.length, name.length - body.length});
  return buffer_contents(&out);
}

/* Compares from the end, where the function's own name is. */
static SignatureFit fit_of_form(Str form, Str wanted) {
  size_t left = form.length;
  for (size_t i = wanted.length; i--;) {
    if (wanted.data[i] == ' ')
      continue;
    while (left && form.data[left - 1] == ' ')
      left--;
    if (!left || form.data[left - 1] != wanted.data[i])
      return SIGNATURE_NONE;
    left--;
  }
  Str before = {form.data, left};
  if (!left || ends_with(before, " "))
    return SIGNATURE_WHOLE;
  return ends_with(before, "::") || ends_with(before, ".") ? SIGNATURE_UNQUALIFIED : SIGNATURE_NONE;
}

static SignatureFit better(SignatureFit a, SignatureFit b) {
  return a > b ? a : b;
}

static SignatureFit fit_with_any_ending(Str name, Str wanted) {
  Str bare = without_parameters(name), body = without_clone(name);
  SignatureFit fit = better(fit_of_form(name, wanted), fit_of_form(bare, wanted));
  if (ends_with(body, " const"))
    body.length -= strlen(" const");
  fit = better(fit, fit_of_form(body, wanted));
  /* As a shortened name ends; and f() for a name that does not show its parameters. */
  if (ends_with(wanted, "(...)") || (bare.length == body.length && ends_with(wanted, "()")))
    fit = better(fit, fit_of_form(bare, without_parameters(wanted)));
  return fit;
}

/* Drops GCC's [abi:cxx11] and the like, which nobody types. */
static void remove_tags(Buffer *name) {
  size_t kept = 0;
  for (size_t i = 0; i < name->length; i++) {
    Str rest = {name->data + i, name->length - i};
    if (rest.data[0] == '[' && str_starts_with(rest, "[abi:"))
      i += str_take_until(&rest, "]").length;
    else
      name->data[kept++] = name->data[i];
  }
  name->length = kept;
}

SignatureFit signature_fit(Str name, Str wanted, Buffer *scratch) {
  SignatureFit fit = fit_with_any_ending(name, wanted);
  bool dots = str_contains(wanted, "<...>") || str_contains(wanted, "!(...)");
  scratch->length = 0;
  append_without_arguments(scratch, name, dots);
  if (!str_contains(wanted, "[abi:"))
    remove_tags(scratch);
  return better(fit, fit_with_any_ending(buffer_contents(scratch), wanted));
}
