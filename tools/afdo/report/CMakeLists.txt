set(page_text ${CMAKE_CURRENT_BINARY_DIR}/page_text.c)
add_custom_command(OUTPUT ${page_text}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${page_text} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake page.html page.css address.js flame.js table.js page.js
  VERBATIM)
add_library(afdo_page STATIC ${page_text})
# The linter reads the compile commands before anything is generated.
set_target_properties(afdo_page PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

find_library(JANSSON_LIBRARY jansson REQUIRED)
afdo_layer(afdo_report USES afdo_output afdo_inliner afdo_page ${JANSSON_LIBRARY})
