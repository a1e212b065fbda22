/* The texts that compilers and linkers take a layout from. */
#ifndef AFDO_TOOLS_LAYOUT_LAYOUT_FILES_H
#define AFDO_TOOLS_LAYOUT_LAYOUT_FILES_H

#include "tools/layout/function_order.h"

typedef enum Linker { LINKER_LLD, LINKER_GOLD, LINKER_BFD } Linker;

/* Each leaves out a function whose name the format cannot hold. */
Str layout_keyed_file(Arena *arena, const Binary *binary, const Clusters *clusters);
Str layout_cluster_file(Arena *arena, const Binary *binary, const Clusters *clusters);
Str layout_order_file(Arena *arena, const Binary *binary, const FunctionOrder *order,
                      Linker linker);

#endif
