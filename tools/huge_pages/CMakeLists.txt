# A guest in the user's program, so never sanitized, and without debug information of its own.
add_library(afdo_huge_pages STATIC huge_pages.c)
target_compile_options(afdo_huge_pages PRIVATE -O2 -g0 -fno-sanitize=all -fno-stack-protector -fno-lto)
# A linker turns the protection of control flow off for a whole program if one object lacks it.
set(protection_of_x86_64 -fcf-protection)
set(protection_of_aarch64 -mbranch-protection=standard)
target_compile_options(afdo_huge_pages PRIVATE ${protection_of_${CMAKE_SYSTEM_PROCESSOR}})
set_target_properties(afdo_huge_pages PROPERTIES
  OUTPUT_NAME afdo-huge-pages ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/huge-pages)
install(TARGETS afdo_huge_pages DESTINATION ${AFDO_HOME}/huge-pages)
