# A guest in every process of a build, so never sanitized.
add_library(afdo_intercept MODULE intercept/exec.c intercept/file_times.c)
afdo_layer_headers(afdo_intercept PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/intercept)
target_compile_options(afdo_intercept PRIVATE -fno-sanitize=all)
target_link_options(afdo_intercept PRIVATE -fno-sanitize=all)
target_link_libraries(afdo_intercept PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(afdo_intercept PROPERTIES OUTPUT_NAME afdo-intercept PREFIX "")
install(TARGETS afdo_intercept DESTINATION ${AFDO_HOME})

afdo_layer(afdo_wrapper USES afdo_toolchain)
afdo_layer_headers(afdo_wrapper PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/intercept)

# The wrappers are the tool under other names.
foreach(name afdo-clang afdo-clang++ afdo-ldc2 afdo-wrap)
  file(CREATE_LINK afdo ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION bin)
endforeach()
