include_directories(${PROJECT_SOURCE_DIR})
find_library(ELF_LIBRARY elf REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

add_library(afdo_profgen STATIC
  binaries.c binary.c body_names.c build_id.c call_probes.c context_builder.c debug_info.c elf_file.c
  instruction.c line_profile.c line_rows.c perf_writer.c probe_profile.c profgen.c steps.c
  symbol_list.c tail_calls.c thunks.c unwinder.c
  readers/channel_reader.c readers/perf_data.c readers/perf_records.c readers/perf_script.c
  readers/processes.c readers/recording.c readers/simpleperf.c readers/stream.c)
target_link_libraries(afdo_profgen PUBLIC
  afdo_edit afdo_probes afdo_stale ${ELF_LIBRARY} ${DW_LIBRARY} ${ZSTD_LIBRARY} ${ZYDIS_LIBRARY})
