afdo_layer(afdo_x86)
