afdo_layer(afdo_profile USES afdo_support)
afdo_layer(afdo_formats FOLDERS formats formats/extbinary formats/gcov formats/text USES afdo_profile)
afdo_layer(afdo_infer FOLDERS infer USES afdo_support)
afdo_layer(afdo_stale FOLDERS stale USES afdo_formats)

# Only the tool uses these.
afdo_layer(afdo_analysis FOLDERS analysis USES afdo_profile)
afdo_layer(afdo_edit FOLDERS edit USES afdo_analysis afdo_formats)
