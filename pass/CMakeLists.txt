# LLVM's symbols come from the host at load time: linking libLLVM could bring in a second copy.
add_library(afdo_plugin MODULE
  annotate.c decision_record.c descriptors.c factors.c frames.c host.c insert.c ir.c ir_probe.c
  load.c metadata.c options.c pipeline.c remarks.c survey.c
  shim/debug_info.cpp shim/diagnostics.cpp shim/registration.cpp shim/transforms.cpp)
set_target_properties(afdo_plugin PROPERTIES
  OUTPUT_NAME afdo PREFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(afdo_plugin SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(afdo_plugin PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
target_link_options(afdo_plugin PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_libraries(afdo_plugin PRIVATE afdo_inliner)
