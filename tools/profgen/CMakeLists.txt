find_library(ELF_LIBRARY elf REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

# Samples flow from readers/, through the addresses of binary/, to the counts of attribute/.
# The readers drive that flow, so they are the top layer.
afdo_layer(afdo_binary FOLDERS binary
  USES afdo_probes afdo_stale afdo_aarch64 afdo_x86 ${ELF_LIBRARY} ${DW_LIBRARY} ${ZSTD_LIBRARY})
afdo_layer(afdo_attribute FOLDERS attribute USES afdo_binary afdo_channel afdo_edit)
afdo_layer(afdo_raw FOLDERS raw USES afdo_attribute m)
afdo_layer(afdo_profgen USES afdo_attribute afdo_edit afdo_raw)
afdo_layer(afdo_readers FOLDERS readers USES afdo_profgen)
