#include "tools/afdo/output/names.h"

#include "support/text.h"
#include "tools/afdo/output/signature.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SUGGESTIONS = 5 };

typedef struct Name {
  Str demangled;
  const char *label; /* made when first asked for */
} Name;

void names_free(Names *names) {
  demangler_stop(&names->demangler);
  arena_free(&names->arena);
  *names = (Names){0};
}

static bool has_md5_names(const Profile *profile) {
  for (uint32_t i = 0; i < profile->symbols.count; i++)
    if (!profile->symbols.items[i]->name.length)
      return true;
  return false;
}

void names_recover(Profile *profile) {
  if (!has_md5_names(profile))
    return;
  for (uint32_t i = 0; i < profile->binary_symbols.count; i++) {
    Str name = profile->binary_symbols.items[i];
    Guid guid = name_guid(name);
    if (map_find(&profile->symbol_by_guid, guid))
      profile_symbol(profile, guid, name);
  }
}

static Name *remember(Names *names, const Symbol *symbol, Str demangled) {
  Name *name = NEW(&names->arena, Name);
  name->demangled = symbol->name.length ? demangled : str_from(symbol_label(&names->arena, symbol));
  map_slot(&names->arena, &names->by_guid, symbol->guid)->pointer = name;
  return name;
}

static Name *name_of(Names *names, const Symbol *symbol) {
  Name *name = map_pointer(&names->by_guid, symbol->guid);
  if (name)
    return name;
  Str demangled;
  demangle(&names->demangler, &names->arena, &symbol->name, &demangled, 1);
  return remember(names, symbol, demangled);
}

void names_prepare(Names *names, const Profile *profile) {
  Arena scratch = {0};
  uint32_t count = profile->symbols.count;
  Str *symbols = NEW_ARRAY(&scratch, Str, count), *demangled = NEW_ARRAY(&scratch, Str, count);
  for (uint32_t i = 0; i < count; i++) {
    const Symbol *symbol = profile->symbols.items[i];
    symbols[i] = map_find(&names->by_guid, symbol->guid) ? (Str){"", 0} : symbol->name;
  }
  demangle(&names->demangler, &names->arena, symbols, demangled, count);
  for (uint32_t i = 0; i < count; i++)
    if (symbols[i].length)
      remember(names, profile->symbols.items[i], demangled[i]);
  arena_free(&scratch);
}

const char *names_label(Names *names, const Symbol *symbol) {
  Name *name = map_pointer(&names->by_guid, symbol->guid);
  if (!name)
    name = names->mangled ? remember(names, symbol, symbol->name) : name_of(names, symbol);
  if (!name->label) {
    Str text = names->mangled && symbol->name.length ? symbol->name : name->demangled;
    if (!names->mangled && !names->full)
      text = signature_shortened(&names->arena, text);
    name->label = text_printable(&names->arena, text);
  }
  return name->label;
}

void names_json(Names *names, Json *json, const Symbol *symbol) {
  char guid[sizeof "18446744073709551615"];
  snprintf(guid, sizeof guid, "%" PRIu64, symbol->guid);
  json_text(json, "name", symbol->name.length ? symbol->name : str_from(guid));
  json_text(json, "demangled", name_of(names, symbol)->demangled);
  json_text(json, "guid", str_from(guid)); /* as text, since many parsers would round it */
}

static void find_guid(Names *names, const FunctionTotals *totals, Guid guid,
                      RankedFunctions *found) {
  const Symbol *symbol = map_pointer(&totals->profile->symbol_by_guid, guid);
  if (symbol && !found->count)
    vec_push(&names->arena, found, &totals->functions[symbol->number]);
}

/* Whether `wanted` is the symbol, or that without some of its suffixes. */
static bool is_symbol(Str symbol, Str wanted) {
  if (symbol.length < wanted.length || memcmp(symbol.data, wanted.data, wanted.length) != 0)
    return false;
  Str rest = {symbol.data + wanted.length, symbol.length - wanted.length};
  return !rest.length || str_starts_with(rest, ".__uniq.") || str_starts_with(rest, ".llvm.") ||
         str_starts_with(rest, ".__body.") || str_starts_with(rest, ".part.") ||
         str_starts_with(rest, ".cold");
}

static void find_symbols(Names *names, const FunctionTotals *totals, Str wanted,
                         RankedFunctions *found) {
  for (uint32_t i = 0; i < totals->profile->symbols.count; i++)
    if (is_symbol(totals->functions[i].function->name, wanted))
      vec_push(&names->arena, found, &totals->functions[i]);
}

static void find_names(Names *names, const FunctionTotals *totals, Str wanted,
                       RankedFunctions *found) {
  names_prepare(names, totals->profile);
  Buffer scratch = {.arena = &names->arena};
  SignatureFit best = SIGNATURE_UNQUALIFIED;
  found->count = 0;
  for (uint32_t i = 0; i < totals->profile->symbols.count; i++) {
    const Symbol *symbol = totals->functions[i].function;
    SignatureFit fit = is_symbol(symbol->name, wanted)
                           ? SIGNATURE_WHOLE
                           : signature_fit(name_of(names, symbol)->demangled, wanted, &scratch);
    if (fit > best) {
      best = fit;
      found->count = 0;
    }
    if (fit == best)
      vec_push(&names->arena, found, &totals->functions[i]);
  }
}

static bool explain_absence(Names *names, const FunctionTotals *totals, const char *wanted,
                            Error *error) {
  Buffer hint = {.arena = &names->arena};
  Best similar =
      best_start(&names->arena, sizeof(FunctionSamples *), compare_functions_by_heat, SUGGESTIONS);
  for (uint32_t i = 0; i < totals->profile->symbols.count; i++) {
    const FunctionSamples *function = &totals->functions[i];
    if (function->function->name.length &&
        str_contains(name_of(names, function->function)->demangled, wanted))
      best_offer(&similar, (const void *)&function);
  }
  best_settle(&similar);
  for (uint32_t i = 0; i < similar.count; i++) {
    buffer_text(&hint, i ? "; " : "; similar names: ");
    buffer_text(&hint, names_label(names, ((const FunctionSamples **)similar.items)[i]->function));
  }
  if (has_md5_names(totals->profile))
    buffer_text(&hint,
                "; the profile has MD5 names, which only the whole symbol or the GUID finds");
  return fail(error, "no function is named '%s'%.*s", wanted, STR_ARG(buffer_contents(&hint)));
}

bool names_find(Names *names, const FunctionTotals *totals, const char *wanted,
                RankedFunctions *found, Error *error) {
  Str text = str_from(wanted);
  Guid guid;
  *found = (RankedFunctions){0};
  if (str_to_number(text, UINT64_MAX, &guid) ||
      (str_starts_with(text, "0x") && str_to_hex(text, &guid)))
    find_guid(names, totals, guid, found);
  /* A mangled symbol is no other function's name, so nothing need be demangled for it. */
  if (!found->count && (str_starts_with(text, "_Z") || str_starts_with(text, "_R")))
    find_symbols(names, totals, text, found);
  if (!found->count)
    find_names(names, totals, text, found);
  find_guid(names, totals, name_guid(text), found);
  find_guid(names, totals, name_guid(name_canonical(text)), found);
  vec_sort(found, compare_functions_by_heat);
  return found->count || explain_absence(names, totals, wanted, error);
}
