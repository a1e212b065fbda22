# Makes OBJECTS into ARCHIVE, of one member whose names cannot clash with a program's: only the
# note and the replacements stay global, and the rest are renamed to afdo.NAME. FORM is "static" or
# "dynamic". LINKER, NM, OBJCOPY and AR are the tools.
cmake_minimum_required(VERSION 3.20)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

set(object afdo-sampler-${FORM}.o)
file(READ ${CMAKE_CURRENT_LIST_DIR}/../recordable.h header)
run(${LINKER} -r -z noexecstack -o ${object} ${OBJECTS})
run(${OBJCOPY} --strip-debug --discard-locals --remove-section=.comment ${object})
run(${NM} --defined-only --format=posix ${object})
string(REGEX REPLACE " [^\n]*\n" ";" names "${output}")
list(FILTER names EXCLUDE REGEX "^\\.L") # a link drops these
list(REMOVE_DUPLICATES names)

set(edits "")
foreach(name ${names})
  string(FIND "${header}" "X(${name})" place)
  if(name MATCHES "^(afdo_recordable$|__wrap_)")
    continue()
  elseif(place EQUAL -1)
    list(APPEND edits --redefine-sym=${name}=afdo.${name} --localize-symbol=afdo.${name})
  elseif(FORM STREQUAL static)
    list(APPEND edits --redefine-sym=${name}=__wrap_${name})
  else()
    list(APPEND edits --weaken-symbol=${name})
  endif()
endforeach()
run(${OBJCOPY} ${edits} ${object})
# A reference to library_X is to the C library's X, even if the sampler has its own.
run(${NM} --undefined-only --format=posix ${object})
string(REGEX MATCHALL "library_[a-z]+" edits "${output}")
list(TRANSFORM edits REPLACE "library_(.+)" "--redefine-sym=\\0=\\1")
run(${OBJCOPY} ${edits} ${object})
# A program's own wrappers win, as in its unit tests. But mold would prefer libgcc's for this one.
run(${OBJCOPY} --wildcard --weaken-symbol=!__wrap_pthread_create --weaken-symbol=__wrap_* ${object})
file(REMOVE ${ARCHIVE})
run(${AR} rcsD ${ARCHIVE} ${object})
