find_library(JANSSON_LIBRARY jansson REQUIRED)
target_sources(afdo PRIVATE
  advice.c build.c fields.c findings.c history.c records.c report.c view_json.c view_text.c)
target_link_libraries(afdo PRIVATE afdo_inliner ${JANSSON_LIBRARY})
