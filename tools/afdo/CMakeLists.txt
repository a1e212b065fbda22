find_library(IBERTY_LIBRARY iberty REQUIRED)
afdo_layer(afdo_output FOLDERS output USES afdo_analysis afdo_formats ${IBERTY_LIBRARY})

# The work behind the commands. None of these knows another, or a command line.
afdo_layer(afdo_produce FOLDERS produce USES afdo_output afdo_layout afdo_record)
afdo_layer(afdo_inspect FOLDERS inspect USES afdo_output afdo_binary afdo_compare)
afdo_layer(afdo_accuracy FOLDERS accuracy USES afdo_output afdo_toolchain)
add_subdirectory(report)

# The whole loop, made of the others' work.
afdo_layer(afdo_optimize FOLDERS optimize USES afdo_compare afdo_produce afdo_report afdo_wrapper)

afdo_layer(afdo_commands FOLDERS commands
  USES afdo_accuracy afdo_inspect afdo_optimize afdo_produce afdo_report)

add_executable(afdo main.c)
if(NOT AFDO_SANITIZERS) # they have an allocator of their own
  target_sources(afdo PRIVATE allocator.c)
endif()
target_link_libraries(afdo PRIVATE afdo_commands ${CMAKE_DL_LIBS})
install(TARGETS afdo DESTINATION bin)

# Only the build runs this.
add_executable(afdo-manual manual/manual.c)
set_target_properties(afdo-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(afdo-manual PRIVATE afdo_commands)
