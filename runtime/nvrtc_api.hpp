// The part of NVRTC that gridjit calls. The stand-in driver's build checks it against nvrtc.h.
#pragma once

#include <cstddef>

namespace gridjit::runtime::nvrtc {

#define GRIDJIT_NVRTC_CALLS(X)                                                       \
  X(nvrtcVersion, (int*, int*))                                                      \
  X(nvrtcGetNumSupportedArchs, (int*))                                               \
  X(nvrtcGetSupportedArchs, (int*))                                                  \
  X(nvrtcCreateProgram,                                                              \
    (void**, const char*, const char*, int, const char* const*, const char* const*)) \
  X(nvrtcDestroyProgram, (void**))                                                   \
  X(nvrtcCompileProgram, (void*, int, const char* const*))                           \
  X(nvrtcGetProgramLogSize, (void*, std::size_t*))                                   \
  X(nvrtcGetProgramLog, (void*, char*))                                              \
  X(nvrtcGetPTXSize, (void*, std::size_t*))                                          \
  X(nvrtcGetPTX, (void*, char*))                                                     \
  X(nvrtcGetCUBINSize, (void*, std::size_t*))                                        \
  X(nvrtcGetCUBIN, (void*, char*))

struct Api {
#define GRIDJIT_DECLARE(name, parameters) int(*name) parameters = nullptr;
  GRIDJIT_NVRTC_CALLS(GRIDJIT_DECLARE)
#undef GRIDJIT_DECLARE
  /// Null before version 12.8. The compile ends early once the callback returns 1.
  int (*nvrtcSetFlowCallback)(void*, int (*)(void*, void*), void*) = nullptr;
};

}  // namespace gridjit::runtime::nvrtc
