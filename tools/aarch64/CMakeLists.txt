afdo_layer(afdo_aarch64)
