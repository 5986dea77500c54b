#include "codecs/jpeg/huffman/chunk.h"

#include <cstring>

#include "codecs/jpeg/kernels/kernels.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::jpeg {

void Chunk::start(Bytes scan) {
  source_ = scan.data;
  source_end_ = scan.data + scan.size;
  markers_.clear();
  passed_ = 0;
  next_restart_ = 0;
  ended_ = false;
  size_ = 0;
}

uint32_t Chunk::advance(uint32_t bit) {
  const uint32_t dropped = bit / 8;
  markers_.erase(markers_.begin(), markers_.begin() + passed_);
  passed_ = 0;
  if (bit > bits() || (!markers_.empty() && markers_[0] < bit)) throw Declined();  // a symbol ran into a marker
  for (uint32_t& marker : markers_) marker -= 8 * dropped;
  size_ -= dropped;
  std::memmove(data_.data(), data_.data() + dropped, size_);

  // Chunks of equal size, because a short last one would spend most of its time on joins.
  const size_t left = source_end_ - source_, chunks = left / kMostBytes + 1;
  const uint8_t* const stop = source_ + (left + chunks - 1) / chunks;
  do {
    size_ += uint32_t(active_kernels().unstuff(source_, stop, source_end_, data_.data() + size_));
    if (source_ < stop || source_ == source_end_) read_marker();
  } while (!ended_ && source_ < stop);
  std::memset(data_.data() + size_, 0xff, kTrailingOnes);
  return bit % 8;
}

void Chunk::read_marker() {
  if (source_end_ - source_ < 2) throw Declined();
  ended_ = source_[1] == kEndOfImage;
  if (!ended_ && source_[1] != kFirstRestart + next_restart_) throw Declined();
  next_restart_ = (next_restart_ + 1) % 8;
  source_ += 2;
  markers_.push_back(bits());
  data_[size_++] = 0xff;
  data_[size_++] = 0xff;
}

uint32_t Chunk::pass_marker(uint32_t bit) {
  if (!is_at_marker(bit)) throw Declined();
  return markers_[passed_++] + kMarkerBits;
}

std::vector<uint8_t> Chunk::take_rest(uint32_t byte) {
  std::vector<uint8_t> rest;
  for (; passed_ == markers_.size(); byte = 0, advance(bits())) rest.insert(rest.end(), data() + byte, data() + size_);
  if (!ended_ || passed_ + 1 != markers_.size() || markers_[passed_] / 8 < byte) throw Declined();
  rest.insert(rest.end(), data() + byte, data() + markers_[passed_++] / 8);
  return rest;
}

}  // namespace pixfeed::jpeg
