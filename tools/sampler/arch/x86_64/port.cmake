set(decoder ../x86)
set(detour_words 17) # the registers and the flags
