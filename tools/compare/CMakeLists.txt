afdo_layer(afdo_compare USES afdo_support m)
