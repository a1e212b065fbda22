add_library(afdo_probes STATIC discriminator.c numbering.c sections.c units.c)
target_link_libraries(afdo_probes PUBLIC afdo_support)
