#include "codecs/png/pixels.h"

#include <algorithm>
#include <cstring>

namespace pixfeed::png {

using codec::Form;
using interleaved::Arrangement, interleaved::kReadSlack;

void Pixels::start(const Header& header, Form form, int64_t left, int64_t count) {
  kernels_ = &interleaved::active_kernels();
  header_ = &header;
  left_ = size_t(left);
  count_ = size_t(count);
  const int sample_bytes = header.depth == 16 ? 2 : 1, highest = (1 << header.depth) - 1;
  const int scale = header.depth < 8 && !header.palette.data ? 255 / highest : 1;
  if (header.depth < 8) {
    fill_unpacking_table(scale);
    unpacked_.resize(std::max(unpacked_.size(), count_ + 16 + kReadSlack));
  }
  looks_up_ = header.palette.data && form != Form::indices;
  if (looks_up_) {
    fill_palette();
    looked_up_.resize(std::max(looked_up_.size(), 4 * count_ + kReadSlack));
  }
  arrange(form, looks_up_ ? 4 : header.samples, sample_bytes);

  const bool has_key = header.transparency.data && !header.palette.data;
  alpha_bytes_ = !has_key ? 0 : form == Form::samples ? sample_bytes : form == Form::rgba;
  for (int i = 0; has_key && i < header.samples * sample_bytes; ++i) {
    const uint8_t* const key = header.transparency.data;
    key_[i] = sample_bytes == 2 ? key[i] : uint8_t((key[2 * i + 1] & highest) * scale);
  }
}

void Pixels::to_pixels(const uint8_t* row, uint8_t* pixels) {
  const uint8_t* const stored = whole_bytes(row);
  if (is_copy_) std::memcpy(pixels, stored, count_ * arrangement_.to);
  else kernels_->to_pixels(arrangement_, stored, count_, pixels);
  if (alpha_bytes_) apply_key(stored, pixels);
}

void Pixels::to_planes(const uint8_t* row, uint8_t* const* planes) { kernels_->to_planes(arrangement_, whole_bytes(row), count_, planes); }

void Pixels::fill_unpacking_table(int scale) {
  const int depth = header_->depth;
  for (int byte = 0; byte < 256; ++byte)
    for (int i = 0; i * depth < 8; ++i) unpacking_[byte][i] = uint8_t(((byte << i * depth & 255) >> (8 - depth)) * scale);
}

// As in Pillow, entries that are missing are opaque black.
void Pixels::fill_palette() {
  const Bytes colours = header_->palette, alphas = header_->transparency;
  for (size_t i = 0; i < 256; ++i) {
    for (size_t c = 0; c < 3; ++c) palette_[i][c] = 3 * i < colours.size ? colours.data[3 * i + c] : 0;
    palette_[i][3] = i < alphas.size ? alphas.data[i] : 255;
  }
}

// `samples` is the number in each pixel that whole_bytes gives.
void Pixels::arrange(Form form, int samples, int sample_bytes) {
  arrangement_ = {samples * sample_bytes, 0, {}};
  const auto add = [&](int sample) {
    const auto pick = [&](int byte) { return sample < 0 ? Arrangement::kOpaque : uint8_t(sample * sample_bytes + byte); };
    // The file has the high byte first, and this CPU last.
    if (form == Form::samples && sample_bytes == 2) arrangement_.picks[arrangement_.to++] = pick(1);
    arrangement_.picks[arrangement_.to++] = pick(0);
  };
  const int colours = form == Form::grey || form == Form::indices ? 1 : form == Form::samples ? header_->colours() : 3;
  for (int c = 0; c < colours; ++c) add(samples < 3 ? 0 : form == Form::bgr ? 2 - c : c);
  if (form == Form::rgba || (form == Form::samples && header_->is_transparent())) add(samples % 2 ? -1 : samples - 1);

  is_copy_ = arrangement_.from == arrangement_.to;
  for (int i = 0; i < arrangement_.to; ++i) is_copy_ &= arrangement_.picks[i] == i;
}

// The wanted pixels, with samples of fewer than 8 bits spread out, and indices turned to RGBA if colours are wanted.
const uint8_t* Pixels::whole_bytes(const uint8_t* row) {
  const size_t count = count_, first_bit = left_ * header_->samples * header_->depth;
  const uint8_t* stored = row + first_bit / 8;
  if (header_->depth < 8) {
    const size_t in_byte = 8 / header_->depth, skipped = left_ % in_byte;
    uint8_t* const unpacked = unpacked_.data();
    for (size_t x = 0; x < skipped + count; x += in_byte) std::memcpy(unpacked + x, unpacking_[*stored++], 8);
    stored = unpacked + skipped;
  }
  if (!looks_up_) return stored;
  uint8_t* const colours = looked_up_.data();
  for (size_t x = 0; x < count; ++x) std::memcpy(colours + 4 * x, palette_[stored[x]], 4);
  return colours;
}

void Pixels::apply_key(const uint8_t* stored, uint8_t* pixels) const {
  const size_t from = arrangement_.from, to = arrangement_.to;
  for (size_t x = 0; x < count_; ++x) {
    size_t same = 0;
    while (same < from && stored[x * from + same] == key_[same]) ++same;
    if (same == from) pixels[(x + 1) * to - 1] = pixels[(x + 1) * to - alpha_bytes_] = 0;
  }
}

}  // namespace pixfeed::png
