# What the sampler shares with the recorder, which is built for every processor.
add_library(afdo_channel INTERFACE)
afdo_layer_headers(afdo_channel INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})

set(port arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT CMAKE_SYSTEM_PROCESSOR OR NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${port})
  return()
endif()
enable_language(ASM)
set(decoder_of_x86_64 ../x86)

# A guest in the recorded program, so never sanitized. Its dispatcher runs between two of that
# program's instructions and leaves the vector registers alone.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ftls-model=initial-exec;-fno-sanitize=all>"
  -U_FORTIFY_SOURCE) # it would define some of the functions that the sampler replaces

# The core and the port know each other only through the interface in arch/.
afdo_layer(afdo_sampler_arch OBJECT FOLDERS arch USES afdo_channel)
afdo_layer(afdo_sampler_port OBJECT FOLDERS ${port} ${decoder_of_${CMAKE_SYSTEM_PROCESSOR}}
  USES afdo_sampler_arch)
afdo_layer(afdo_sampler_core OBJECT FOLDERS core USES afdo_sampler_arch)
afdo_layer(afdo_sampler_start OBJECT FOLDERS start USES afdo_sampler_core)

# These are on the system's include path, so the portable layers get headers that hide them.
set(port_only ${CMAKE_CURRENT_BINARY_DIR}/port_only)
foreach(header cpuid.h immintrin.h x86intrin.h)
  file(CONFIGURE OUTPUT ${port_only}/${header}
       CONTENT "#error \"only a port in tools/sampler/arch/ may include @header@\"\n" @ONLY)
endforeach()
foreach(layer arch core start)
  target_include_directories(afdo_sampler_${layer} PRIVATE ${port_only})
endforeach()

add_library(afdo_sampler MODULE)
set_target_properties(afdo_sampler PROPERTIES OUTPUT_NAME afdo-sampler PREFIX "")
target_link_options(afdo_sampler PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,noexecstack)
target_link_libraries(afdo_sampler PRIVATE
  afdo_sampler_start afdo_sampler_core afdo_sampler_port afdo_sampler_arch)
install(TARGETS afdo_sampler DESTINATION ${AFDO_HOME})
