/* On a PC, SIMDe carries out NEON's intrinsics. A compiler for ARM finds its own header first. */
#if __has_include(<simde/arm/neon.h>)
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/arm/neon.h>
#else
#error "This program uses NEON. To build it for a PC: apt install libsimde-dev"
#endif
