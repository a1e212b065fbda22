add_executable(afdo command.c main.c merge.c)
target_link_libraries(afdo PRIVATE afdo_profile)
