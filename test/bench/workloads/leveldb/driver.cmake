# Adds our driver to LevelDB's own project.
add_executable(driver driver.cpp)
target_link_libraries(driver leveldb)
