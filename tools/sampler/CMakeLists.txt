# What the sampler shares with the recorder, which is built for every processor.
add_library(afdo_channel INTERFACE)
afdo_layer_headers(afdo_channel INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

set(port arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_PROCESSOR OR NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${port})
  return()
endif()
enable_language(ASM)
include(${port}/port.cmake) # which sets `decoder` and `detour_words`

# A guest in the recorded program, so never sanitized. Its dispatcher runs between two of that
# program's instructions and leaves the vector registers alone.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-fno-sanitize=all;-fno-stack-protector;-fno-lto>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-plt>" # a program may bind lazily, which takes kilobytes of stack
  -U_FORTIFY_SOURCE) # it would define some of the functions that the sampler replaces

# The core and the port know each other only through the interface in arch/.
afdo_layer(afdo_sampler_arch OBJECT FOLDERS arch USES afdo_channel)
target_compile_definitions(afdo_sampler_arch PUBLIC DETOUR_PORT_WORDS=${detour_words})
afdo_layer(afdo_sampler_port OBJECT FOLDERS ${port} ${decoder} USES afdo_sampler_arch)
afdo_layer(afdo_sampler_core OBJECT FOLDERS core USES afdo_sampler_arch)
afdo_layer(afdo_sampler_start OBJECT FOLDERS start USES afdo_sampler_core)
foreach(form preloaded static)
  afdo_layer(afdo_sampler_${form} OBJECT FOLDERS start/${form} USES afdo_sampler_start)
endforeach()

# Thread-local data is read in signal handlers, so it must not be allocated on first use. But the
# dynamic form also gets into libraries, which dlopen might then refuse. It has the default model,
# which the linker turns into a direct access in a program.
target_compile_options(afdo_sampler_core PRIVATE -ftls-model=initial-exec)
target_compile_options(afdo_sampler_start PRIVATE -ftls-model=initial-exec)
afdo_layer(afdo_sampler_dynamic OBJECT FOLDERS core start start/dynamic USES afdo_sampler_arch)

# These are on the system's include path, so the portable layers get headers that hide them.
set(port_only ${CMAKE_CURRENT_BINARY_DIR}/port_only)
foreach(header cpuid.h immintrin.h x86intrin.h arm_acle.h arm_neon.h)
  file(CONFIGURE OUTPUT ${port_only}/${header}
       CONTENT "#error \"only a port in tools/sampler/arch/ may include @header@\"\n" @ONLY)
endforeach()
foreach(layer arch core start preloaded static dynamic)
  target_include_directories(afdo_sampler_${layer} PRIVATE ${port_only})
endforeach()

add_library(afdo_sampler MODULE)
set_target_properties(afdo_sampler PROPERTIES OUTPUT_NAME afdo-sampler PREFIX "")
target_link_options(afdo_sampler PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,noexecstack)
target_link_libraries(afdo_sampler PRIVATE
  afdo_sampler_preloaded afdo_sampler_start afdo_sampler_core afdo_sampler_port afdo_sampler_arch)
install(TARGETS afdo_sampler DESTINATION ${AFDO_HOME})

# -lafdo-recordable finds the static form in a static link, and otherwise a script that names the
# dynamic one. As archives, they can be named twice.
function(add_linked_form form name)
  set(archive ${PROJECT_BINARY_DIR}/recordable/${name})
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/start/archive.cmake)
  set(layers ${form} ${ARGN} port arch)
  list(TRANSFORM layers PREPEND afdo_sampler_)
  list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_custom_command(OUTPUT ${archive}
    COMMAND ${CMAKE_COMMAND} -DFORM=${form} -DARCHIVE=${archive} "-DOBJECTS=${objects}"
            -DLINKER=${CMAKE_LINKER} -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY} -DAR=${CMAKE_AR}
            -P ${script}
    DEPENDS ${script} ${layers} ${objects} VERBATIM)
  add_custom_target(afdo_sampler_${form}_archive ALL DEPENDS ${archive})
  add_dependencies(afdo_sampler afdo_sampler_${form}_archive)
endfunction()
add_linked_form(static libafdo-recordable.a start core)
add_linked_form(dynamic libafdo-recordable-dynamic.a)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/recordable/libafdo-recordable.so
     CONTENT "INPUT(-lafdo-recordable-dynamic)\n")
install(DIRECTORY ${PROJECT_BINARY_DIR}/recordable DESTINATION ${AFDO_HOME})
