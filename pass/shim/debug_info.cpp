#include "pass/shim/shim.h"

#include <llvm/IR/DebugInfoMetadata.h>

using namespace llvm;

static ShimText text_of(StringRef text) {
  return {text.empty() ? "" : text.data(), text.size()};
}

unsigned shim_discriminator(LLVMMetadataRef location) {
  return unwrap<DILocation>(location)->getDiscriminator();
}

unsigned shim_base_discriminator(LLVMMetadataRef location) {
  return unwrap<DILocation>(location)->getBaseDiscriminator();
}

unsigned shim_duplication_factor(LLVMMetadataRef location) {
  const auto *node = unwrap<DILocation>(location);
  return DILocation::isPseudoProbeDiscriminator(node->getDiscriminator())
             ? 1
             : node->getDuplicationFactor();
}

bool shim_call_probes_hold_base(void) {
  return LLVM_VERSION_MAJOR >= 19;
}

LLVMMetadataRef shim_with_discriminator(LLVMMetadataRef location, unsigned discriminator) {
  return wrap(unwrap<DILocation>(location)->cloneWithDiscriminator(discriminator));
}

void shim_set_discriminator(LLVMMetadataRef location, unsigned discriminator) {
  auto *node = unwrap<DILocation>(location);
  node->MDNode::replaceOperandWith(0, node->cloneWithDiscriminator(discriminator)->getScope());
}

LLVMMetadataRef shim_location_subprogram(LLVMMetadataRef location) {
  return wrap(unwrap<DILocation>(location)->getScope()->getSubprogram());
}

ShimText shim_source_name(LLVMMetadataRef subprogram) {
  return text_of(unwrap<DISubprogram>(subprogram)->getName());
}

ShimText shim_linkage_name(LLVMMetadataRef subprogram) {
  return text_of(unwrap<DISubprogram>(subprogram)->getLinkageName());
}

void shim_set_linkage_name(LLVMMetadataRef subprogram, ShimText name) {
  auto *node = unwrap<DISubprogram>(subprogram);
  node->replaceLinkageName(MDString::get(node->getContext(), {name.data, name.length}));
}

bool shim_probes_name_coroutine_parts(void) {
  return LLVM_VERSION_MAJOR == 21;
}
