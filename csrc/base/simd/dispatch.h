// Which instruction set the kernels use. It is chosen at run time, so one binary serves every CPU.
#pragma once

#include <string>
#include <vector>

#include "base/simd/isa.h"

namespace pixfeed::simd {

// The names this build and this CPU can run, "scalar" first.
std::vector<std::string> supported_isas();

std::string active_isa_name();

// Throws std::invalid_argument for a name that is not supported.
void force_isa(const std::string& name);

}  // namespace pixfeed::simd
