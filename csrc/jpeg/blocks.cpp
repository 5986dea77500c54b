#include "jpeg/blocks.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "jpeg/kernels.h"

namespace pixfeed::jpeg {
namespace {

// Where in a strip each position goes. The zigzag walks the diagonals, up and down in turn (T.81, figure A.6).
constexpr auto kPlaces = [] {
  std::array<uint16_t, 64 * Blocks::kStripBlocks> places{};
  size_t position = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(0, diagonal - 7); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 ? i : diagonal - i;
      places[position++] = uint16_t(coefficient_place(row, diagonal - row));
    }
  }
  for (; position < places.size(); ++position) places[position] = uint16_t(places[position - 64] + 64);
  return places;
}();

}  // namespace

void Blocks::start(const Header& header) {
  header_ = &header;
  scan_.start(header);
  run_ = {};
  position_ = 0;
  mcus_to_restart_ = 0;
  std::memset(strip_, 0, sizeof strip_);
  for (int component = 0; component < header.channels; ++component)
    for (int i = 0; i < 64; ++i) quantizers_[component][kPlaces[i]] = header.components[component].quantizers[i];
}

int16_t* Blocks::read(int mcus) {
  scatter(mcus * header_->blocks_per_mcu());
  predict(mcus);
  return strip_;
}

void Blocks::skip(int64_t mcus) {
  if (mcus == 0) return;
  const int strip_mcus = kStripBlocks / header_->blocks_per_mcu();
  for (; mcus > 0; mcus -= strip_mcus) read(int(std::min<int64_t>(mcus, strip_mcus)));
  std::memset(strip_, 0, sizeof strip_);
}

void Blocks::finish() {
  while (scan_.next(run_)) continue;
}

void Blocks::scatter(int blocks) {
  constexpr int kUnrolled = 8;
  const unsigned length = 64 * blocks;
  do {
    const uint16_t origin = uint16_t(run_.start + (position_ - run_.first));
    const Token* token = run_.begin;
    const Token* const end = run_.end;
    // Positions only grow, so the last of a group speaks for all, unless they wrap inside this strip.
    if (origin + length <= 0x10000) {
      for (; end - token >= kUnrolled && token[kUnrolled - 1].position - unsigned{origin} < length; token += kUnrolled)
        for (int i = 0; i < kUnrolled; ++i) strip_[kPlaces[size_t{token[i].position} - origin]] = token[i].value;
    }
    for (; token < end && uint16_t(token->position - origin) < length; ++token)
      strip_[kPlaces[uint16_t(token->position - origin)]] = token->value;
    run_.begin = token;
  } while (run_.begin == run_.end && scan_.next(run_));
  position_ += length;
}

void Blocks::predict(int mcus) {
  const int luma_blocks = header_->across * header_->down, channels = header_->channels;
  int16_t* dc = strip_;
  while (mcus > 0) {
    if (mcus_to_restart_ == 0) {
      mcus_to_restart_ = header_->restart_interval ? header_->restart_interval : INT_MAX;
      predictions_[0] = predictions_[1] = predictions_[2] = 0;
    }
    const int count = std::min(mcus, mcus_to_restart_);
    unsigned y = predictions_[0], cb = predictions_[1], cr = predictions_[2];
    for (int mcu = 0; mcu < count; ++mcu) {
      for (int block = 0; block < luma_blocks; ++block, dc += 64) *dc = int16_t(y += *dc);
      if (channels == 1) continue;
      dc[0] = int16_t(cb += dc[0]);
      dc[64] = int16_t(cr += dc[64]);
      dc += 128;
    }
    predictions_[0] = uint16_t(y), predictions_[1] = uint16_t(cb), predictions_[2] = uint16_t(cr);
    mcus -= count;
    mcus_to_restart_ -= count;
  }
}

}  // namespace pixfeed::jpeg
