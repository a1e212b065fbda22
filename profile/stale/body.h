/* A function of the module, as much of it as matching needs: its probes in their CFG. */
#ifndef AFDO_PROFILE_STALE_BODY_H
#define AFDO_PROFILE_STALE_BODY_H

#include "profile/profile.h"
#include "support/graph.h"

typedef enum BodyProbeKind { IS_ABSENT, IS_BLOCK, IS_CALL, IS_INDIRECT_CALL } BodyProbeKind;

typedef struct BodyProbe {
  BodyProbeKind kind; /* IS_ABSENT for an id that optimisation has removed */
  uint32_t block;
  Symbol callee; /* of IS_CALL */
} BodyProbe;

typedef struct Body {
  Symbol function;
  uint64_t checksum;     /* 0 in a module without probes, and then all below is empty */
  bool is_shared;        /* an inline function or a template, which has many twins */
  VEC(BodyProbe) probes; /* by id, from 0 */
  Graph cfg, reversed;   /* without the edges that only exceptions take */
  uint32_t *first_probe; /* by block; 0 if it has none */
} Body;

typedef VEC(Body) Bodies;

#endif
