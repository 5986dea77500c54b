// The displacements of an elastic warp: white noise under a Gaussian blur, with the distribution of Albumentations'.
#pragma once

#include "kernels/remap/mapping.h"

namespace pixfeed::remap {

struct Elastic {
  double alpha, sigma;
  int64_t radius;  // of the blur's kernel
  bool uniform;    // from -1 to 1; otherwise the noise is normal, divided by its largest magnitude
  bool same_for_both;
  bool reflects = false;  // the blur reflects the noise at the edges, as torchvision's does, instead of repeating it
};

// `quantile`, from 0 to 1, says how large that largest magnitude is among those that it could be.
std::array<Field, 2> elastic_fields(const Elastic& noise, Size size, uint64_t seed, double quantile);

}  // namespace pixfeed::remap
