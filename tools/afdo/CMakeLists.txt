include_directories(${PROJECT_SOURCE_DIR})
add_executable(afdo
  backend.c bitcode.c check.c child.c clang_jobs.c command.c compiler.c convert.c demangle.c fit.c
  flags.c generate.c hardware.c inputs.c installation.c layout.c listing.c main.c merge.c
  merge_plan.c names.c overlap.c process.c recipe.c record.c show.c signature.c
  software.c view_folded.c view_json.c view_text.c
  accuracy/accuracy.c accuracy/annotator.c accuracy/block_counts.c accuracy/block_overlap.c
  accuracy/view.c)
if(NOT AFDO_SANITIZERS) # they have an allocator of their own
  target_sources(afdo PRIVATE allocator.c)
endif()
find_library(IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(afdo PRIVATE afdo_layout ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
add_subdirectory(report)

foreach(major tools IN ZIP_LISTS AFDO_LLVM_MAJORS AFDO_LLVM_BINDIRS)
  string(APPEND llvms "{${major},\"${tools}\"},")
endforeach()
set_source_files_properties(installation.c PROPERTIES
  COMPILE_DEFINITIONS "AFDO_HOME=\"${AFDO_HOME}\";AFDO_LLVMS=${llvms}")
install(TARGETS afdo DESTINATION bin)
