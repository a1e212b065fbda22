set(decoder ../aarch64)
set(detour_words 586) # a signal frame

# One object without landing pads would turn BTI off for a whole program that links the sampler in.
# libgcc's atomics need a constructor and glibc.
add_compile_options(-mbranch-protection=standard -mno-outline-atomics)
