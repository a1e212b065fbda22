/* The afdo-counts<FILE> pass. It writes each probed block's count as the optimiser sees it, whoever
 * wrote the weights: the entry count times the block's relative frequency.
 *
 *     function NUMBER local|shared counted|unknown SYMBOL
 *     file PATH
 *     block COUNT LINE PROBE[,PROBE]... LABEL
 *
 * NUMBER is the function's place among the module's descriptors. Unlike the name of a static
 * function, it does not depend on the profile. */
#ifndef AFDO_PASS_REPORT_BLOCK_COUNTS_H
#define AFDO_PASS_REPORT_BLOCK_COUNTS_H

#include "pass/plugin.h"

bool block_counts_write(const PassRun *run);

#endif
