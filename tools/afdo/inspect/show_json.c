#include "tools/afdo/inspect/show.h"

#include <inttypes.h>
#include <stdio.h>

static void location_json(Json *json, const char *key, Location at) {
  json_open(json, key, '{');
  json_number(json, "id", at.id);
  json_number(json, "discriminator", at.discriminator);
  json_close(json, '}');
}

static void samples_json(Json *json, const FunctionTotals *totals, Total self, Total inclusive) {
  json_number(json, "self", total_as_count(self));
  json_fraction(json, "self_share", total_share(self, totals->samples));
  json_number(json, "inclusive", total_as_count(inclusive));
  json_fraction(json, "inclusive_share", total_share(inclusive, totals->samples));
}

void show_summary_json(Listing *listing, const FunctionTotals *totals) {
  Json *json = &listing->json;
  const Profile *profile = totals->profile;
  json_open(json, "summary", '{');
  json_text(json, "kind", str_from(profile->kind.probes ? "probes" : "lines"));
  json_text(json, "layout", str_from(function_totals_layout(totals)));
  json_bool(json, "preinlined", profile->kind.preinlined);
  json_bool(json, "partial", profile->kind.partial);
  json_bool(json, "flow_sensitive", profile->kind.flow_sensitive);
  json_number(json, "samples", total_as_count(totals->samples));
  json_number(json, "functions", totals->function_count);
  json_number(json, "contexts", totals->context_count);
  json_number(json, "depth", totals->depth);
  json_number(json, "blocks", profile->summary.record_count);
  json_number(json, "max_count", profile->summary.max_count);
  json_number(json, "hot_count", summary_hot_count(&profile->summary));
  quality_json(json, "quality", profile->quality);
  json_open(json, "cutoffs", '[');
  for (uint32_t i = 0; i < profile->summary.entries.count; i++) {
    SummaryEntry entry = profile->summary.entries.items[i];
    json_open(json, NULL, '{');
    json_fraction(json, "share", (double)entry.cutoff / CUTOFF_SCALE);
    json_number(json, "min_count", entry.min_count);
    json_number(json, "blocks", entry.record_count);
    listing_close_object(listing);
  }
  json_close(json, ']');
  listing_close_object(listing);
}

static void figures_json(Listing *listing, const FunctionTotals *totals,
                         const FunctionSamples *function) {
  Json *json = &listing->json;
  names_json(&listing->names, json, function->function);
  samples_json(json, totals, function->self, function->inclusive);
  json_number(json, "entries", function->entries);
  json_number(json, "context_count", function->context_count);
  if (function->checksum) {
    char checksum[sizeof "18446744073709551615"];
    snprintf(checksum, sizeof checksum, "%" PRIu64, function->checksum);
    json_text(json, "checksum", str_from(checksum));
  }
}

/* The outermost first. `callee` is the frame below, or NULL. */
static void frames_json(Listing *listing, const Node *node, const Node *callee) {
  if (node->parent)
    frames_json(listing, node->parent, node);
  json_open(&listing->json, NULL, '{');
  names_json(&listing->names, &listing->json, node->function);
  if (callee)
    location_json(&listing->json, "site", callee->site);
  listing_close_object(listing);
}

static void contexts_json(Listing *listing, const FunctionTotals *totals,
                          const RankedContexts *contexts) {
  Json *json = &listing->json;
  json_open(json, "contexts", '[');
  for (uint32_t i = 0; i < contexts->count; i++) {
    const RankedContext *context = &contexts->items[i];
    json_open(json, NULL, '{');
    samples_json(json, totals, context->self, context->inclusive);
    json_number(json, "entries", profile_context_entries(totals->profile, context->node));
    json_open(json, "frames", '[');
    frames_json(listing, context->node, NULL);
    json_close(json, ']');
    listing_close_object(listing);
  }
  json_close(json, ']');
}

static void symbol_json(Listing *listing, const char *key, const Symbol *symbol) {
  json_open(&listing->json, key, '{');
  names_json(&listing->names, &listing->json, symbol);
  listing_close_object(listing);
}

static void calls_json(Listing *listing, const char *key, const Calls *calls) {
  Json *json = &listing->json;
  json_open(json, key, '[');
  for (uint32_t i = 0; i < calls->count; i++) {
    const Call *call = &calls->items[i];
    json_open(json, NULL, '{');
    symbol_json(listing, "caller", call->caller);
    location_json(json, "site", call->site);
    symbol_json(listing, "target", call->callee);
    json_number(json, "count", total_as_count(call->count));
    json_fraction(json, "site_share", total_share(call->count, call->site_count));
    listing_close_object(listing);
  }
  json_close(json, ']');
}

void show_overview_json(Listing *listing, const FunctionTotals *totals, const Overview *overview) {
  Json *json = &listing->json;
  json_open(json, "functions", '[');
  for (uint32_t i = 0; i < overview->functions.count; i++) {
    json_open(json, NULL, '{');
    figures_json(listing, totals, overview->functions.items[i]);
    listing_close_object(listing);
  }
  json_close(json, ']');
  contexts_json(listing, totals, &overview->contexts);
  calls_json(listing, "call_targets", &overview->calls.all);
  calls_json(listing, "indirect_call_targets", &overview->calls.indirect);
}

/* A list with depths, since a tree may be deeper than parsers let objects nest. */
static void branch_json(Listing *listing, const FunctionTotals *totals, const Branch *branch,
                        uint32_t depth) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  json_number(json, "depth", depth);
  if (depth)
    location_json(json, "site", branch->site);
  names_json(&listing->names, json, branch->function);
  samples_json(json, totals, branch->self, branch->inclusive);
  json_number(json, "omitted", branch->child_count - branch->shown_count);
  listing_close_object(listing);
  for (uint32_t i = 0; i < branch->shown_count; i++)
    branch_json(listing, totals, &branch->children[i], depth + 1);
}

static void value_sites_json(Listing *listing, ValueSpan rest) {
  Json *json = &listing->json;
  json_open(json, "value_sites", '[');
  for (ValueSpan site; (site = values_take_site(&rest)).count;) {
    json_open(json, NULL, '{');
    json_text(json, "kind", str_from(value_kind_name(site.items->kind).text));
    location_json(json, "location", site.items->at);
    json_open(json, "values", '[');
    for (const ValueCount *seen = site.items; seen < site.items + site.count; seen++) {
      json_open(json, NULL, '{');
      if (seen->kind == VALUE_VTABLE)
        symbol_json(listing, "vtable", seen->vtable);
      else
        json_number(json, "value", seen->value);
      json_number(json, "count", seen->count);
      listing_close_object(listing);
    }
    json_close(json, ']');
    listing_close_object(listing);
  }
  json_close(json, ']');
}

void show_function_json(Listing *listing, const FunctionTotals *totals, const FunctionView *view) {
  Json *json = &listing->json;
  json_open(json, NULL, '{');
  figures_json(listing, totals, view->function);
  calls_json(listing, "callers", &view->callers);
  contexts_json(listing, totals, &view->contexts);
  json_open(json, "tree", '[');
  branch_json(listing, totals, &view->tree, 0);
  json_close(json, ']');
  calls_json(listing, "call_targets", &view->calls);
  json_open(json, "blocks", '[');
  for (uint32_t i = 0; i < view->blocks.count; i++) {
    json_open(json, NULL, '{');
    location_json(json, "location", view->blocks.items[i].at);
    json_number(json, "count", total_as_count(view->blocks.items[i].samples));
    listing_close_object(listing);
  }
  json_close(json, ']');
  value_sites_json(listing, view->values);
  listing_close_object(listing);
}
