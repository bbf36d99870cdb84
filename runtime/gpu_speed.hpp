// How fast a GPU computes, which sizes its launches and decides whether a job is worth sending
// there.
#pragma once

namespace gridjit::runtime {

/// Rates are the peak, in instructions a second. By default they are an H100's.
struct GpuSpeed {
  int multiprocessors = 132;
  double single_rate = 132 * 128 * 1.98e9;
  double double_rate = single_rate / 2;  ///< A consumer card has 1/32 or 1/64.
};

}  // namespace gridjit::runtime
