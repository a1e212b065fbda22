add_executable(afdo
  child.c command.c convert.c generate.c hardware.c main.c merge.c record.c software.c)
target_link_libraries(afdo PRIVATE afdo_profgen)
