// Extended precision with the same bits on every CPU, which long double has not.
#pragma once

namespace gridjit::runtime {

/// IEEE 754's binary128, in software.
#ifdef __x86_64__
__extension__ using Quad = __float128;
#else
using Quad = long double;
#endif

/// glibc has this for both, but declares it only for some compilers.
[[gnu::visibility("default")]] Quad quad_power(Quad base, Quad exponent) asm("powf128");

}  // namespace gridjit::runtime
