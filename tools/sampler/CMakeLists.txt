include_directories(${PROJECT_SOURCE_DIR})
enable_language(ASM)

# A guest in the recorded program, so never sanitized. Its dispatcher runs between two of that
# program's instructions and leaves the vector registers alone.
add_library(afdo_sampler MODULE
  core/burst.c core/cfi.c core/dispatch.c core/engine.c core/modules.c core/sampler.c core/signals.c
  core/recording.c core/timers.c core/unwind.c arch/x86_64/switch.S arch/x86_64/translate.c
  start/interpose.c start/preload.c start/waits.c)
set_target_properties(afdo_sampler PROPERTIES OUTPUT_NAME afdo-sampler PREFIX "")
target_compile_options(afdo_sampler PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ftls-model=initial-exec;-fno-sanitize=all>"
  -U_FORTIFY_SOURCE) # it would define some of the functions that the sampler replaces
target_link_options(afdo_sampler PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,noexecstack)
target_link_libraries(afdo_sampler PRIVATE ${ZYDIS_LIBRARY})
install(TARGETS afdo_sampler DESTINATION ${AFDO_HOME})
