#include "tools/afdo/recipe.h"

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
  bool has_lines; /* the profile is line-based */
} Draft;

#define COMPILE(...) words_add(draft->arena, &draft->recipe->compile, __VA_ARGS__)
#define LINK(...) words_add(draft->arena, &draft->recipe->link, __VA_ARGS__)

static const char *lto_name(Lto lto) {
  return lto == LTO_THIN ? "thin" : "full";
}

/* A plain -mllvm fails on assembly files, and -Wl splits a path at its commas. */
static void add_plugin_option(const Draft *draft, const char *prefix, const char *value) {
  COMPILE("-Xclang");
  COMPILE("-mllvm");
  COMPILE("-Xclang");
  COMPILE("-afdo-%s%s", prefix, value);
}

static void add_linker_flag(const Draft *draft, const char *prefix, const char *value) {
  if (strchr(value, ','))
    LINK("-Xlinker");
  LINK("%s%s%s", strchr(value, ',') ? "" : "-Wl,", prefix, value);
}

static void for_clang(const Draft *draft) {
  const Wishes *wishes = draft->wishes;
  const char *plugin = draft->recipe->plugin;
  if (wishes->line_tables)
    COMPILE("-gline-tables-only");
  if (draft->has_lines) /* so that the new binary can be recorded in its turn */
    COMPILE("-fdebug-info-for-profiling");
  COMPILE("-fpass-plugin=%s", plugin);
  COMPILE("-fplugin=%s", plugin); /* clang 19 would read the plugin's flags before loading it */
  COMPILE("-frandom-seed=%" PRIu64, draft->stamp);
  for (uint32_t i = 0; i < wishes->options.count; i++)
    add_plugin_option(draft, "", wishes->options.items[i]);
  if (draft->profile) {
    add_plugin_option(draft, "profile=", draft->profile);
    /* For flags that outlive the profile's contents. -MD lists the file, and ccache hashes the one
     * that it takes LLVM's own loader to read. */
    COMPILE("-Xclang");
    COMPILE("-fdepfile-entry=%s", draft->profile);
    COMPILE("-fprofile-sample-use=%s", draft->profile);
    COMPILE("-fno-profile-sample-use");
    /* An old profile must not break a build that has -Werror. That is for warnings=error. */
    COMPILE("-Wno-error=backend-plugin");
  }
  if (wishes->lto == LTO_NONE)
    return;
  COMPILE("-flto=%s", lto_name(wishes->lto));
  LINK("-flto=%s", lto_name(wishes->lto));
  LINK("-fuse-ld=lld");
  add_linker_flag(draft, "--load-pass-plugin=", plugin);
  LINK("-Wl,-mllvm=-rng-seed=%" PRIu64, draft->stamp);
}

static bool for_ldc(const Draft *draft, Error *error) {
  const Wishes *wishes = draft->wishes;
  if (wishes->line_tables)
    COMPILE("-gline-tables-only");
  COMPILE("--plugin=%s", draft->recipe->plugin);
  COMPILE("--rng-seed=%" PRIu64, draft->stamp);
  if (draft->profile)
    COMPILE("--sample-profile-file=%s", draft->profile);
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
  if (draft->wishes->lto != LTO_NONE)
    COMPILE("-Clto=%s", draft->wishes->lto == LTO_THIN ? "thin" : "fat");
  return true;
}

/* A profile that no compile could read is refused here, once. */
static bool add_to_stamp(Draft *draft, const char *path, bool is_profile, Error *error) {
  if (strchr(path, '\n'))
    return fail(error, "%s: flags cannot hold a path with a line break", path);
  InputFile file;
  if (!file_open(&file, path, error))
    return false;
  draft->stamp =
      key_extend(draft->stamp, is_profile ? profile_digest(file.bytes) : file_digest(file.bytes));
  Profile profile = {0};
  bool valid = !is_profile || profile_parse(&profile, path, &file, &(Selection){0}, error);
  draft->has_lines |= is_profile && !profile.kind.probes;
  profile_free(&profile);
  file_close(&file);
  return valid;
}

bool recipe_make(Arena *arena, const Wishes *wishes, Recipe *recipe, Error *error) {
  *recipe = (Recipe){0};
  Draft draft = {.arena = arena, .wishes = wishes, .recipe = recipe};
  if (!installation_part(arena, wishes->compiler.llvm, "afdo.so", &recipe->plugin, error) ||
      !add_to_stamp(&draft, recipe->plugin, false, error))
    return false;
  draft.profile = wishes->profile;
  if (draft.profile && !wishes->profile_as_typed)
    draft.profile = file_absolute(arena, draft.profile);
  if (draft.profile && !add_to_stamp(&draft, draft.profile, true, error))
    return false;
  for (uint32_t i = 0; i < wishes->options.count; i++) {
    Str path = str_from(wishes->options.items[i]);
    if (str_take_prefix(&path, "remapping-file=") && !add_to_stamp(&draft, path.data, false, error))
      return false;
  }
  if (wishes->compiler.kind == COMPILER_LDC)
    return for_ldc(&draft, error);
  if (wishes->compiler.kind == COMPILER_RUSTC)
    return for_rustc(&draft, error);
  for_clang(&draft);
  return true;
}
