# How the plugin gets LLVM's symbols from a host. docs/internals/llvm-versions.md has the reasons.

# objcopy's arguments that make weak whatever is in the namespace llvm, vtables included.
set(AFDO_WEAKEN --wildcard -W_ZN4llvm* -W_ZNK4llvm* -W_ZT?N4llvm*)

# A host that lacks a symbol must load the plugin all the same, so that host_check.c can say why it
# does not fit. Functions are bound at their first call. Data cannot be, so it has to be weak.
function(afdo_load_in_any_host plugin shim)
  add_custom_command(TARGET ${shim} POST_BUILD
    COMMAND ${CMAKE_OBJCOPY} ${AFDO_WEAKEN} $<TARGET_FILE:${shim}> VERBATIM)
  target_compile_options(${shim} PRIVATE -fno-lto) # objcopy needs machine code
  target_link_options(${plugin} PRIVATE
    LINKER:-z,lazy LINKER:--hash-style=gnu LINKER:-u,shim_check_host)
endfunction()

# A statically linked clang or lld lacks the two files of LLVM's C API that it never calls. They only
# wrap C++ that it does have, so the plugin gets a private copy of the functions that it uses.
function(afdo_bring_c_api plugin libdir bindir)
  if(CMAKE_CROSSCOMPILING) # the libraries at hand are for another processor
    return()
  elseif(NOT EXISTS ${libdir}/libLLVMCore.a OR NOT EXISTS ${libdir}/libLLVMTarget.a)
    message(WARNING "${libdir} lacks LLVM's static libraries, so the plugin for it will not load in "
                    "a statically linked clang or lld")
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${plugin}-c-api)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/extract.cmake)
  file(MAKE_DIRECTORY ${folder})
  foreach(part Core Target)
    set(archive ${libdir}/libLLVM${part}.a)
    add_custom_command(OUTPUT ${folder}/${part}.cpp.o
      COMMAND ${CMAKE_COMMAND} -DAR=${CMAKE_AR} -DLLC=${bindir}/llc -DARCHIVE=${archive}
              -DMEMBER=${part}.cpp.o -P ${script}
      # In this copy, a failed allocation stops the host as ours do, and not with an abort.
      COMMAND ${CMAKE_OBJCOPY} ${AFDO_WEAKEN} ${part}.cpp.o
              --redefine-sym=_ZN4llvm22report_bad_alloc_errorEPKcb=out_of_memory
      DEPENDS ${archive} ${script} WORKING_DIRECTORY ${folder} VERBATIM)
    target_sources(${plugin} PRIVATE ${folder}/${part}.cpp.o)
  endforeach()
  target_link_options(${plugin} PRIVATE LINKER:--gc-sections)
endfunction()
