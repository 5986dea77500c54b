#include "codecs/jpeg/samples.h"

#include <algorithm>

namespace pixfeed::jpeg {
namespace {

int divide_up(int a, int b) { return (a + b - 1) / b; }

}  // namespace

void Samples::start(const Header& header, int reduce, const Window& window) {
  header_ = &header;
  kernels_ = &active_kernels();
  for (int c = 0; c < header.channels; ++c)
    for (int k = 0; k < 64; ++k) quantizers_[c].values[kPlaces.of[k]] = header.components[c].quantizers[k];
  choose_sizes(reduce);
  const int margin = doubling_ == Doubling::across || doubling_ == Doubling::across_and_down;
  const int left = int(window.left), mcu_width = planes_[0].mcu_width;
  width_ = int(window.width);
  first_mcu_ = std::max(left - margin, 0) / mcu_width;
  mcu_count_ = std::min(divide_up(left + width_ + margin, mcu_width), header.mcu_columns()) - first_mcu_;
  left_ = left - first_mcu_ * mcu_width;
  kept_mcu_rows_ = doubling_ == Doubling::across_and_down ? 2 : 1;
  next_mcu_row_ = 0;
  next_mcu_ = 0;
  lay_out_planes();
  if (header.progressive) progressive_.start(header, first_mcu_, mcu_count_);
  else baseline_.start(header);
}

// These are libjpeg's choices. It shrinks 4:2:0 chroma less than luma instead of doubling it afterwards, and it
// filters only where blocks have several samples and rows have more than two.
void Samples::choose_sizes(int reduce) {
  const int across = header_->across, down = header_->down, size = 8 / reduce;
  const int chroma_size = down == 2 && reduce > 1 ? 2 * size : size;
  planes_[0] = {nullptr, 0, size, across * size, down * size};
  planes_[1] = planes_[2] = {nullptr, 0, chroma_size, chroma_size, chroma_size};
  chroma_width_ = divide_up(header_->width * chroma_size, 8 * across);
  chroma_height_ = divide_up(header_->height * chroma_size, 8 * down);
  if (chroma_size == across * size) doubling_ = Doubling::none;
  else if (size == 1 || chroma_width_ <= 2) doubling_ = Doubling::repeat;
  else doubling_ = down == 2 ? Doubling::across_and_down : Doubling::across;
}

void Samples::lay_out_planes() {
  // An odd number of cache lines spreads a block's rows over the cache.
  const auto padded = [](int width) { return ptrdiff_t{64} * (divide_up(width + kOverrun, 64) | 1); };
  const ptrdiff_t doubled_size = padded(mcu_count_ * planes_[0].mcu_width);
  ptrdiff_t offsets[3], size = kOverrun + 2 * doubled_size;
  for (int i = 0; i < header_->channels; ++i) {
    planes_[i].stride = padded(mcu_count_ * planes_[i].mcu_width);
    offsets[i] = size;
    size += planes_[i].stride * planes_[i].mcu_height * kept_mcu_rows_;
  }
  if (memory_.size() < size_t(size) + 64) memory_.resize(size + 64);
  uint8_t* const base = memory_.data() + (64 - reinterpret_cast<uintptr_t>(memory_.data()) % 64);
  doubled_[0] = base;
  doubled_[1] = base + doubled_size;
  for (int i = 0; i < header_->channels; ++i) planes_[i].origin = base + offsets[i];
}

YCbCrRow Samples::row(int y) {
  const int own = y / planes_[0].mcu_height;
  const int other = doubling_ == Doubling::across_and_down ? farther_chroma_row(y) / 8 : own;
  for (int mcu_row = std::max(std::min(own, other), next_mcu_row_); mcu_row <= std::max(own, other); ++mcu_row) decode_mcu_row(mcu_row);
  const uint8_t* const luma = plane_row(0, y) + left_;
  if (header_->channels == 1) return {luma, nullptr, nullptr};
  return {luma, chroma_row(1, y), chroma_row(2, y)};
}

void Samples::decode_mcu_row(int mcu_row) {
  if (header_->progressive) transform_progressive(mcu_row);
  else transform_baseline(mcu_row);
  if (doubling_ != Doubling::none) repeat_chroma_edges(mcu_row);
  next_mcu_row_ = mcu_row + 1;
}

void Samples::transform_baseline(int mcu_row) {
  const int blocks_per_mcu = header_->blocks_per_mcu(), across = header_->across, down = header_->down;
  const int first = mcu_row * header_->mcu_columns() + first_mcu_;
  baseline_.skip(first - next_mcu_);
  const int strips = divide_up(mcu_count_, kStripBlocks / blocks_per_mcu), most = divide_up(mcu_count_, strips);
  // A luma block's neighbour is in the same MCU, or in the next.
  const int to_second = across == 2 ? 1 : blocks_per_mcu, to_third = (across == 2 ? 1 : 2) * blocks_per_mcu;
  for (int done = 0; done < mcu_count_; done += most) {
    const int count = std::min(most, mcu_count_ - done);
    Block* block = baseline_.read(count);
    for (int y = 0; y < down; ++y, block += across)
      transform(0, mcu_row * down + y, done * across, block, count * across, to_second, to_third);
    for (int c = 1; c < header_->channels; ++c) transform(c, mcu_row, done, block++, count, blocks_per_mcu, 2 * blocks_per_mcu);
  }
  next_mcu_ = first + mcu_count_;
}

void Samples::transform_progressive(int mcu_row) {
  progressive_.read(mcu_row);
  // Blocks that only fill an MCU are left out. Some scans skip them, so their DCs can be out of range.
  const int across = header_->across, down = header_->down;
  const int rows = std::min(down, divide_up(header_->height, 8) - mcu_row * down);
  const int columns = std::min(mcu_count_ * across, divide_up(header_->width, 8) - first_mcu_ * across);
  for (int y = 0; y < rows; ++y) transform(0, mcu_row * down + y, 0, progressive_.blocks(0, y), columns, 1, 2);
  for (int c = 1; c < header_->channels; ++c) transform(c, mcu_row, 0, progressive_.blocks(c, 0), mcu_count_, 1, 2);
}

// Columns count from the first MCU.
void Samples::transform(int component, int block_row, int block_column, Block* blocks, int count, int to_second, int to_third) {
  const int size = planes_[component].block_size;
  uint8_t* const out = plane_row(component, block_row * size) + block_column * size;
  const BlockRow row{blocks, &quantizers_[component], count, to_second, to_third, out, planes_[component].stride};
  if (!kernels_->inverse_dct(size, row)) throw Declined();
}

// The filters see the image's first and last samples twice. At an edge inside the image the copy goes unused.
void Samples::repeat_chroma_edges(int mcu_row) {
  const int size = planes_[1].block_size, end = std::min(chroma_width_ - first_mcu_ * size, mcu_count_ * size);
  for (int component = 1; component < 3; ++component) {
    for (int y = mcu_row * size; y < (mcu_row + 1) * size; ++y) {
      uint8_t* const samples = plane_row(component, y);
      samples[-1] = samples[0];
      samples[end] = samples[end - 1];
    }
  }
}

uint8_t* Samples::plane_row(int component, int y) const {
  const Plane& plane = planes_[component];
  return plane.origin + (y & (plane.mcu_height * kept_mcu_rows_ - 1)) * plane.stride;
}

const uint8_t* Samples::chroma_row(int component, int y) {
  if (doubling_ == Doubling::none) return plane_row(component, y) + left_;
  const int first = left_ / 2, count = divide_up(left_ + width_, 2) - first;
  const uint8_t* const nearer = plane_row(component, header_->down == 2 ? y / 2 : y) + first;
  uint8_t* const out = doubled_[component - 1];
  if (doubling_ == Doubling::repeat) kernels_->double_by_repeating(nearer, count, out);
  else if (doubling_ == Doubling::across) kernels_->double_across(nearer, count, out);
  else kernels_->double_across_and_down(nearer, plane_row(component, farther_chroma_row(y)) + first, count, out);
  return out + left_ % 2;
}

int Samples::farther_chroma_row(int y) const { return std::clamp(y / 2 + (y % 2 ? 1 : -1), 0, chroma_height_ - 1); }

}  // namespace pixfeed::jpeg
