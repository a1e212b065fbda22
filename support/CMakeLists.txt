# Static, so that the plugin needs nothing of its host and shows it no symbols.
find_package(Threads REQUIRED)
find_library(MD_LIBRARY libmd.a REQUIRED)
find_library(XXHASH_LIBRARY libxxhash.a REQUIRED)
find_library(Z_LIBRARY libz.a REQUIRED)

afdo_layer(afdo_support USES ${MD_LIBRARY} ${XXHASH_LIBRARY} ${Z_LIBRARY} Threads::Threads)
