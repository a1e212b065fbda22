#include "tools/toolchain/compile_flags.h"

#include "profile/formats/flow_sensitive.h"
#include "profile/formats/formats.h"
#include "profile/formats/layout_file.h"
#include "support/file.h"
#include "support/path.h"
#include "tools/sampler/recordable.h"

#include <string.h>

typedef struct FlagBuilder {
  Arena *arena;
  const FlagRequest *request;
  CompileFlags *flags;
  const char *profile; /* may be NULL */
  /* Of the plugin and the files that it reads. Build tools and caches know flags, but not the files
   * behind them, so this goes in a flag that has no other effect. */
  uint64_t stamp;
  uint64_t layout_stamp;    /* the same, with what only code generation and the linker read */
  uint64_t order_stamp;     /* of that file alone, since no cached object depends on it */
  Words guests;             /* the linker's own arguments for our code that goes into the program */
  const char *section_list; /* the layout or the cluster file; may be NULL */
  ProfileKind kind;
  bool fits_back_end; /* LLVM's own loaders can read the profile */
} FlagBuilder;

#define SPLIT_FLAG "-enable-split-machine-functions"

#define COMPILE(...) words_add(builder->arena, &builder->flags->compile, __VA_ARGS__)
#define LINK(...) words_add(builder->arena, &builder->flags->link, __VA_ARGS__)

static const char *lto_name(Lto lto) {
  return lto == LTO_THIN ? "thin" : "full";
}

/* A plain -mllvm fails on assembly files, and -Wl splits a path at its commas. */
static void add_llvm_option(const FlagBuilder *builder, const char *prefix, const char *value) {
  COMPILE("-Xclang");
  COMPILE("-mllvm");
  COMPILE("-Xclang");
  COMPILE("%s%s", prefix, value);
}

static void add_linker_flag(const FlagBuilder *builder, const char *prefix, const char *value) {
  if (strchr(value, ','))
    LINK("-Xlinker");
  LINK("%s%s%s", strchr(value, ',') ? "" : "-Wl,", prefix, value);
}

/* One -Wl, which libtool and other wrappers neither reorder nor record as a dependency. */
static void link_guests(const FlagBuilder *builder) {
  const char *joined = "";
  for (uint32_t i = 0; i < builder->guests.count; i++)
    if (strchr(builder->guests.items[i], ','))
      add_linker_flag(builder, "", builder->guests.items[i]);
    else
      joined = arena_printf(builder->arena, "%s,%s", joined, builder->guests.items[i]);
  if (*joined)
    LINK("-Wl%s", joined);
}

static void compile_flow_sensitively(const FlagBuilder *builder) {
  add_llvm_option(builder, "", "-enable-fs-discriminator");
  add_llvm_option(builder, "", "-improved-fs-discriminator");
}

static void link_flow_sensitively(const FlagBuilder *builder) {
  LINK("-Wl,-mllvm=-enable-fs-discriminator");
  LINK("-Wl,-mllvm=-improved-fs-discriminator");
  if (builder->fits_back_end)
    add_linker_flag(builder, "-mllvm=-fs-profile-file=", builder->profile);
}

static void add_order(const FlagBuilder *builder) {
  add_linker_flag(builder, "--symbol-ordering-file=", builder->request->order);
  LINK("-Wl,--no-warn-symbol-ordering");
  LINK("-Wl,--undefined-glob=afdo.order.%" PRIu64, builder->order_stamp); /* matches nothing */
}

/* Without a section for each function, no linker could order them, and LLVM would emit their probes
 * in the order of its own pointers. */
static void lay_out_in_compile(const FlagBuilder *builder) {
  const FlagRequest *request = builder->request;
  COMPILE("-ffunction-sections");
  /* Unlike -fsplit-machine-functions, this cannot reach an LTO link that lacks the plugin. */
  if (request->splits && (builder->profile || request->layout))
    add_llvm_option(builder, "", SPLIT_FLAG);
  if (request->block_map)
    COMPILE("-fbasic-block-address-map");
  if (builder->section_list)
    COMPILE("-fbasic-block-sections=list=%s", builder->section_list);
  if (request->order) {
    LINK("-fuse-ld=lld");
    add_order(builder);
  }
}

/* None of the compile's flags depends on a layout file, so a new one needs only a link. */
static void lay_out_in_link(const FlagBuilder *builder) {
  const FlagRequest *request = builder->request;
  if (!request->order) /* an order holds only within one section of the output */
    LINK("-Wl,-z,keep-text-section-prefix");
  if (request->splits)
    LINK("-Wl,-mllvm=" SPLIT_FLAG);
  if (request->block_map)
    LINK("-Wl,--lto-basic-block-address-map");
  if (builder->section_list)
    add_linker_flag(builder, "--lto-basic-block-sections=", builder->section_list);
  if (request->order)
    add_order(builder);
  if (request->flow_sensitive)
    link_flow_sensitively(builder);
}

/* NULL if paths are to stay as they are. */
static const char *root_of(const FlagRequest *request) {
  return request->roots.count && request->roots.items[0][1] ? request->roots.items[0] : NULL;
}

/* A map is split at its first '=', and matches any path that starts with its text. So the slash
 * spares a folder's neighbours, and the working folder needs a flag of its own. */
static void make_paths_relative(const FlagBuilder *builder) {
  const Words *roots = &builder->request->roots;
  COMPILE("-fdebug-compilation-dir=.");
  for (uint32_t i = 0; i < roots->count; i++)
    if (!strchr(roots->items[i], '='))
      COMPILE("-fdebug-prefix-map=%s/=", roots->items[i]);
  if (builder->request->lto != LTO_NONE)
    add_llvm_option(builder, "-afdo-root=", roots->items[0]);
}

/* lld knows the plugin's flags only after -load. So both take one form, in which nothing reorders
 * them. */
static void link_with_root(const FlagBuilder *builder) {
  const char *plugin = builder->flags->plugin, *root = root_of(builder->request);
  /* From here the link finds the profile, whatever root a compile had. */
  if (builder->profile && *builder->profile == '/')
    root = path_parent(builder->arena, builder->profile);
  if (!strchr(plugin, ',') && !strchr(root, ',')) {
    LINK("-Wl,-mllvm=-load=%s,-mllvm=-afdo-root=%s", plugin, root);
    return;
  }
  LINK("-Xlinker");
  LINK("-mllvm=-load=%s", plugin);
  LINK("-Xlinker");
  LINK("-mllvm=-afdo-root=%s", root);
}

static void for_clang(const FlagBuilder *builder) {
  const FlagRequest *request = builder->request;
  const char *plugin = builder->flags->plugin;
  if (request->line_tables)
    COMPILE("-gline-tables-only");
  /* So that the new binary can be recorded in its turn. */
  if (builder->profile && !builder->kind.probes)
    COMPILE("-fdebug-info-for-profiling");
  COMPILE("-fpass-plugin=%s", plugin);
  COMPILE("-fplugin=%s",
          plugin); /* before 22, clang would read the plugin's flags before loading it */
  COMPILE("-frandom-seed=%" PRIu64,
          request->lto == LTO_NONE ? builder->layout_stamp : builder->stamp);
  for (uint32_t i = 0; i < request->options.count; i++)
    add_llvm_option(builder, "-afdo-", request->options.items[i]);
  if (builder->profile) {
    add_llvm_option(builder, "-afdo-profile=", builder->profile);
    /* For flags that outlive the profile's contents. -MD lists the file, and ccache hashes the one
     * that it takes LLVM's own loader to read. */
    if (!request->for_wrapper) {
      COMPILE("-Xclang");
      COMPILE("-fdepfile-entry=%s", builder->profile);
    }
    COMPILE("-fprofile-sample-use=%s", builder->profile);
    COMPILE("-fno-profile-sample-use");
    /* An old profile must not break a build that has -Werror. That is for warnings=error. */
    COMPILE("-Wno-error=backend-plugin");
  }
  if (request->flow_sensitive)
    compile_flow_sensitively(builder);
  if (root_of(request))
    make_paths_relative(builder);
  link_guests(builder);
  if (request->lto == LTO_NONE || request->fat)
    lay_out_in_compile(builder);
  if (request->lto == LTO_NONE)
    return;
  COMPILE("-flto=%s", lto_name(request->lto));
  LINK("-flto=%s", lto_name(request->lto));
  if (request->fat) {
    COMPILE("-ffat-lto-objects");
    LINK("-ffat-lto-objects");
  }
  LINK("-fuse-ld=lld");
  add_linker_flag(builder, "--load-pass-plugin=", plugin);
  if (root_of(request))
    link_with_root(builder);
  LINK("-Wl,-mllvm=-rng-seed=%" PRIu64, builder->layout_stamp);
  lay_out_in_link(builder);
}

static bool for_ldc(const FlagBuilder *builder, Error *error) {
  const FlagRequest *request = builder->request;
  if (request->line_tables)
    COMPILE("-gline-tables-only");
  if (root_of(request) && !strchr(root_of(request), '='))
    COMPILE("--fdebug-prefix-map=%s=.", root_of(request));
  COMPILE("--plugin=%s", builder->flags->plugin);
  COMPILE("--rng-seed=%" PRIu64, builder->stamp);
  if (builder->profile)
    COMPILE("--sample-profile-file=%s", builder->profile);
  if (builder->profile && request->splits)
    COMPILE("-" SPLIT_FLAG);
  for (uint32_t i = 0; i < builder->guests.count; i++)
    LINK("-L=%s", builder->guests.items[i]);
  if (request->lto == LTO_NONE)
    return true;
  const Llvm *llvm = request->compiler.llvm;
  const char *clang = compiler_find_clang(builder->arena, llvm);
  if (!clang)
    return fail(error, "LDC links with LTO through clang-%u and its lld; install them",
                llvm->major);
  COMPILE("-flto=%s", lto_name(request->lto));
  LINK("-flto=%s", lto_name(request->lto));
  LINK("--gcc=%s", clang);
  LINK("--linker=lld");
  LINK("-L--load-pass-plugin=%s", builder->flags->plugin);
  LINK("-L-mllvm=-rng-seed=%" PRIu64, builder->stamp);
  LINK("-L-zkeep-text-section-prefix");
  if (request->splits)
    LINK("-L-mllvm=" SPLIT_FLAG);
  return true;
}

static bool for_rustc(const FlagBuilder *builder, Error *error) {
  bool for_wrapper = builder->request->for_wrapper;
  const char *root = root_of(builder->request), *profile = for_wrapper ? NULL : builder->profile;
  const char *paths[] = {builder->flags->plugin, profile};
  for (size_t i = 0; i < COUNT_OF(paths); i++)
    if (paths[i] && strpbrk(paths[i], " \t"))
      return fail(error, "%s: rustc splits its flags at spaces; use a path that has none",
                  paths[i]);
  if (builder->request->line_tables)
    COMPILE("-Cdebuginfo=line-tables-only");
  if (root && (for_wrapper || !strpbrk(root, " \t")))
    COMPILE("--remap-path-prefix=%s=.", root);
  COMPILE("-Zllvm-plugins=%s", builder->flags->plugin);
  COMPILE("-Cllvm-args=-rng-seed=%" PRIu64, builder->stamp);
  if (profile)
    COMPILE("-Cllvm-args=-sample-profile-file=%s", profile);
  if (builder->profile && builder->request->splits)
    COMPILE("-Cllvm-args=" SPLIT_FLAG);
  if (builder->request->lto != LTO_NONE)
    COMPILE("-Clto=%s", builder->request->lto == LTO_THIN ? "thin" : "fat");
  /* -Clink-arg would come after the C library, and after a -Bdynamic even in a static link. */
  link_guests(builder);
  Words *link = &builder->flags->link;
  for (uint32_t i = 0; i < link->count; i++)
    link->items[i] = arena_printf(builder->arena, "-Zpre-link-arg=%s", link->items[i]);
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
static bool take_profile(FlagBuilder *builder, Error *error) {
  const FlagRequest *request = builder->request;
  builder->profile = request->profile_as_typed ? request->profile
                                               : file_absolute(builder->arena, request->profile);
  InputFile file;
  if (!open_for_flag(&file, builder->profile, error))
    return false;
  builder->stamp = key_extend(builder->stamp, profile_digest(file.bytes));
  Profile profile = {0};
  bool valid = profile_parse(&profile, builder->profile, &file, &(Selection){0}, error);
  builder->kind = profile.kind;
  builder->fits_back_end = profile.kind.flow_sensitive && !flow_sensitive_obstacle(&profile, &file);
  profile_free(&profile);
  file_close(&file);
  return valid;
}

static bool check_clusters(const char *path, Str text, Error *error) {
  return str_starts_with(text, "v1") || str_starts_with(text, "!") || str_starts_with(text, "#") ||
         fail(error, "%s:1: this is not a cluster file; 'afdo layout --clusters' writes one", path);
}

static bool take_section_list(FlagBuilder *builder, Error *error) {
  const char *path = builder->section_list;
  InputFile file;
  if (!open_for_flag(&file, path, error))
    return false;
  builder->layout_stamp = key_extend(builder->layout_stamp, file_digest(file.bytes));
  bool valid = builder->request->layout ? layout_file_check(path, file.bytes, error)
                                        : check_clusters(path, file.bytes, error);
  file_close(&file);
  return valid;
}

/* The unwinder needs the table of frames, which gcc leaves out of a static program. A recording
 * without symbols finds its binary by the build id. */
static bool take_sampler(FlagBuilder *builder, Error *error) {
  Arena *arena = builder->arena;
  const char *folder;
  if (!installation_part(arena, NULL, "recordable", &folder, error))
    return fail_within(error, "the sampler is built only for x86-64 and AArch64");
  words_add(arena, &builder->guests, "-L%s", folder);
  words_add(arena, &builder->guests, "--undefined=" RECORDABLE_SYMBOL);
  words_add(arena, &builder->guests, "-lafdo-recordable");
  words_add(arena, &builder->guests, "--eh-frame-hdr");
  words_add(arena, &builder->guests, "--build-id");
#define WRAP(name) words_add(arena, &builder->guests, "--wrap=" #name);
  FOR_EACH_REPLACED(WRAP)
  return true;
}

/* The code must start at a multiple of a huge page, in the file and in memory. */
static bool take_huge_pages(FlagBuilder *builder, Error *error) {
  Arena *arena = builder->arena;
  const char *folder;
  if (!installation_part(arena, NULL, "huge-pages", &folder, error))
    return false;
  words_add(arena, &builder->guests, "-L%s", folder);
  words_add(arena, &builder->guests, "--undefined=afdo_huge_pages");
  words_add(arena, &builder->guests, "-lafdo-huge-pages");
  words_add(arena, &builder->guests, "-zmax-page-size=0x200000");
  words_add(arena, &builder->guests, "-zseparate-code");
  return true;
}

static bool take_guests(FlagBuilder *builder, Error *error) {
  return (!builder->request->recordable || take_sampler(builder, error)) &&
         (!builder->request->huge_pages || take_huge_pages(builder, error));
}

bool compile_flags_make(Arena *arena, const FlagRequest *request, CompileFlags *flags,
                        Error *error) {
  *flags = (CompileFlags){0};
  /* Before, a function could have either a map of its blocks or pieces in several sections. */
  if (request->block_map && request->compiler.llvm->major < 19)
    return fail(error, "a block map needs LLVM 19 or later, and %s has LLVM %u",
                request->compiler.program, request->compiler.llvm->major);
  FlagBuilder builder = {.arena = arena, .request = request, .flags = flags};
  if (!installation_part(arena, request->compiler.llvm, "afdo.so", &flags->plugin, error) ||
      !stamp_file(&builder.stamp, flags->plugin, error) || !take_guests(&builder, error) ||
      (request->profile && !take_profile(&builder, error)))
    return false;
  for (uint32_t i = 0; i < request->options.count; i++) {
    Str path = str_from(request->options.items[i]);
    if (str_take_prefix(&path, "remapping-file=") && !stamp_file(&builder.stamp, path.data, error))
      return false;
  }
  /* lld's cache of ThinLTO objects knows nothing of maps and clusters. */
  builder.layout_stamp = request->block_map ? key_extend(builder.stamp, 1) : builder.stamp;
  builder.section_list = request->layout ? request->layout : request->clusters;
  if (builder.section_list && !take_section_list(&builder, error))
    return false;
  if (request->order && !stamp_file(&builder.order_stamp, request->order, error))
    return false;
  if (request->compiler.kind == COMPILER_LDC)
    return for_ldc(&builder, error);
  if (request->compiler.kind == COMPILER_RUSTC)
    return for_rustc(&builder, error);
  for_clang(&builder);
  return true;
}

bool compile_flags_for_guests(Arena *arena, const FlagRequest *request, Words *link, Error *error) {
  CompileFlags flags = {0};
  FlagBuilder builder = {.arena = arena, .request = request, .flags = &flags};
  if (!take_guests(&builder, error))
    return false;
  link_guests(&builder);
  *link = flags.link;
  return true;
}
