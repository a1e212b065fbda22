include_directories(${PROJECT_SOURCE_DIR})
# The C is the same for every LLVM, but each version's headers vouch for the functions that it has.
function(afdo_add_llvm llvm_config)
  foreach(query version includedir bindir libdir)
    execute_process(COMMAND ${llvm_config} --${query} OUTPUT_VARIABLE ${query}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  execute_process(COMMAND ${llvm_config} --libfiles OUTPUT_VARIABLE libraries)
  execute_process(COMMAND ${llvm_config} --system-libs OUTPUT_VARIABLE system_libraries)
  separate_arguments(libraries UNIX_COMMAND "${libraries} ${system_libraries}")
  string(REGEX MATCH "^[0-9]+" major ${version})
  set(folder ${PROJECT_BINARY_DIR}/llvm-${major})

  # LLVM's symbols come from the host at load time: linking libLLVM could bring in a second copy.
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c shim/*.cpp)
  add_library(afdo_plugin_${major} MODULE ${sources})
  set_target_properties(afdo_plugin_${major} PROPERTIES
    OUTPUT_NAME afdo PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${folder}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  # Lazy binding lets the plugin get as far as checking the host's version.
  target_link_options(afdo_plugin_${major} PRIVATE
    LINKER:-z,lazy "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  target_link_libraries(afdo_plugin_${major} PRIVATE afdo_infer afdo_inliner afdo_stale ${CMAKE_DL_LIBS})

  add_executable(afdo_backend_${major} backend/thin_backend.cpp)
  set_target_properties(afdo_backend_${major} PROPERTIES
    OUTPUT_NAME afdo-backend RUNTIME_OUTPUT_DIRECTORY ${folder} ENABLE_EXPORTS ON
    CXX_VISIBILITY_PRESET default INSTALL_RPATH ${libdir})
  target_link_libraries(afdo_backend_${major} PRIVATE ${libraries})

  foreach(target afdo_plugin_${major} afdo_backend_${major})
    target_include_directories(${target} SYSTEM PRIVATE ${includedir})
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
    if(NOT major EQUAL LLVM_VERSION_MAJOR) # or the linter would read each file twice
      set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
    install(TARGETS ${target} DESTINATION ${AFDO_HOME}/llvm-${major})
  endforeach()

  if(major EQUAL LLVM_VERSION_MAJOR)
    # The link is the file's second name, so a host that is given both loads one plugin.
    add_custom_command(TARGET afdo_plugin_${major} POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E create_hardlink ${folder}/afdo.so ${PROJECT_BINARY_DIR}/afdo.so
      BYPRODUCTS ${PROJECT_BINARY_DIR}/afdo.so VERBATIM)
  endif()
  set(AFDO_LLVM_MAJORS ${AFDO_LLVM_MAJORS} ${major} PARENT_SCOPE)
  set(AFDO_LLVM_BINDIRS ${AFDO_LLVM_BINDIRS} ${bindir} PARENT_SCOPE)
endfunction()

foreach(llvm_config ${LLVM_TOOLS_BINARY_DIR}/llvm-config ${AFDO_OTHER_LLVMS})
  afdo_add_llvm(${llvm_config})
endforeach()
set(AFDO_LLVM_MAJORS ${AFDO_LLVM_MAJORS} PARENT_SCOPE)
set(AFDO_LLVM_BINDIRS ${AFDO_LLVM_BINDIRS} PARENT_SCOPE)
