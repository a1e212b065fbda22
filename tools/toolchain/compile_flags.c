#include "tools/toolchain/compile_flags.h"

#include "profile/formats/flow_sensitive.h"
#include "profile/formats/formats.h"
#include "support/file.h"

#include <string.h>

typedef struct Draft {
  Arena *arena;
  const Wishes *wishes;
  Recipe *recipe;
  const char *profile; /* may be NULL */
  /* Of the plugin and the files that it reads. Build tools and caches know flags, but not the files
   * behind them, so this goes in a flag that has no other effect. */
  uint64_t stamp;
  uint64_t layout_stamp; /* the same, with what only code generation and the linker read */
  uint64_t order_stamp;  /* of that file alone, since no cached object depends on it */
  ProfileKind kind;
  bool fits_back_end; /* LLVM's own loaders can read the profile */
} Draft;

#define SPLIT_FLAG "-enable-split-machine-functions"

#define COMPILE(...) words_add(draft->arena, &draft->recipe->compile, __VA_ARGS__)
#define LINK(...) words_add(draft->arena, &draft->recipe->link, __VA_ARGS__)

static const char *lto_name(Lto lto) {
  return lto == LTO_THIN ? "thin" : "full";
}

/* A plain -mllvm fails on assembly files, and -Wl splits a path at its commas. */
static void add_llvm_option(const Draft *draft, const char *prefix, const char *value) {
  COMPILE("-Xclang");
  COMPILE("-mllvm");
  COMPILE("-Xclang");
  COMPILE("%s%s", prefix, value);
}

static void add_linker_flag(const Draft *draft, const char *prefix, const char *value) {
  if (strchr(value, ','))
    LINK("-Xlinker");
  LINK("%s%s%s", strchr(value, ',') ? "" : "-Wl,", prefix, value);
}

static void compile_flow_sensitively(const Draft *draft) {
  add_llvm_option(draft, "", "-enable-fs-discriminator");
  add_llvm_option(draft, "", "-improved-fs-discriminator");
}

static void link_flow_sensitively(const Draft *draft) {
  LINK("-Wl,-mllvm=-enable-fs-discriminator");
  LINK("-Wl,-mllvm=-improved-fs-discriminator");
  if (draft->fits_back_end)
    add_linker_flag(draft, "-mllvm=-fs-profile-file=", draft->profile);
}

static void add_order(const Draft *draft) {
  add_linker_flag(draft, "--symbol-ordering-file=", draft->wishes->order);
  LINK("-Wl,--no-warn-symbol-ordering");
  LINK("-Wl,--undefined-glob=afdo.order.%" PRIu64, draft->order_stamp); /* matches nothing */
}

/* Without a section for each function, no linker could order them, and LLVM would emit their probes
 * in the order of its own pointers. */
static void lay_out_in_compile(const Draft *draft) {
  const Wishes *wishes = draft->wishes;
  COMPILE("-ffunction-sections");
  /* Unlike -fsplit-machine-functions, this cannot reach an LTO link that lacks the plugin. */
  if (wishes->splits && draft->profile)
    add_llvm_option(draft, "", SPLIT_FLAG);
  if (wishes->block_map)
    COMPILE("-fbasic-block-address-map");
  if (wishes->clusters)
    COMPILE("-fbasic-block-sections=list=%s", wishes->clusters);
  if (wishes->order) {
    LINK("-fuse-ld=lld");
    add_order(draft);
  }
}

/* None of the compile's flags depends on a layout file, so a new one needs only a link. */
static void lay_out_in_link(const Draft *draft) {
  const Wishes *wishes = draft->wishes;
  if (!wishes->order) /* an order holds only within one section of the output */
    LINK("-Wl,-z,keep-text-section-prefix");
  if (wishes->splits)
    LINK("-Wl,-mllvm=" SPLIT_FLAG);
  if (wishes->block_map)
    LINK("-Wl,--lto-basic-block-address-map");
  if (wishes->clusters)
    add_linker_flag(draft, "--lto-basic-block-sections=", wishes->clusters);
  if (wishes->order)
    add_order(draft);
  if (wishes->flow_sensitive)
    link_flow_sensitively(draft);
}

static void for_clang(const Draft *draft) {
  const Wishes *wishes = draft->wishes;
  const char *plugin = draft->recipe->plugin;
  if (wishes->line_tables)
    COMPILE("-gline-tables-only");
  /* So that the new binary can be recorded in its turn. */
  if (draft->profile && !draft->kind.probes)
    COMPILE("-fdebug-info-for-profiling");
  COMPILE("-fpass-plugin=%s", plugin);
  COMPILE("-fplugin=%s", plugin); /* clang 19 would read the plugin's flags before loading it */
  COMPILE("-frandom-seed=%" PRIu64, wishes->lto == LTO_NONE ? draft->layout_stamp : draft->stamp);
  for (uint32_t i = 0; i < wishes->options.count; i++)
    add_llvm_option(draft, "-afdo-", wishes->options.items[i]);
  if (draft->profile) {
    add_llvm_option(draft, "-afdo-profile=", draft->profile);
    /* For flags that outlive the profile's contents. -MD lists the file, and ccache hashes the one
     * that it takes LLVM's own loader to read. */
    COMPILE("-Xclang");
    COMPILE("-fdepfile-entry=%s", draft->profile);
    COMPILE("-fprofile-sample-use=%s", draft->profile);
    COMPILE("-fno-profile-sample-use");
    /* An old profile must not break a build that has -Werror. That is for warnings=error. */
    COMPILE("-Wno-error=backend-plugin");
  }
  if (wishes->flow_sensitive)
    compile_flow_sensitively(draft);
  if (wishes->lto == LTO_NONE) {
    lay_out_in_compile(draft);
    return;
  }
  COMPILE("-flto=%s", lto_name(wishes->lto));
  LINK("-flto=%s", lto_name(wishes->lto));
  LINK("-fuse-ld=lld");
  add_linker_flag(draft, "--load-pass-plugin=", plugin);
  LINK("-Wl,-mllvm=-rng-seed=%" PRIu64, draft->layout_stamp);
  lay_out_in_link(draft);
}

static bool for_ldc(const Draft *draft, Error *error) {
  const Wishes *wishes = draft->wishes;
  if (wishes->line_tables)
    COMPILE("-gline-tables-only");
  COMPILE("--plugin=%s", draft->recipe->plugin);
  COMPILE("--rng-seed=%" PRIu64, draft->stamp);
  if (draft->profile)
    COMPILE("--sample-profile-file=%s", draft->profile);
  if (draft->profile && wishes->splits)
    COMPILE("-" SPLIT_FLAG);
  if (wishes->lto == LTO_NONE)
    return true;
  const Llvm *llvm = wishes->compiler.llvm;
  const char *clang = compiler_find_clang(draft->arena, llvm);
  if (!clang)
    return fail(error, "LDC links with LTO through clang-%u and its lld; install them",
                llvm->major);
  COMPILE("-flto=%s", lto_name(wishes->lto));
  LINK("-flto=%s", lto_name(wishes->lto));
  LINK("--gcc=%s", clang);
  LINK("--linker=lld");
  LINK("-L--load-pass-plugin=%s", draft->recipe->plugin);
  LINK("-L-mllvm=-rng-seed=%" PRIu64, draft->stamp);
  LINK("-L-zkeep-text-section-prefix");
  if (wishes->splits)
    LINK("-L-mllvm=" SPLIT_FLAG);
  return true;
}

static bool for_rustc(const Draft *draft, Error *error) {
  const char *paths[] = {draft->recipe->plugin, draft->profile};
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    if (paths[i] && strpbrk(paths[i], " \t"))
      return fail(error, "%s: rustc splits its flags at spaces; use a path that has none",
                  paths[i]);
  if (draft->wishes->line_tables)
    COMPILE("-Cdebuginfo=line-tables-only");
  COMPILE("-Zllvm-plugins=%s", draft->recipe->plugin);
  COMPILE("-Cllvm-args=-rng-seed=%" PRIu64, draft->stamp);
  if (draft->profile)
    COMPILE("-Cllvm-args=-sample-profile-file=%s", draft->profile);
  if (draft->profile && draft->wishes->splits)
    COMPILE("-Cllvm-args=" SPLIT_FLAG);
  if (draft->wishes->lto != LTO_NONE)
    COMPILE("-Clto=%s", draft->wishes->lto == LTO_THIN ? "thin" : "fat");
  return true;
}

static bool open_for_flag(InputFile *file, const char *path, Error *error) {
  if (strchr(path, '\n'))
    return fail(error, "%s: flags cannot hold a path with a line break", path);
  return file_open(file, path, error);
}

static bool stamp_file(uint64_t *stamp, const char *path, Error *error) {
  InputFile file;
  if (!open_for_flag(&file, path, error))
    return false;
  *stamp = key_extend(*stamp, file_digest(file.bytes));
  file_close(&file);
  return true;
}

/* A profile that no compile could read is refused here, once. */
static bool take_profile(Draft *draft, Error *error) {
  const Wishes *wishes = draft->wishes;
  draft->profile =
      wishes->profile_as_typed ? wishes->profile : file_absolute(draft->arena, wishes->profile);
  InputFile file;
  if (!open_for_flag(&file, draft->profile, error))
    return false;
  draft->stamp = key_extend(draft->stamp, profile_digest(file.bytes));
  Profile profile = {0};
  bool valid = profile_parse(&profile, draft->profile, &file, &(Selection){0}, error);
  draft->kind = profile.kind;
  draft->fits_back_end = profile.kind.flow_sensitive && !flow_sensitive_obstacle(&profile, &file);
  profile_free(&profile);
  file_close(&file);
  return valid;
}

static bool take_clusters(Draft *draft, const char *path, Error *error) {
  InputFile file;
  if (!open_for_flag(&file, path, error))
    return false;
  draft->layout_stamp = key_extend(draft->layout_stamp, file_digest(file.bytes));
  bool valid = str_starts_with(file.bytes, "v1") || str_starts_with(file.bytes, "!") ||
               str_starts_with(file.bytes, "#");
  file_close(&file);
  return valid ||
         fail(error, "%s:1: this is not a cluster file; 'afdo layout --clusters' writes one", path);
}

bool recipe_make(Arena *arena, const Wishes *wishes, Recipe *recipe, Error *error) {
  *recipe = (Recipe){0};
  Draft draft = {.arena = arena, .wishes = wishes, .recipe = recipe};
  if (!installation_part(arena, wishes->compiler.llvm, "afdo.so", &recipe->plugin, error) ||
      !stamp_file(&draft.stamp, recipe->plugin, error) ||
      (wishes->profile && !take_profile(&draft, error)))
    return false;
  for (uint32_t i = 0; i < wishes->options.count; i++) {
    Str path = str_from(wishes->options.items[i]);
    if (str_take_prefix(&path, "remapping-file=") && !stamp_file(&draft.stamp, path.data, error))
      return false;
  }
  /* lld's cache of ThinLTO objects knows nothing of maps and clusters. */
  draft.layout_stamp = wishes->block_map ? key_extend(draft.stamp, 1) : draft.stamp;
  if (wishes->clusters && !take_clusters(&draft, wishes->clusters, error))
    return false;
  if (wishes->order && !stamp_file(&draft.order_stamp, wishes->order, error))
    return false;
  if (wishes->compiler.kind == COMPILER_LDC)
    return for_ldc(&draft, error);
  if (wishes->compiler.kind == COMPILER_RUSTC)
    return for_rustc(&draft, error);
  for_clang(&draft);
  return true;
}
