// Equivalence of Itanium manglings.
#include "pass/shim/shim.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/ProfileData/ItaniumManglingCanonicalizer.h>

using namespace llvm;

struct ShimManglings : ItaniumManglingCanonicalizer {};

ShimManglings *shim_manglings_new() {
  return new ShimManglings;
}

void shim_manglings_free(ShimManglings *manglings) {
  delete manglings;
}

const char *shim_manglings_equate(ShimManglings *manglings, ShimFragment kind, ShimText first,
                                  ShimText second) {
  using Kind = ShimManglings::FragmentKind;
  using Result = ShimManglings::EquivalenceError;
  Kind own = kind == SHIM_NAME ? Kind::Name : kind == SHIM_TYPE ? Kind::Type : Kind::Encoding;
  Result result =
      manglings->addEquivalence(own, {first.data, first.length}, {second.data, second.length});
  if (result == Result::ManglingAlreadyUsed)
    return "earlier lines have used both; move this one up";
  if (result == Result::InvalidFirstMangling)
    return "the first is not a mangling of that kind";
  return result == Result::Success ? nullptr : "the second is not a mangling of that kind";
}

uint64_t shim_manglings_key(ShimManglings *manglings, ShimText name, bool adds) {
  StringRef text(name.data, name.length);
  return adds ? manglings->canonicalize(text) : manglings->lookup(text);
}
