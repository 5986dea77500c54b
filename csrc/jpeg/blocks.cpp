#include "jpeg/blocks.h"

#include <algorithm>
#include <climits>

namespace pixfeed::jpeg {

void Blocks::start(const Header& header) {
  header_ = &header;
  scan_.start(header);
  run_ = {};
  position_ = 0;
  mcus_to_restart_ = 0;
  *strip_ = {};  // a declined file may have left values
  for (int i = 0; i < 64; ++i) {
    const int row = place_of(i) / 8, column = place_of(i) % 8;
    for (int component = 0; component < header.channels; ++component)
      quantizers_[component][row / 2 * 16 + 2 * column + row % 2] = header.components[component].quantizers[i];
  }
}

// Offers run after run to `use`, until it leaves a token that lies beyond the next MCUs.
template <class Use>
void Blocks::take_tokens(int mcus, Use use) {
  const int length = 64 * mcus * header_->blocks_per_mcu();
  while (run_.begin != run_.end || scan_.next(run_)) {
    run_.begin = use(uint16_t(run_.start + (position_ - run_.first)), length);
    if (run_.begin != run_.end) break;
  }
  position_ += length;
}

Token* Blocks::read(int mcus) {
  Token* const strip = strip_->tokens;
  take_tokens(mcus, [&](uint16_t origin, int length) { return scatter(run_.begin, run_.end, origin, length, strip); });
  for (int done = 0; done < mcus;) {
    const int count = take_from_interval(mcus - done);
    predict(strip + 64 * done * header_->blocks_per_mcu(), count);
    done += count;
  }
  return strip;
}

void Blocks::skip(int mcus) {
  const int blocks_per_mcu = header_->blocks_per_mcu();
  while (mcus > 0) {
    const int count = take_from_interval(std::min(mcus, kMostSkippedBlocks / blocks_per_mcu));
    take_tokens(count, [&](uint16_t origin, int length) {
      return add_dcs(run_.begin, run_.end, origin, length, blocks_per_mcu, predictions_);
    });
    mcus -= count;
  }
}

void Blocks::finish() {
  while (scan_.next(run_)) continue;
}

// Counts off up to `mcus` MCUs of one restart interval.
int Blocks::take_from_interval(int mcus) {
  if (mcus_to_restart_ == 0) {
    mcus_to_restart_ = header_->restart_interval ? header_->restart_interval : INT_MAX;
    predictions_[0] = predictions_[1] = predictions_[2] = 0;
  }
  const int count = std::min(mcus, mcus_to_restart_);
  mcus_to_restart_ -= count;
  return count;
}

void Blocks::predict(Token* dc, int mcus) {
  const int luma_blocks = header_->across * header_->down, channels = header_->channels;
  constexpr Token kValue = make_token(0, 0xffff);
  Token y = make_token(0, predictions_[0]), cb = make_token(0, predictions_[1]), cr = make_token(0, predictions_[2]);
  for (int mcu = 0; mcu < mcus; ++mcu) {
    for (int block = 0; block < luma_blocks; ++block, dc += 64) *dc = y += *dc & kValue;
    if (channels == 1) continue;
    dc[0] = cb += dc[0] & kValue;
    dc[64] = cr += dc[64] & kValue;
    dc += 128;
  }
  predictions_[0] = value_of(y);
  predictions_[1] = value_of(cb);
  predictions_[2] = value_of(cr);
}

}  // namespace pixfeed::jpeg
