#include "tools/afdo/recipe.h"

#include "profile/formats/extbinary.h"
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

static void add_flow_sensitivity(const Draft *draft, bool to_link) {
  void (*add)(const Draft *, const char *, const char *) =
      to_link ? add_linker_flag : add_llvm_option;
  if (!draft->wishes->flow_sensitive)
    return;
  add(draft, to_link ? "-mllvm=" : "", "-enable-fs-discriminator");
  add(draft, to_link ? "-mllvm=" : "", "-improved-fs-discriminator");
  if (to_link && draft->fits_back_end)
    add(draft, "-mllvm=-fs-profile-file=", draft->profile);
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
  add_flow_sensitivity(draft, false);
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
  add_flow_sensitivity(draft, false);
  add_flow_sensitivity(draft, true);
}

static void for_clang(const Draft *draft) {
  const Wishes *wishes = draft->wishes;
  const char *plugin = draft->recipe->plugin;
  if (wishes->line_tables)
    COMPILE("-gline-tables-only");
  if (draft->profile &&
      !draft->kind.probes) /* so that the new binary can be recorded in its turn */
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

/* A profile that no compile could read is refused here, once. */
static bool add_to_stamp(Draft *draft, uint64_t *stamp, const char *path, Error *error) {
  bool is_profile = draft->profile && path == draft->profile;
  if (strchr(path, '\n'))
    return fail(error, "%s: flags cannot hold a path with a line break", path);
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  *stamp = key_extend(*stamp, is_profile ? profile_digest(file.bytes) : file_digest(file.bytes));
  Profile profile = {0};
  bool valid = !is_profile || profile_parse(&profile, path, &file, &(Selection){0}, error);
  if (is_profile) {
    draft->kind = profile.kind;
    draft->fits_back_end = profile.kind.flow_sensitive && profile.kind.layout == LAYOUT_NESTED &&
                           extbinary_recognize(file.bytes);
  }
  if (draft->wishes->clusters && path == draft->wishes->clusters &&
      !str_starts_with(file.bytes, "v1") && !str_starts_with(file.bytes, "!") &&
      !str_starts_with(file.bytes, "#"))
    valid =
        fail(error, "%s:1: this is not a cluster file; 'afdo layout --clusters' writes one", path);
  profile_free(&profile);
  file_close(&file);
  return valid;
}

bool recipe_make(Arena *arena, const Wishes *wishes, Recipe *recipe, Error *error) {
  *recipe = (Recipe){0};
  Draft draft = {.arena = arena, .wishes = wishes, .recipe = recipe};
  if (!installation_part(arena, wishes->compiler.llvm, "afdo.so", &recipe->plugin, error) ||
      !add_to_stamp(&draft, &draft.stamp, recipe->plugin, error))
    return false;
  draft.profile = wishes->profile;
  if (draft.profile && !wishes->profile_as_typed)
    draft.profile = file_absolute(arena, draft.profile);
  if (draft.profile && !add_to_stamp(&draft, &draft.stamp, draft.profile, error))
    return false;
  for (uint32_t i = 0; i < wishes->options.count; i++) {
    Str path = str_from(wishes->options.items[i]);
    if (str_take_prefix(&path, "remapping-file=") &&
        !add_to_stamp(&draft, &draft.stamp, path.data, error))
      return false;
  }
  /* lld's cache of ThinLTO objects knows nothing of maps and clusters. */
  draft.layout_stamp = wishes->block_map ? key_extend(draft.stamp, 1) : draft.stamp;
  if (wishes->clusters && !add_to_stamp(&draft, &draft.layout_stamp, wishes->clusters, error))
    return false;
  if (wishes->order && !add_to_stamp(&draft, &draft.order_stamp, wishes->order, error))
    return false;
  if (wishes->compiler.kind == COMPILER_LDC)
    return for_ldc(&draft, error);
  if (wishes->compiler.kind == COMPILER_RUSTC)
    return for_rustc(&draft, error);
  for_clang(&draft);
  return true;
}
