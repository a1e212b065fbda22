# A test may look into any layer.
include_directories(${PROJECT_SOURCE_DIR})

# The tests are not part of `all`: building the product needs none of their libraries.
foreach(major tools IN ZIP_LISTS AFDO_LLVM_MAJORS AFDO_LLVM_BINDIRS)
  if(major EQUAL LLVM_VERSION_MAJOR)
    configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
  else()
    configure_file(lit.site.cfg.py.in ${PROJECT_BINARY_DIR}/llvm-${major}/test/lit.site.cfg.py @ONLY)
  endif()
endforeach()

add_subdirectory(fuzz)

find_library(CMOCKA_LIBRARY cmocka)
find_library(GLPK_LIBRARY glpk)
find_library(ZYDIS_LIBRARY Zydis)
if(NOT CMOCKA_LIBRARY OR NOT GLPK_LIBRARY OR NOT ZYDIS_LIBRARY)
  message(STATUS "No unit-tests target: it needs cmocka, GLPK and Zydis")
  return()
endif()

add_custom_target(unit-tests)
file(GLOB units CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source} unit/unit.c)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  target_link_libraries(${name} PRIVATE afdo_attribute afdo_compare afdo_infer afdo_inliner
                        afdo_layout afdo_stale ${CMOCKA_LIBRARY} ${GLPK_LIBRARY} ${ZYDIS_LIBRARY})
  add_dependencies(unit-tests ${name})
endforeach()

# The part of the AArch64 port that writes code is plain C, so it is tested on any processor. The
# linter reads it in the build for AArch64.
set(port ${PROJECT_SOURCE_DIR}/tools/sampler/arch/aarch64)
add_library(aarch64_copier OBJECT EXCLUDE_FROM_ALL ${port}/link.c ${port}/translate.c ${port}/writer.c)
set_target_properties(aarch64_copier PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(aarch64_copier PUBLIC DETOUR_PORT_WORDS=1)
target_include_directories(aarch64_translate_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(aarch64_translate_test PRIVATE aarch64_copier afdo_aarch64
                      $<IF:$<TARGET_EXISTS:LLVM>,LLVM,LLVMAArch64Disassembler>)

add_executable(perf_dump EXCLUDE_FROM_ALL tools/perf_dump.c)
set_target_properties(perf_dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
target_link_libraries(perf_dump PRIVATE afdo_readers)
add_dependencies(unit-tests perf_dump fuzz_replay)

add_library(failing MODULE EXCLUDE_FROM_ALL tools/failing.c)
set_target_properties(failing PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
add_dependencies(unit-tests failing)
