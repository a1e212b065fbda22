/* What the loader learns from the module before it visits any function. */
#ifndef AFDO_PASS_SURVEY_H
#define AFDO_PASS_SURVEY_H

#include "pass/loader.h"

/* Lists the module's definitions, and selects them for reading. */
void survey_definitions(Loader *loader);

/* Describes the module to the contexts, and prepares those. Returns the indexes of the definitions
 * in the order to visit them. */
const uint32_t *survey_calls(Loader *loader);

#endif
