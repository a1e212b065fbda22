cmake_minimum_required(VERSION 3.18)
project(app C)
find_package(afdo 0.1 REQUIRED)

add_library(steps STATIC steps.c)
add_executable(app main.c)
target_link_libraries(app PRIVATE steps)

afdo_optimize(steps PROFILE app.afdo THINLTO)
afdo_optimize(app PROFILE app.afdo THINLTO)
