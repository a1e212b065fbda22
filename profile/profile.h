/* A sample profile: one tree for flat, nested and context profiles.
 *
 * A node holds the samples of one function in one calling context. Its children are what it called,
 * keyed by call site and callee. A root is a function with no known caller: its base profile.
 * A location without a record is unknown, which is not the same as a count of zero.
 *
 * A zeroed Profile is empty. It owns everything that it points to, until profile_free(). */
#ifndef AFDO_PROFILE_PROFILE_H
#define AFDO_PROFILE_PROFILE_H

#include "profile/quality.h"
#include "profile/summary.h"
#include "support/map.h"
#include "support/name.h"
#include "support/vec.h"

/* Readers refuse deeper contexts, so code may recurse over the tree. */
enum { MAX_CONTEXT_DEPTH = 2048 };

/* A function's identity. A profile has one Symbol for each GUID. */
typedef struct Symbol {
  Guid guid;
  Str name;        /* empty where the file has only MD5 names */
  uint32_t number; /* its index in Profile.symbols */
} Symbol;

typedef VEC(const Symbol *) Symbols;

typedef struct Location {
  uint32_t id; /* a probe id, or a line offset from the function's start */
  uint32_t discriminator;
} Location;

typedef struct CallTarget {
  const Symbol *callee;
  uint64_t count;
} CallTarget;

typedef VEC(CallTarget) CallTargets;

typedef struct Record {
  Location at;
  uint64_t count;
  CallTargets targets; /* by GUID */
} Record;

typedef uint32_t ValueKind;

/* How often one value was seen at a value site. profile/values.h has the kinds and the functions.
 */
typedef struct ValueCount {
  ValueKind kind;
  Location at;
  union {
    uint64_t value;
    const Symbol *vtable; /* for VALUE_VTABLE */
  };
  uint64_t count;
} ValueCount;

typedef VEC(ValueCount) ValueCounts;

/* LLVM's context attributes, as files store them. */
enum {
  ATTRIBUTE_WAS_INLINED = 1,
  ATTRIBUTE_SHOULD_INLINE = 2,  /* a pre-inliner decided so */
  ATTRIBUTE_COPIED_TO_BASE = 4, /* the callee's base profile has these samples too */
};

typedef struct Node Node;
typedef VEC(Node *) Nodes;

struct Node {
  const Symbol *function;
  Node *parent;        /* NULL for a root */
  Location site;       /* in the parent */
  uint64_t checksum;   /* of the profiled CFG; 0 if not stated */
  uint64_t total;      /* as stated: in the nested layout it covers the children */
  uint64_t head;       /* sampled calls of this context */
  VEC(Record) body;    /* by location */
  Nodes children;      /* by site, then by the callee's GUID */
  ValueCounts *values; /* by kind, location and value; NULL if there are none */
  uint32_t attributes;
  bool sampled;   /* false for a frame that only leads to deeper contexts */
  bool inlined;   /* into its parent, in the profiled binary */
  bool recovered; /* some of its samples are of another version, matched to this one */
  uint8_t state;  /* belongs to profile/contexts.h */
};

typedef enum Layout {
  LAYOUT_NESTED,  /* a function's entry holds its inlinees; with none, the profile is flat */
  LAYOUT_CONTEXT, /* each context is an entry of its own */
} Layout;

typedef struct ProfileKind {
  Layout layout;
  bool probes;          /* locations are probe ids, not lines */
  bool preinlined;      /* ATTRIBUTE_SHOULD_INLINE is a verdict, set or not */
  bool partial;         /* code without samples may still be hot */
  bool flow_sensitive;  /* the discriminators are */
  bool lists_symbols;   /* the file has a symbol list, loaded or not */
  bool from_gcc;        /* its discriminators are not LLVM's */
  bool unique_names;    /* some name has a .__uniq. suffix, also if only its MD5 is left */
  uint8_t gcov_version; /* the one that its GCC reads, by a gcov file or a binary; or 0 */
} ProfileKind;

typedef struct Profile {
  Arena arena, symbol_arena; /* symbols lie close together, as every pass looks at them */
  ProfileKind kind;
  Summary summary; /* of the whole file, however little of it was loaded */
  Quality quality; /* likewise */
  Nodes roots;     /* in order of creation */
  VEC(Symbol *) symbols;
  VEC(Str) binary_symbols; /* the symbol list: every function of the profiled binary */
  Map root_by_guid, symbol_by_guid, symbol_by_name_hash;
} Profile;

void profile_free(Profile *profile);

/* The summary must be up to date. */
static inline QualityVerdict profile_judge(const Profile *profile) {
  return quality_judge(profile->quality, summary_hot_count(&profile->summary),
                       profile->summary.total_count, profile->kind.probes);
}

/* These return the profile's symbol, adding it if it is new. The name is copied. */
const Symbol *profile_symbol_named(Profile *profile, Str name);
const Symbol *profile_symbol(Profile *profile, Guid guid, Str name_or_empty);

/* These return what is there, or else a new node with no samples or a new record with count 0. */
Node *profile_root(Profile *profile, const Symbol *function);
Node *node_child(Profile *profile, Node *parent, Location site, const Symbol *callee);
Record *node_record(Arena *arena, Node *node, Location at);
CallTarget *record_target(Arena *arena, Record *record, const Symbol *callee);

/* A function's nodes mostly have the same records, so a record's place in one is a good guess. */
static inline Record *node_record_near(Arena *arena, Node *node, Location at, uint32_t guess) {
  Record *records = node->body.items;
  bool is_there = guess < node->body.count && records[guess].at.id == at.id &&
                  records[guess].at.discriminator == at.discriminator;
  return is_there ? &records[guess] : node_record(arena, node, at);
}

/* These return NULL for what is absent. */
Node *profile_find_root(const Profile *profile, Guid function);
Node *node_find_child(const Node *parent, Location site, Guid callee);
const Record *node_find_record(const Node *node, Location at);
const CallTarget *record_find_target(const Record *record, Guid callee);

/* Takes a subtree from its parent, and gives one to a parent that has no such child. */
void node_detach(Node *node);
void node_attach(Profile *profile, Node *parent, Node *child);

/* Appends the subtree's nodes to `nodes`, each before its children. */
void node_collect(Arena *arena, Node *node, Nodes *nodes);

/* Every node of the profile, each before its children. */
Nodes profile_nodes(Arena *arena, const Profile *profile);

/* Visits every node, each before its children, and goes on to those if `visit` returns true. On a
 * large profile this is several times quicker than recursion, as it can fetch ahead. */
void profile_visit(const Profile *profile, bool (*visit)(void *self, const Node *node), void *self);

/* For a loop that is at `index`: starts to fetch the nodes that it will soon come to. */
void nodes_prefetch(const Nodes *nodes, uint32_t index);

/* The sum of its records; 0 if it is, or is within, a copy of what a base profile has. */
uint64_t node_own_samples(const Node *node);

/* How often the context was entered. */
uint64_t node_entry_count(const Node *node);

/* The same, from the counts at its first location, for lines as for probes. At least 1 if it has
 * any samples. */
uint64_t node_first_count(const Node *node);

/* How often the context was entered. Without probes, that is an estimate for an inlinee. */
uint64_t profile_context_entries(const Profile *profile, const Node *node);

int location_compare(Location a, Location b);

/* By name; by GUID where names are missing. */
int symbol_compare(const Symbol *a, const Symbol *b);

/* The name, or else the GUID in decimal, for messages. */
const char *symbol_label(Arena *arena, const Symbol *symbol);

/* For vec_sort: the order of Node.children. */
int compare_children(const void *a, const void *b);

/* For vec_sort: the most frequent target first, then by symbol. */
int compare_targets_by_count(const void *a, const void *b);

#endif
