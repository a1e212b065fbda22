/* Rust's two manglings. Both hold hashes that change with the version of a crate, of any of its
 * dependencies, or of the compiler:
 *
 *   v0       _RINvCs32gj3y4fnmh_3app3summEB2_    app::sum::<u32>, with a hash for each crate
 *   legacy   _ZN3app3sum17h0123456789abcdefE     app::sum, with one hash for crates and types */
#ifndef AFDO_SUPPORT_RUST_NAME_H
#define AFDO_SUPPORT_RUST_NAME_H

#include "support/str.h"

/* By its ends alone, so it may say yes of a few others. */
bool rust_name_is_mangled(Str name);

/* A hash of all in the name that outlasts a version, or 0 if the name is not Rust's. In v0 that
 * tells every function from the others. Under legacy names, the instances of a generic function
 * share one key, and so do the closures of a function. */
uint64_t rust_name_key(Str name);

/* The 16 digits of a legacy name's hash. Empty for any other name. */
Str rust_name_legacy_hash(Str name);

/* The same legacy name with another hash. */
Str rust_name_with_legacy_hash(Arena *arena, Str name, Str hash);

#endif
