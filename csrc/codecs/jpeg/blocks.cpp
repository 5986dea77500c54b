#include "codecs/jpeg/blocks.h"

#include <algorithm>
#include <climits>

namespace pixfeed::jpeg {

void Blocks::start(const Header& header) {
  header_ = &header;
  scan_.start(header);
  run_ = {};
  position_ = 0;
  mcus_to_restart_ = 0;
  kernels_ = &active_kernels();
  std::fill(strip_.begin(), strip_.end(), Block{});  // a declined file may have left values
}

// Offers run after run to `use`, until it leaves a token that lies beyond the next MCUs.
template <class Use> void Blocks::take_tokens(int mcus, Use use) {
  const int length = 64 * mcus * header_->blocks_per_mcu();
  while (run_.begin != run_.end || scan_.next(run_)) {
    run_.begin = use(uint16_t(run_.start + (position_ - run_.first)), length);
    if (run_.begin != run_.end) break;
  }
  position_ += length;
}

Block* Blocks::read(int mcus) {
  int16_t* const strip = reinterpret_cast<int16_t*>(strip_.data());
  take_tokens(mcus, [&](uint16_t origin, int length) { return kernels_->scatter(run_.begin, run_.end, origin, length, strip); });
  for (int done = 0; done < mcus;) {
    const int count = take_from_interval(mcus - done);
    predict(&strip_[done * header_->blocks_per_mcu()], count);
    done += count;
  }
  return strip_.data();
}

void Blocks::skip(int mcus) {
  const int blocks_per_mcu = header_->blocks_per_mcu();
  while (mcus > 0) {
    const int count = take_from_interval(std::min(mcus, kMostSkippedBlocks / blocks_per_mcu));
    take_tokens(count, [&](uint16_t origin, int length) {
      return kernels_->add_dcs(run_.begin, run_.end, origin, length, blocks_per_mcu, predictions_);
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
    mcus_to_restart_ = header_->tables.restart_interval ? header_->tables.restart_interval : INT_MAX;
    predictions_[0] = predictions_[1] = predictions_[2] = 0;
  }
  const int count = std::min(mcus, mcus_to_restart_);
  mcus_to_restart_ -= count;
  return count;
}

void Blocks::predict(Block* block, int mcus) {
  const int luma_blocks = header_->across * header_->down, channels = header_->channels;
  uint16_t y = predictions_[0], cb = predictions_[1], cr = predictions_[2];
  const auto add = [&](uint16_t& prediction) {
    int16_t& dc = block++->values[0];
    dc = int16_t(prediction += dc);
  };
  for (int mcu = 0; mcu < mcus; ++mcu) {
    for (int i = 0; i < luma_blocks; ++i) add(y);
    if (channels == 3) add(cb), add(cr);
  }
  predictions_[0] = y, predictions_[1] = cb, predictions_[2] = cr;
}

}  // namespace pixfeed::jpeg
