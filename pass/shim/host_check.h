/* Refuses a host that the plugin does not fit, as soon as it is loaded.
 *
 * LLVM's classes change with each major version, so the plugin must stop before it makes any. To
 * get this far in any host, all its C++ imports are weak: see linkage.cmake. */
#ifndef AFDO_PASS_SHIM_HOST_CHECK_H
#define AFDO_PASS_SHIM_HOST_CHECK_H

/* The priority puts it ahead of the constructors of the flags. The link asks for it by name. */
__attribute__((constructor(101))) void shim_check_host(void);

#endif
