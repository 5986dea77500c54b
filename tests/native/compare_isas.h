// Runs the same cases under every instruction set, and holds each equal to the scalar path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "base/simd/dispatch.h"

using Results = std::vector<std::vector<uint8_t>>;  // the bytes of each case

// Gives the program's exit status.
inline int compare_with_scalar(Results (*render_all)()) {
  pixfeed::simd::force_isa("scalar");
  const Results expected = render_all();
  uint32_t digest = 0;
  for (const auto& result : expected)
    for (uint8_t byte : result) digest = digest * 16777619u ^ byte;
  std::printf("digest %08x\n", digest);  // for comparing one architecture with another
  for (const std::string& isa : pixfeed::simd::supported_isas()) {
    pixfeed::simd::force_isa(isa);
    const Results results = isa == "scalar" ? expected : render_all();
    for (size_t seed = 0; seed < expected.size(); ++seed)
      if (results[seed] != expected[seed]) return std::printf("%s differs from scalar in case %zu\n", isa.c_str(), seed), 1;
    std::printf("%s: %zu cases equal\n", isa.c_str(), expected.size());
  }
  return 0;
}
