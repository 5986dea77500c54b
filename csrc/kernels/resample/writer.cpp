#include "kernels/resample/writer.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/image/samples.h"

namespace pixfeed::resample {
namespace {

void write_channel(const uint8_t* in, ptrdiff_t in_step, const uint8_t* table, uint8_t* out, const View& target) {
  const ptrdiff_t out_step = target.pixel_step, width = target.width;
  const int size = target.sample_size();
  if (!table && in_step == size && out_step == size) {
    std::memcpy(out, in, static_cast<size_t>(width * size));
  } else if (!table && size == 1 && out_step == 1) {
    active_kernels().line_up(in, in_step, width, out);
  } else if (!table && size == 1 && out_step == -1) {
    active_kernels().line_up(in + (width - 1) * in_step, -in_step, width, out - (width - 1));
  } else {
    with_sample_type(size, [=](auto sample) {
      constexpr size_t kSize = sizeof sample;
      if (table) {
        for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(out + x * out_step, table + in[x * in_step] * kSize, kSize);
      } else {
        for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(out + x * out_step, in + x * in_step, kSize);
      }
    });
  }
}

// The kernel reads and writes forwards, so spread or mirrored bytes are lined up in `scratch` first.
void normalize_channel(const uint8_t* in, ptrdiff_t in_step, const Formula& formula, uint8_t* out, const View& target, uint8_t* scratch) {
  const ptrdiff_t width = target.width;
  if (target.pixel_step < 0) in += (width - 1) * in_step, in_step = -in_step, out -= (width - 1) * 4;
  if (in_step != 1) {
    active_kernels().line_up(in, in_step, width, scratch);
    in = scratch;
  }
  active_kernels().normalize(in, formula, width, reinterpret_cast<float*>(out));
}

// The rows after the first are copies of it, where a row of a plane, or of whole pixels, has no gaps.
void fill_window(const View& canvas, Window window, const uint8_t* fill) {
  const ptrdiff_t size = canvas.sample_size();
  const bool is_packed = canvas.channels > 1 && canvas.channel_step == size && canvas.pixel_step == canvas.channels * size;
  const bool pays = is_packed ? window.width > 0 : canvas.pixel_step == size && window.width > 16;  // a call for each row
  const int64_t copies = pays ? std::max<int64_t>(window.height - 1, 0) : 0;
  window.height -= copies;
  with_sample_type(canvas.sample_size(), [&](auto sample) {
    const ptrdiff_t step = canvas.pixel_step, width = window.width;
    for (int64_t y = window.top; y < window.top + window.height && width > 0; ++y) {
      for (int c = 0; c < canvas.channels; ++c) {
        std::memcpy(&sample, fill + c * sizeof sample, sizeof sample);
        const auto value = sample;
        uint8_t* out = canvas.data + y * canvas.row_step + window.left * step + c * canvas.channel_step;
        if (step == sizeof value) {  // a constant step lets the compiler use wide stores
          for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(out + x * sizeof value, &value, sizeof value);
        } else {
          for (ptrdiff_t x = 0; x < width; ++x) std::memcpy(out + x * step, &value, sizeof value);
        }
      }
    }
  });
  for (int c = 0; c < (is_packed ? 1 : canvas.channels); ++c) {
    for (int64_t y = 1; y <= copies; ++y) {
      uint8_t* const first = canvas.row(window.top, c) + window.left * canvas.pixel_step;
      std::memcpy(first + y * canvas.row_step, first, size_t(window.width * canvas.pixel_step));
    }
  }
}

// To a target with two to four interleaved channels, as bytes or by formulas. It may be mirrored, and its channels reversed.
void write_pixels(Rows& rows, const View& target, const Formula* given) {
  const Kernels& kernels = active_kernels();
  const RowFormat from = rows.shape.format;
  const int channels = target.channels;
  const bool mirrored = target.pixel_step < 0, backwards = target.channel_step < 0;
  const auto channel_at = [&](int place) { return backwards ? channels - 1 - place : place; };
  Formula formulas[4];
  for (int c = 0; c < channels && given; ++c) formulas[c] = given[channel_at(c)];
  const size_t bytes = size_t(target.width * channels);
  std::vector<uint8_t> scratch(2 * bytes);
  for (int64_t y = 0; y < target.height; ++y) {
    uint8_t* const out = target.row(y, channel_at(0)) + (mirrored ? (target.width - 1) * target.pixel_step : 0);
    const uint8_t* in = rows.row(y);
    if (is_planar(from)) {
      const uint8_t* planes[4];
      for (int c = 0; c < channels; ++c) planes[c] = in + channel_offset(from, from.channels == 1 ? 0 : channel_at(c));
      uint8_t* const to = mirrored || given ? scratch.data() : out;
      kernels.interleave(planes, channels, target.width, to), in = to;
    }
    if (uint8_t* const to = given ? scratch.data() + bytes : out; mirrored) kernels.mirror_pixels(in, channels, target.width, to), in = to;
    if (given) kernels.normalize_pixels(in, formulas, channels, target.width, reinterpret_cast<float*>(out));
    else if (in != out) std::memcpy(out, in, bytes);
  }
}

}  // namespace

void write_bytes(Rows& rows, const View& target, const uint8_t* table, const Formula* formulas) {
  const RowFormat from = rows.shape.format;
  const int channels = target.channels;
  const bool aligned = (reinterpret_cast<intptr_t>(target.data) | target.row_step | target.channel_step) % 4 == 0;
  const bool is_packed = channels >= 2 && channels <= 4 && std::abs(target.channel_step) == target.sample_size() &&
                         std::abs(target.pixel_step) == channels * target.sample_size();
  const bool same_order =
      from.channels == channels && from.pixel_step == channels && from.channel_step * target.sample_size() == target.channel_step;
  if (is_packed && (is_planar(from) || same_order) && (!table || (formulas && aligned))) return write_pixels(rows, target, formulas);
  const bool by_formula = formulas && aligned && target.sample_size() == 4 && std::abs(target.pixel_step) == 4;
  std::vector<uint8_t> scratch(by_formula ? target.width : 0);
  for (int64_t y = 0; y < target.height; ++y) {
    const uint8_t* in = rows.row(y);
    const auto input = [&](int c) { return in + channel_offset(from, from.channels == 1 ? 0 : c); };
    uint8_t* out = target.data + y * target.row_step;
    if (by_formula) {
      for (int c = 0; c < channels; ++c)
        normalize_channel(input(c), from.pixel_step, formulas[c], out + c * target.channel_step, target, scratch.data());
    } else {
      for (int c = 0; c < channels; ++c)
        write_channel(input(c), from.pixel_step, table ? table + c * 256 * target.sample_size() : nullptr, out + c * target.channel_step,
                      target);
    }
  }
}

void write_floats(Rows& rows, const View& target, const FloatMap& map) {
  const RowFormat from = rows.shape.format;
  std::vector<float> values(size_t(target.width));
  for (int64_t y = 0; y < target.height; ++y) {
    const uint8_t* row = rows.row(y);
    for (int c = 0; c < target.channels; ++c) {
      const uint8_t* in = row + channel_offset(from, from.channels == 1 ? 0 : c);
      if (is_planar(from)) std::memcpy(values.data(), in, 4 * values.size());
      else
        for (int64_t x = 0; x < target.width; ++x) std::memcpy(&values[size_t(x)], in + x * from.pixel_step, 4);
      if (map) map(c, values.data(), target.width);
      store_samples(values.data(), target.width, target.dtype, target.row(y, c), target.pixel_step);
    }
  }
}

void fill_around(const View& canvas, const Window& content, const uint8_t* fill) {
  const int64_t bottom = content.top + content.height, right = content.left + content.width;
  fill_window(canvas, {0, 0, content.top, canvas.width}, fill);
  fill_window(canvas, {content.top, 0, content.height, content.left}, fill);
  fill_window(canvas, {content.top, right, content.height, canvas.width - right}, fill);
  fill_window(canvas, {bottom, 0, canvas.height - bottom, canvas.width}, fill);
}

}  // namespace pixfeed::resample
