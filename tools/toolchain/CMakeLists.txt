afdo_layer(afdo_toolchain USES afdo_formats afdo_channel)

foreach(major tools IN ZIP_LISTS AFDO_LLVM_MAJORS AFDO_LLVM_BINDIRS)
  string(APPEND llvms "{${major},\"${tools}\"},")
endforeach()
set_source_files_properties(installation.c PROPERTIES
  COMPILE_DEFINITIONS "AFDO_HOME=\"${AFDO_HOME}\";AFDO_LLVMS=${llvms}")
set_source_files_properties(compiler.c PROPERTIES
  COMPILE_DEFINITIONS "AFDO_OLDEST_LLVM=${AFDO_OLDEST_LLVM};AFDO_NEWEST_LLVM=${AFDO_NEWEST_LLVM}")
