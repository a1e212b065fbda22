# cmake -DAR=... -DLLC=... -DARCHIVE=... -DMEMBER=... -P extract.cmake
# Takes one object out of an archive of LLVM's. If that LLVM was built with LTO, it is bitcode.
execute_process(COMMAND ${AR} x ${ARCHIVE} ${MEMBER} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${MEMBER} magic LIMIT 4 HEX)
if(magic STREQUAL "4243c0de")
  file(RENAME ${MEMBER} ${MEMBER}.bc)
  execute_process(COMMAND ${LLC} --filetype=obj --relocation-model=pic --function-sections
                          --data-sections ${MEMBER}.bc -o ${MEMBER} COMMAND_ERROR_IS_FATAL ANY)
endif()
