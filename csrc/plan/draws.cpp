#include "plan/draws.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/warp/matrix.h"

namespace pixfeed::plan {
namespace {

constexpr size_t kRate = 168;  // bytes that SHAKE-128 absorbs at a time

constexpr uint64_t rotated(uint64_t lane, int bits) { return lane << bits | lane >> (-bits & 63); }

// The constants of FIPS 202, section 3.2, from their definitions. Lane (x, y) has the index x + 5 y.
struct Constants {
  int rotation[25] = {};
  uint64_t round[24] = {};

  constexpr Constants() {
    for (int t = 0, x = 1, y = 0; t < 24; ++t) {
      rotation[x + 5 * y] = (t + 1) * (t + 2) / 2 % 64;
      const int next = (2 * x + 3 * y) % 5;
      x = y, y = next;
    }
    unsigned shift_register = 1;
    for (uint64_t& constant : round) {
      for (int j = 0; j < 7; ++j) {
        constant |= uint64_t{shift_register & 1} << ((1 << j) - 1);
        shift_register = (shift_register << 1) ^ (shift_register >> 7) * 0x171;
      }
    }
  }
};
constexpr Constants kKeccak;

void permute(uint64_t* lanes) {
  for (const uint64_t constant : kKeccak.round) {
    uint64_t parity[5], moved[25];
    for (int x = 0; x < 5; ++x) parity[x] = lanes[x] ^ lanes[x + 5] ^ lanes[x + 10] ^ lanes[x + 15] ^ lanes[x + 20];
    for (int x = 0; x < 5; ++x) {
      const uint64_t mix = parity[(x + 4) % 5] ^ rotated(parity[(x + 1) % 5], 1);
      for (int y = 0; y < 5; ++y) moved[y + 5 * ((2 * x + 3 * y) % 5)] = rotated(lanes[x + 5 * y] ^ mix, kKeccak.rotation[x + 5 * y]);
    }
    for (int y = 0; y < 25; y += 5)
      for (int x = 0; x < 5; ++x) lanes[x + y] = moved[x + y] ^ (~moved[(x + 1) % 5 + y] & moved[(x + 2) % 5 + y]);
    lanes[0] ^= constant;
  }
}

}  // namespace

uint64_t Draws::word() {
  if (left_ == 0) {
    uint64_t lanes[25] = {};
    size_t at = 0;
    const auto mix_in = [&](size_t place, uint8_t byte) { lanes[place / 8] ^= uint64_t{byte} << place % 8 * 8; };
    const auto absorb = [&](std::string_view text) {
      for (const char byte : text) {
        mix_in(at, uint8_t(byte));
        if (++at == kRate) permute(lanes), at = 0;
      }
    };
    absorb(name_), absorb(" "), absorb(std::to_string(blocks_++)), absorb(","), absorb(key_.seed);
    for (const int64_t number : {key_.epoch, key_.index}) absorb(","), absorb(std::to_string(number));
    if (key_.view) absorb(",view "), absorb(std::to_string(key_.view));
    mix_in(at, 0x1f), mix_in(kRate - 1, 0x80);
    permute(lanes);
    std::copy_n(lanes, left_ = kBlockWords, block_);
  }
  return block_[--left_];
}

int64_t Draws::below(int64_t count) {
  const uint64_t value = word(), factor = uint64_t(count);
  return int64_t(((value >> 32) * factor + ((value & UINT32_MAX) * factor >> 32)) >> 32);  // value * count >> 64
}

// Box and Muller's method.
double Draws::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * warp::kPi));
}

size_t Draws::weighted(const std::vector<double>& weights) {
  double left = uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

std::vector<int64_t> Draws::shuffled(int64_t count) {
  std::vector<int64_t> order(size_t(count), 0);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t left = count; left > 1; --left) std::swap(order[size_t(left - 1)], order[size_t(below(left))]);
  return order;
}

}  // namespace pixfeed::plan
