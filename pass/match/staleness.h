/* Describes the module's functions for stale matching. */
#ifndef AFDO_PASS_MATCH_STALENESS_H
#define AFDO_PASS_MATCH_STALENESS_H

#include "pass/loader.h"
#include "profile/stale/body.h"

/* One for each definition whose checksum is known. In a module without probes, each has only its
 * name. */
Bodies describe_bodies(Arena *arena, Loader *loader);

#endif
