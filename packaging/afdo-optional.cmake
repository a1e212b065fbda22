# Copy this file into your project, and include it once, in place of find_package(afdo). Whoever lacks
# afdo, or a compiler that suits it, then gets an ordinary build and one notice. So do Debug builds.
# With -DAFDO_REQUIRE_PROFILE=ON, each of those is an error, and so is a missing profile.
option(AFDO_REQUIRE_PROFILE "Fail unless the targets of afdo_optimize are built with their profile" OFF)
set(AFDO_OPTIONAL ON)

find_package(afdo CONFIG QUIET)
if(afdo_FOUND AND afdo_KNOWS_OPTIONAL)
  return()
elseif(afdo_FOUND) # it would ignore both variables
  set(afdo_obstacle "the afdo in ${afdo_DIR} is too old")
else()
  set(afdo_obstacle "afdo was not found")
endif()

if(AFDO_REQUIRE_PROFILE)
  message(FATAL_ERROR "AFDO_REQUIRE_PROFILE is on, but ${afdo_obstacle}")
endif()
message(STATUS "afdo: building without the profile: ${afdo_obstacle}")
function(afdo_optimize)
endfunction()
