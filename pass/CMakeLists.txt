include(shim/linkage.cmake)

# afdo_plugin_layer(NAME [FOLDERS FOLDER...] USES LAYER...), for the LLVM at hand.
function(afdo_plugin_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES")
  list(TRANSFORM layer_USES APPEND _${major} REGEX "^[a-z]+$")
  list(TRANSFORM layer_USES PREPEND afdo_ REGEX "_${major}$")
  afdo_layer(afdo_${name}_${major} FOLDERS ${name} ${layer_FOLDERS} USES ${layer_USES})
  set(targets ${targets} afdo_${name}_${major} PARENT_SCOPE)
endfunction()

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
  if(major LESS AFDO_OLDEST_LLVM OR major GREATER AFDO_NEWEST_LLVM)
    message(FATAL_ERROR "afdo supports LLVM ${AFDO_OLDEST_LLVM} to ${AFDO_NEWEST_LLVM}, but "
                        "${llvm_config} is LLVM ${version}. Run tools/dev setup, or pass -DLLVM_DIR.")
  elseif(major IN_LIST AFDO_LLVM_MAJORS)
    message(FATAL_ERROR "There is one plugin for each LLVM, but ${llvm_config} is a second LLVM ${major}")
  endif()
  set(folder ${PROJECT_BINARY_DIR}/llvm-${major})

  set(targets)
  afdo_plugin_layer(shim FOLDERS shim/host_patches)
  afdo_layer_headers(afdo_shim_${major} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}) # plugin.h
  afdo_plugin_layer(ir USES shim afdo_inliner)
  afdo_plugin_layer(session USES ir afdo_formats)
  afdo_plugin_layer(instrument USES session afdo_stale)
  afdo_plugin_layer(lto USES ir afdo_stale)
  afdo_plugin_layer(layout USES session)
  afdo_plugin_layer(match USES session afdo_stale)
  afdo_plugin_layer(report USES match afdo_infer)
  afdo_plugin_layer(transform USES lto report)

  # LLVM's symbols come from the host at load time: linking libLLVM could bring in a second copy.
  add_library(afdo_plugin_${major} MODULE load.c pipeline.c)
  set_target_properties(afdo_plugin_${major} PROPERTIES
    OUTPUT_NAME afdo PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${folder}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(afdo_plugin_${major} PRIVATE LINKER:-u,llvmGetPassPluginInfo
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  target_link_libraries(afdo_plugin_${major} PRIVATE ${targets} ${CMAKE_DL_LIBS})
  afdo_load_in_any_host(afdo_plugin_${major} afdo_shim_${major})
  afdo_bring_c_api(afdo_plugin_${major} ${libdir} ${bindir})

  add_executable(afdo_backend_${major} backend/thin_backend.cpp)
  set_target_properties(afdo_backend_${major} PROPERTIES
    OUTPUT_NAME afdo-backend RUNTIME_OUTPUT_DIRECTORY ${folder} ENABLE_EXPORTS ON
    CXX_VISIBILITY_PRESET default INSTALL_RPATH ${libdir})
  target_link_libraries(afdo_backend_${major} PRIVATE ${libraries})
  # That library may bring a newer libstdc++ than the compiler's, as conda-forge's does.
  target_link_options(afdo_backend_${major} PRIVATE LINKER:--allow-shlib-undefined)

  install(TARGETS afdo_plugin_${major} afdo_backend_${major} DESTINATION ${AFDO_HOME}/llvm-${major})
  foreach(target ${targets} afdo_plugin_${major} afdo_backend_${major})
    target_include_directories(${target} SYSTEM PRIVATE ${includedir})
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
    if(NOT major EQUAL LLVM_VERSION_MAJOR) # or the linter would read each file twice
      set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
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
