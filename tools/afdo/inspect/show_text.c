#include "support/text.h"
#include "tools/afdo/inspect/show.h"

#include <inttypes.h>
#include <stdio.h>

/* Of a longer context, the outermost frame is printed, and this many of the innermost. */
enum { INNER_FRAMES = 3 };

typedef struct Page {
  Listing *listing;
  const FunctionTotals *totals;
  int width; /* of a column of counts */
} Page;

static Page start_page(Listing *listing, const FunctionTotals *totals) {
  int digits = snprintf(NULL, 0, "%" PRIu64, total_as_count(totals->samples));
  return (Page){listing, totals, digits > 9 ? digits : 9};
}

static const char *label(const Page *page, const Symbol *symbol) {
  return names_label(&page->listing->names, symbol);
}

static void print_location(Location at) {
  printf("%" PRIu32, at.id);
  if (at.discriminator)
    printf(".%" PRIu32, at.discriminator);
}

static void print_count(const Page *page, Total count, Total whole) {
  printf("  %*" PRIu64 " %6.2f%%", page->width, total_as_count(count),
         100 * total_share(count, whole));
}

static void print_samples(const Page *page, Total self, Total inclusive) {
  print_count(page, self, page->totals->samples);
  print_count(page, inclusive, page->totals->samples);
}

static void print_heading(const Page *page, const char *title, const char *rest) {
  printf("\n%s\n  %*s %7s  %*s %7s  %s\n", title, page->width, "self", "", page->width, "inclusive",
         "", rest);
}

static void print_quality(Quality quality) {
  if (quality.is_exact)
    puts("Recording  exact");
  else if (quality.branches)
    printf("Recording  %" PRIu64 " bursts, with %" PRIu64 " branches%s\n", quality.bursts,
           quality.branches, quality.repeated_bursts ? ", weighted" : "");
  else if (quality.bursts)
    printf("Recording  %" PRIu64 " instruction pointers%s\n", quality.bursts,
           quality.repeated_bursts ? ", weighted" : "");
  if (!quality.cpu_ns)
    return;
  double cpu_ns = (double)quality.cpu_ns;
  printf("CPU time   %.2f s", cpu_ns / 1e9);
  if (quality.seen_ns)
    printf(", the counts amount to %.2f%% of it", 100 * (double)quality.seen_ns / cpu_ns);
  if (quality.lost_ns)
    printf(", the samples of %.1f%% were lost", 100 * (double)quality.lost_ns / cpu_ns);
  putchar('\n');
}

static void print_summary(const FunctionTotals *totals) {
  const Profile *profile = totals->profile;
  const Summary *summary = &profile->summary;
  printf("Kind       %s, %s layout%s%s%s\n", profile->kind.probes ? "probe-based" : "line-based",
         function_totals_layout(totals),
         profile->kind.preinlined && profile->kind.layout == LAYOUT_CONTEXT ? ", pre-inlined" : "",
         profile->kind.partial ? ", partial" : "",
         profile->kind.flow_sensitive ? ", flow-sensitive" : "");
  print_quality(profile->quality);
  printf("Samples    %" PRIu64 "\n", total_as_count(totals->samples));
  printf("Functions  %" PRIu32 "\n", totals->function_count);
  printf("Contexts   %" PRIu64 ", at most %" PRIu32 " deep\n", totals->context_count,
         totals->depth);
  printf("Blocks     %" PRIu64 ", the largest count %" PRIu64 "\n", summary->record_count,
         summary->max_count);
  for (uint32_t i = 0; totals->samples && i < summary->entries.count; i++) {
    SummaryEntry entry = summary->entries.items[i];
    if (entry.cutoff == CUTOFF_SCALE / 2 || entry.cutoff == CUTOFF_SCALE / 10 * 9 ||
        entry.cutoff == HOT_CUTOFF)
      printf("           %" PRIu32 "%% of the samples are in %" PRIu64 " with %" PRIu64
             " or more%s\n",
             entry.cutoff / (CUTOFF_SCALE / 100), entry.record_count, entry.min_count,
             entry.cutoff == HOT_CUTOFF ? ": these are hot" : "");
  }
}

static void print_functions(const Page *page, const RankedFunctions *functions) {
  if (functions->count)
    print_heading(
        page, "Hottest functions",
        arena_printf(&page->listing->arena, "%*s  contexts  function", page->width, "entries"));
  for (uint32_t i = 0; i < functions->count; i++) {
    const FunctionSamples *function = functions->items[i];
    print_samples(page, function->self, function->inclusive);
    printf("  %*" PRIu64 "  %8" PRIu32 "  %s\n", page->width, function->entries,
           function->context_count, label(page, function->function));
  }
}

static void print_frames(const Page *page, const Node *node) {
  const Node *frames[MAX_CONTEXT_DEPTH]; /* the innermost first */
  uint32_t depth = 0;
  for (; node; node = node->parent)
    frames[depth++] = node;
  bool shorten = !page->listing->names.full && depth > INNER_FRAMES + 2;
  while (depth--) {
    fputs(label(page, frames[depth]->function), stdout);
    if (depth) {
      putchar(':');
      print_location(frames[depth - 1]->site);
      fputs(" @ ", stdout);
    }
    if (shorten && depth > INNER_FRAMES) {
      printf("(%" PRIu32 " more) @ ", depth - INNER_FRAMES);
      depth = INNER_FRAMES;
    }
  }
}

static void print_contexts(const Page *page, const char *title, const RankedContexts *contexts) {
  if (contexts->count)
    print_heading(page, title, "context");
  for (uint32_t i = 0; i < contexts->count; i++) {
    const RankedContext *context = &contexts->items[i];
    print_samples(page, context->self, context->inclusive);
    fputs("  ", stdout);
    print_frames(page, context->node);
    putchar('\n');
  }
}

static void print_calls(const Page *page, const char *title, const Calls *calls) {
  if (calls->count)
    printf("\n%s\n  %*s %7s  call site -> target\n", title, page->width, "calls", "of site");
  for (uint32_t i = 0; i < calls->count; i++) {
    const Call *call = &calls->items[i];
    print_count(page, call->count, call->site_count);
    printf("  %s:", label(page, call->caller));
    print_location(call->site);
    printf(" -> %s\n", label(page, call->callee));
  }
}

void show_overview_text(Listing *listing, const FunctionTotals *totals, const Overview *overview) {
  Page page = start_page(listing, totals);
  print_summary(totals);
  print_functions(&page, &overview->functions);
  if (totals->depth > 1) /* or they are the functions again */
    print_contexts(&page, "Hottest contexts", &overview->contexts);
  print_calls(&page, "Hottest call targets", &overview->calls.all);
  print_calls(&page, "Hottest targets of sites that have several", &overview->calls.indirect);
}

static void print_branch(const Page *page, const Branch *branch, int depth) {
  print_samples(page, branch->self, branch->inclusive);
  printf("  %*s", 2 * depth, "");
  if (depth) {
    print_location(branch->site);
    fputs(": ", stdout);
  }
  puts(label(page, branch->function));
  Total hidden = branch->inclusive - branch->self;
  for (uint32_t i = 0; i < branch->shown_count; i++) {
    print_branch(page, &branch->children[i], depth + 1);
    hidden -= branch->children[i].inclusive;
  }
  if (hidden) {
    printf("  %*s", page->width + 8, "");
    print_count(page, hidden, page->totals->samples);
    printf("  %*s(%" PRIu32 " more)\n", 2 * depth + 2, "",
           branch->child_count - branch->shown_count);
  }
}

static void print_blocks(const Page *page, const FunctionView *view) {
  if (view->blocks.count)
    printf("\nBlocks\n  %*s %7s  %s\n", page->width, "count", "of self",
           page->totals->profile->kind.probes ? "probe" : "line offset");
  for (uint32_t i = 0; i < view->blocks.count; i++) {
    print_count(page, view->blocks.items[i].samples, view->function->self);
    fputs("  ", stdout);
    print_location(view->blocks.items[i].at);
    putchar('\n');
  }
}

static void print_value_sites(const Page *page, ValueSpan rest) {
  if (rest.count)
    printf("\nValue sites\n  %*s %7s  kind  place: value\n", page->width, "count", "of site");
  for (ValueSpan site; (site = values_take_site(&rest)).count;) {
    uint64_t total = values_total(site);
    for (const ValueCount *seen = site.items; seen < site.items + site.count; seen++) {
      print_count(page, seen->count, total);
      printf("  %s  ", value_kind_name(seen->kind).text);
      print_location(seen->at);
      if (seen->kind == VALUE_VTABLE)
        printf(": %s\n", label(page, seen->vtable));
      else
        printf(": %" PRIu64 "\n", seen->value);
    }
  }
}

void show_function_text(Listing *listing, const FunctionTotals *totals, const FunctionView *view) {
  Page page = start_page(listing, totals);
  const FunctionSamples *function = view->function;
  const Symbol *symbol = function->function;
  printf("Function   %s\n", label(&page, symbol));
  if (symbol->name.length)
    printf("Symbol     %s\n", text_printable(&listing->arena, symbol->name));
  printf("GUID       %" PRIu64 "\n", symbol->guid);
  if (function->checksum)
    printf("Checksum   %" PRIu64 "\n", function->checksum);
  printf("Samples    %" PRIu64 " (%.2f%%), inclusive %" PRIu64 " (%.2f%%)\n",
         total_as_count(function->self), 100 * total_share(function->self, totals->samples),
         total_as_count(function->inclusive),
         100 * total_share(function->inclusive, totals->samples));
  printf("Entries    %" PRIu64 "\nContexts   %" PRIu32 "\n", function->entries,
         function->context_count);
  print_calls(&page, "Callers", &view->callers);
  print_contexts(&page, "Its contexts", &view->contexts);
  if (view->tree.child_count) {
    print_heading(&page, "Context tree", "call site: function");
    print_branch(&page, &view->tree, 0);
  }
  print_calls(&page, "Call targets", &view->calls);
  print_blocks(&page, view);
  print_value_sites(&page, view->values);
}
