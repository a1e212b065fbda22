afdo_layer(afdo_probes USES afdo_support)
