add_executable(afdo
  backend.c bitcode.c child.c clang_jobs.c command.c compiler.c convert.c flags.c generate.c
  demangle.c listing.c names.c overlap.c show.c signature.c view_folded.c view_json.c view_text.c
  hardware.c inputs.c installation.c main.c merge.c merge_plan.c process.c
  recipe.c record.c software.c)
target_link_libraries(afdo PRIVATE afdo_profgen)

foreach(major tools IN ZIP_LISTS AFDO_LLVM_MAJORS AFDO_LLVM_BINDIRS)
  string(APPEND llvms "{${major},\"${tools}\"},")
endforeach()
set_source_files_properties(installation.c PROPERTIES
  COMPILE_DEFINITIONS "AFDO_HOME=\"${AFDO_HOME}\";AFDO_LLVMS=${llvms}")
install(TARGETS afdo DESTINATION bin)
