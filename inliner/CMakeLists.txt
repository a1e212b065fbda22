add_library(afdo_inliner STATIC call_site.c inliner.c order.c policy.c verdict.c)
target_link_libraries(afdo_inliner PUBLIC afdo_probes afdo_profile)
