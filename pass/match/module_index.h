/* What the loader learns from the module before it visits any function. */
#ifndef AFDO_PASS_MATCH_MODULE_INDEX_H
#define AFDO_PASS_MATCH_MODULE_INDEX_H

#include "inliner/order.h"
#include "pass/loader.h"

/* Lists the module's definitions, and selects them for reading. */
void module_index_list_functions(Loader *loader);

/* Describes the module to the contexts, and prepares those. The order numbers the functions as
 * Loader.definitions does. */
CallOrder module_index_order_calls(Loader *loader);

#endif
