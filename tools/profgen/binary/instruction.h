/* As much of an x86-64 or AArch64 instruction as following control flow needs. */
#ifndef AFDO_TOOLS_PROFGEN_BINARY_INSTRUCTION_H
#define AFDO_TOOLS_PROFGEN_BINARY_INSTRUCTION_H

#include "tools/profgen/binary/binary.h"

typedef enum ControlFlow {
  FLOW_INVALID,
  FLOW_ONWARD,
  FLOW_CONDITIONAL,
  FLOW_JUMP,
  FLOW_CALL,
  FLOW_RETURN,
  FLOW_TRAP, /* a system call, an interrupt or a return from one */
} ControlFlow;

typedef struct Instruction {
  ControlFlow flow;
  uint32_t length; /* at least 1 */
  uint64_t target; /* of a direct branch; otherwise 0 */
} Instruction;

/* A branch to a thunk is given as what it stands for: an indirect branch, or a return. */
Instruction instruction_at(const Binary *binary, uint64_t address);

#endif
