#include "codecs/png/rows.h"

#include <algorithm>
#include <cstring>

#include "codecs/interleaved/kernels.h"

namespace pixfeed::png {

void Rows::start(const Kernels& kernels, const Header& header, int64_t bottom, int64_t right) {
  kernels_ = &kernels;
  height_ = header.height;
  bottom_ = bottom;
  next_ = count_ = 0;
  stored_size_ = header.bytes_of(header.width);
  needed_size_ = header.bytes_of(right);
  step_ = int(header.bytes_of(1));

  const size_t margin = (size_t(kernels.band_rows / 16 * lag_of(step_)) + 63) / 64 * 64;
  // An odd number of cache lines, so that the rows of a band do not all fall in the same sets of the cache.
  const size_t stride = ((needed_size_ + 2 * margin + 63) / 64 | 1) * 64;
  const size_t held = size_t(std::min<int64_t>(bottom, kernels.band_rows)) + 2;
  storage_.resize(std::max(storage_.size(), 64 + held * stride + interleaved::kReadSlack));
  uint8_t* const first = storage_.data() + (0 - reinterpret_cast<uintptr_t>(storage_.data())) % 64;
  for (size_t i = 0; i < held; ++i) {
    std::memset(first + i * stride, 0, margin);
    (i + 1 < held ? rows_[i] : spare_) = first + i * stride + margin;
  }
  std::memset(rows_[0], 0, needed_size_);
  inflater_.start(kernels, header.pixel_chunks);
}

const uint8_t* Rows::row(int64_t y) {
  while (y >= next_) read_band();
  return rows_[count_ + 1 - (next_ - y)];
}

void Rows::finish() {
  while (next_ < height_) read_row(nullptr);
  inflater_.finish();
}

// Returns its filter.
uint8_t Rows::read_row(uint8_t* row) {
  uint8_t filter;
  inflater_.read(&filter, 1);
  if (filter > kPaeth) throw Declined();
  inflater_.read(row, needed_size_);
  inflater_.read(nullptr, stored_size_ - needed_size_);
  ++next_;
  return filter;
}

// A row that does not depend on itself is quicker alone. Any other begins a full band.
void Rows::read_band() {
  std::swap(rows_[0], rows_[count_]);
  uint8_t filters[kMostBandRows];
  filters[0] = read_row(rows_[1]);
  count_ = 1;
  if (filters[0] == kNone) return;
  if (filters[0] == kUp) return kernels_->unfilter_up(rows_[1], rows_[0], needed_size_);
  for (; count_ < kernels_->band_rows && next_ < bottom_; ++count_) filters[count_] = read_row(rows_[count_ + 1]);
  kernels_->unfilter({rows_ + 1, spare_, filters, count_, step_, needed_size_});
}

}  // namespace pixfeed::png
