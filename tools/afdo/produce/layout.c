#include "tools/afdo/produce/layout.h"

#include "support/file.h"
#include "support/json.h"
#include "tools/afdo/output/console.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Sizes {
  uint64_t hot, cold;
} Sizes;

static bool orders_blocks(const LayoutRequest *request) {
  return request->layout || request->clusters;
}

static Sizes add_up(const Clusters *clusters) {
  Sizes sizes = {0};
  for (uint32_t i = 0; i < clusters->all.count; i++) {
    sizes.hot += clusters->all.items[i].bytes;
    sizes.cold += clusters->all.items[i].cold_bytes;
  }
  return sizes;
}

static void print_json(Arena *arena, const LayoutRequest *request, const FunctionOrder *order,
                       const Clusters *clusters) {
  Buffer out = {.arena = arena};
  Json json = {.out = &out};
  json_open(&json, NULL, '{');
  json_number(&json, "hot_functions", order->hot.count);
  json_number(&json, "startup_functions", order->startup.count);
  if (orders_blocks(request)) {
    json_number(&json, "clusters", clusters->all.count);
    json_number(&json, "hot_bytes", add_up(clusters).hot);
    json_number(&json, "cold_bytes", add_up(clusters).cold);
    json_number(&json, "taken_before", clusters->taken_before);
    json_number(&json, "taken_after", clusters->taken_after);
  }
  json_close(&json, '}');
  printf("%.*s\n", STR_ARG(buffer_contents(&out)));
}

static void print_text(const LayoutRequest *request, const FunctionOrder *order,
                       const Clusters *clusters) {
  if (request->order)
    printf("%s: %" PRIu32 " hot functions, then %" PRIu32 " in the order of their first run\n",
           request->order, order->hot.count, order->startup.count);
  if (orders_blocks(request))
    printf("%s: %" PRIu32 " functions, of which %" PRIu64 " bytes ran and %" PRIu64
           " go to cold pieces; %" PRIu64 " of the recorded jumps would be taken, in place of "
           "%" PRIu64 "\n",
           request->layout ? request->layout : request->clusters, clusters->all.count,
           add_up(clusters).hot, add_up(clusters).cold, clusters->taken_after,
           clusters->taken_before);
}

static bool write_files(Arena *arena, const LayoutRequest *request, const Activity *activity,
                        Error *error) {
  const Binary *binary = activity->binary;
  Clusters clusters = orders_blocks(request) ? clusters_make(arena, activity) : (Clusters){0};
  FunctionOrder order = function_order_make(arena, activity, &clusters);
  if (orders_blocks(request) && !clusters.all.count && !clusters.namesakes)
    return fail(error, "%s: none of the functions that ran is in its map of blocks", binary->path);
  if ((request->layout &&
       !file_write(request->layout, layout_keyed_file(arena, binary, &clusters), error)) ||
      (request->clusters &&
       !file_write(request->clusters, layout_cluster_file(arena, binary, &clusters), error)) ||
      (request->order &&
       !file_write(request->order, layout_order_file(arena, binary, &order, request->linker),
                   error)))
    return false;
  if (clusters.namesakes)
    console_warn("%" PRIu32 " functions have no cluster, as others have the same name; give static "
                 "functions unique names",
                 clusters.namesakes);
  if (request->as_json)
    print_json(arena, request, &order, &clusters);
  else
    print_text(request, &order, &clusters);
  return true;
}

static bool has_keys(const BlockMap *map) {
  for (uint32_t i = 0; i < map->functions.count; i++)
    if (map->functions.items[i].has_keys)
      return true;
  return false;
}

static bool lay_out(Arena *arena, const LayoutRequest *request, Profgen *profgen,
                    Activity *activity, Error *error) {
  if (!profgen_add_binary(profgen, request->binary.path, request->binary.debug_path, error))
    return false;
  activity_start(activity, &profgen->binaries);
  if (orders_blocks(request) && !activity_read_block_map(activity, error))
    return false;
  if (orders_blocks(request) && !activity->map.blocks.count)
    return fail(error,
                "%s: it has no map of its blocks; build it with 'afdo flags --block-map', which "
                "gives -fbasic-block-address-map, and record that build",
                request->binary.path);
  if (request->layout && !has_keys(&activity->map))
    return fail(error,
                "%s: its blocks have no keys; build it with 'afdo flags --block-map' and without "
                "--clusters, and record that build",
                request->binary.path);
  return (!request->layout || console_check_output(request->layout, error)) &&
         (!request->order || console_check_output(request->order, error)) &&
         (!request->clusters || console_check_output(request->clusters, error)) &&
         activity_measure(activity, profgen, &request->startup, &request->recordings,
                          orders_blocks(request), error) &&
         write_files(arena, request, activity, error);
}

int layout_run(Arena *arena, const LayoutRequest *request) {
  Profgen profgen;
  profgen_start(&profgen);
  profgen.unwinder.for_layout = true;
  Activity activity = {0};
  Error error;
  bool done = lay_out(arena, request, &profgen, &activity, &error);
  for (uint32_t i = 0; i < profgen.warnings.count; i++)
    console_warn("%s", profgen.warnings.items[i]);
  int status = done ? EXIT_DONE : console_fail(&error);
  arena_free(&activity.arena);
  profgen_free(&profgen);
  return status;
}
