# Static, so that the plugin needs nothing of its host and shows it no symbols.
find_package(Threads REQUIRED)
find_library(MD_LIBRARY libmd.a REQUIRED)
find_library(XXHASH_LIBRARY libxxhash.a REQUIRED)
find_library(Z_LIBRARY libz.a REQUIRED)

add_library(afdo_support STATIC
  arena.c best.c buffer.c compress.c cursor.c error.c file.c graph.c heap.c json.c map.c name.c
  parallel.c str.c text.c vec.c)
target_link_libraries(afdo_support PUBLIC ${MD_LIBRARY} ${XXHASH_LIBRARY} ${Z_LIBRARY} Threads::Threads)
