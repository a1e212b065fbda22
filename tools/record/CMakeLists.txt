afdo_layer(afdo_record USES afdo_readers afdo_toolchain m)
