# What is installed besides the programs, and the .deb that holds it all.
include(CMakePackageConfigHelpers)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/afdo-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# The package also works from the build folder, with -Dafdo_DIR.
set(TOOL_FROM_PACKAGE afdo)
configure_file(afdo-config.cmake.in ${PROJECT_BINARY_DIR}/afdo-config.cmake @ONLY)
set(TOOL_FROM_PACKAGE ../../../bin/afdo)
configure_file(afdo-config.cmake.in afdo-config.cmake @ONLY)
configure_file(afdo.1.in afdo.1.in @ONLY)

set(made ${CMAKE_CURRENT_BINARY_DIR})

# These take what they say of commands and options from the tool's own tables.
set(templates ${made}/afdo.1.in completion.bash commands.md.in)
set(pages ${made}/afdo.1 ${made}/afdo.bash ${made}/commands.md)
foreach(template page IN ZIP_LISTS templates pages)
  cmake_path(ABSOLUTE_PATH template)
  add_custom_command(OUTPUT ${page} COMMAND afdo-manual ${template} ${page}
    DEPENDS afdo-manual ${template} VERBATIM)
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
add_custom_target(update-docs
  COMMAND ${CMAKE_COMMAND} -E copy ${made}/commands.md ${PROJECT_SOURCE_DIR}/docs/reference/commands.md
  VERBATIM)
add_dependencies(update-docs manual)

install(FILES ${made}/afdo-config.cmake ${PROJECT_BINARY_DIR}/afdo-config-version.cmake
        DESTINATION lib/cmake/afdo)
install(FILES afdo-optional.cmake DESTINATION share/afdo)
install(FILES ${made}/afdo.1 DESTINATION share/man/man1)
install(FILES ${made}/afdo.bash RENAME afdo DESTINATION share/bash-completion/completions)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/afdo)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/afdo)

list(TRANSFORM AFDO_LLVM_MAJORS PREPEND clang- OUTPUT_VARIABLE compilers)
list(TRANSFORM AFDO_LLVM_MAJORS PREPEND lld- OUTPUT_VARIABLE linkers)
list(JOIN compilers " | " compilers)
list(JOIN linkers " | " linkers)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The afdo project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "make programs faster from profiles of their real use")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "An LLVM plugin that applies context-sensitive sample profiles, and a tool
that records them without special hardware.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# Listed by hand, because dpkg-shlibdeps would demand every LLVM. Each comes with its clang.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libc6 (>= 2.36), libstdc++6 (>= 12), libelf1, libdw1, libzstd1, libjansson4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${compilers}, ${linkers}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS linux-perf)
include(CPack)
