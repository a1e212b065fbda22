# `fuzzer` needs Clang, AFDO_SANITIZE and -fsanitize=fuzzer-no-link, as `tools/dev fuzz` gives them.
set(program ${CMAKE_CURRENT_BINARY_DIR}/program)
set(description ${PROJECT_SOURCE_DIR}/test/fixtures/Inputs/program.yaml)
add_custom_command(OUTPUT ${program}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/yaml2obj ${description} -o ${program}
  DEPENDS ${description}
  VERBATIM)

add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL
  fuzz.c lists.c profiles.c recordings.c records.c samples.c sections.c ${program})
target_compile_definitions(fuzz_targets PRIVATE FUZZ_PROGRAM="${program}")
target_link_libraries(fuzz_targets PUBLIC afdo_accuracy afdo_layout afdo_report)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
add_executable(fuzz_replay EXCLUDE_FROM_ALL replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.c)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
