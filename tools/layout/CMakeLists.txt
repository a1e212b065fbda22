include_directories(${PROJECT_SOURCE_DIR})
add_library(afdo_layout STATIC activity.c block_map.c clusters.c ext_tsp.c files.c
  function_order.c)
target_link_libraries(afdo_layout PUBLIC afdo_profgen)
