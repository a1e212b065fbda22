afdo_layer(afdo_inliner USES afdo_probes afdo_profile)
