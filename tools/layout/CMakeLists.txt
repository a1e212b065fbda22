afdo_layer(afdo_layout USES afdo_readers)
