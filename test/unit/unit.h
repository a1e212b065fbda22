/* What every unit test needs: cmocka, and random numbers that are the same on every run. */
#ifndef AFDO_TEST_UNIT_UNIT_H
#define AFDO_TEST_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* ours is in support/error.h */

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* From 0 up to, but not including, `limit`. */
uint32_t random_below(uint32_t limit);

#endif
