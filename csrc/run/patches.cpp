#include "run/patches.h"

#include <cstring>
#include <utility>

#include "base/image/buffer.h"
#include "run/values.h"

namespace pixfeed::run {
namespace {

constexpr size_t kKeptBytes = size_t{32} << 20;
constexpr int64_t kCachedBytes = 12 << 20;  // about what a last-level cache has room for
// The rows of a patch up to this size are lined up first, because the kernel is slow on a few values at a time.
constexpr int kSmallSide = 32;

thread_local Buffer canvas_memory;

// `from` is planar. `look_up(channel, pointer)` gives a sample as bits.
template <class Sample, class LookUp> void write_samples(const View& from, const View& to, LookUp look_up) {
  constexpr ptrdiff_t kSize = sizeof(Sample);
  const ptrdiff_t width = to.width, in_step = from.pixel_step, out_step = to.pixel_step;
  if (to.channels == 3 && to.channel_step == kSize && out_step == 3 * kSize) {
    for (int64_t y = 0; y < to.height; ++y) {
      const uint8_t *red = from.row(y, 0), *green = from.row(y, 1), *blue = from.row(y, 2);
      uint8_t* out = to.row(y, 0);
      for (ptrdiff_t x = 0; x < width * in_step; x += in_step, out += 3 * kSize) {
        const Sample r = look_up(0, red + x), g = look_up(1, green + x), b = look_up(2, blue + x);
        std::memcpy(out, &r, kSize), std::memcpy(out + kSize, &g, kSize), std::memcpy(out + 2 * kSize, &b, kSize);
      }
    }
    return;
  }
  for (int c = 0; c < to.channels; ++c) {
    for (int64_t y = 0; y < to.height; ++y) {
      const uint8_t* in = from.row(y, c);
      uint8_t* out = to.row(y, c);
      for (ptrdiff_t x = 0; x < width; ++x) {
        const Sample sample = look_up(c, in + x * in_step);
        std::memcpy(out + x * out_step, &sample, kSize);
      }
    }
  }
}

template <class Sample> void write_patch(const View& from, const View& to, const uint8_t* table) {
  const auto load = [](const uint8_t* at) {
    Sample sample;
    std::memcpy(&sample, at, sizeof sample);
    return sample;
  };
  if (table) write_samples<Sample>(from, to, [=](int c, const uint8_t* in) { return load(table + (c * 256 + *in) * sizeof(Sample)); });
  else write_samples<Sample>(from, to, [=](int, const uint8_t* in) { return load(in); });
}

// The planes of a small patch, each with its rows end to end.
struct LinedUp {
  static constexpr int kChannels = 4, kPlane = kSmallSide * (kSmallSide + 1) + Buffer::kSlack;
  alignas(64) uint8_t planes[kChannels][kPlane] = {};

  static bool takes(const View& to) {
    return to.row_step == to.width * to.pixel_step && to.width <= kSmallSide && to.height <= kSmallSide && to.channels <= kChannels;
  }

  // Each row overwrites the excess of the one before, because a copy of fixed size is one instruction.
  template <size_t Bytes> void fill(const View& from) {
    const ptrdiff_t width = from.width, height = from.height, step = from.row_step;
    for (int c = 0; c < from.channels; ++c) {
      const uint8_t* in = from.row(0, c);
      for (ptrdiff_t y = 0; y < height; ++y) std::memcpy(planes[c] + y * width, in + y * step, Bytes);
    }
  }
};

// Several samples are read before any is written, so that no read has to wait behind a write.
void look_up_halves(const uint8_t* in, const uint8_t* table, ptrdiff_t count, uint8_t* out) {
  constexpr ptrdiff_t kRun = 8;
  ptrdiff_t x = 0;
  for (; x + kRun <= count; x += kRun) {
    uint16_t run[kRun];
    for (ptrdiff_t k = 0; k < kRun; ++k) std::memcpy(run + k, table + 2 * in[x + k], 2);
    std::memcpy(out + 2 * x, run, sizeof run);
  }
  for (; x < count; ++x) std::memcpy(out + 2 * x, table + 2 * in[x], 2);
}

// From bytes to planes. `convert(channel, in, count, out)` does one run of samples.
template <class Convert> void write_planes(const View& from, const View& to, PatchLayout::Axis repeats, LinedUp& lines, Convert convert) {
  const bool lined_up = LinedUp::takes(to);
  const ptrdiff_t runs = lined_up ? 1 : to.height, length = lined_up ? to.height * to.width : to.width;
  if (lined_up) to.width <= 16 ? lines.fill<16>(from) : lines.fill<kSmallSide>(from);
  for (int c = 0; c < to.channels; ++c) {
    for (int64_t y = 0; y < runs; ++y) {
      uint8_t* out = to.row(y, c);
      convert(c, lined_up ? lines.planes[c] : from.row(y, c), length, out);
      for (int64_t t = 1; t < repeats.count; ++t) std::memcpy(out + t * repeats.step, out, size_t(length * to.pixel_step));
    }
  }
}

bool treats_channels_alike(const ValueTable& table, int channels) {
  const size_t size = table.samples.size(), each = size / size_t(channels);
  return std::memcmp(table.samples.data(), table.samples.data() + each, size - each) == 0;
}

// Interleaved pixels as one channel that is so many times as wide.
View as_one_plane(View view) {
  view.width *= std::exchange(view.channels, 1);
  view.pixel_step = view.sample_size();
  return view;
}

}  // namespace

View PatchLayout::picture() const {
  View whole = first;
  whole.height *= groups_down.count * patches_down.count;
  whole.width *= groups_across.count * patches_across.count;
  return whole;
}

PatchWriter::PatchWriter(plan::Plan& plan, const PatchLayout& layout) : layout_(layout), maps_(plan.stop_at_bytes()) {
  const View& patch = layout.first;
  const bool channels_last = patch.channel_step == patch.sample_size() && patch.pixel_step == patch.channels * patch.channel_step;
  as_one_plane_ = channels_last && plan.dtype() == Dtype::uint8 &&
                  treats_channels_alike(value_table(maps_, patch.channels, patch.dtype), patch.channels);
  canvas_ = as_one_plane_ ? canvas_memory.interleaved(plan.size(), plan.channels(), plan.dtype())
                          : canvas_memory.planar(plan.size(), plan.channels(), plan.dtype());
}

PatchWriter::~PatchWriter() {
  if (canvas_memory.capacity() > kKeptBytes) canvas_memory = {};
}

bool PatchWriter::borrow(const plan::Plan& plan, const View& source) {
  const auto& operations = plan.operations();
  // The rows of small patches are read past their ends, which only the canvas allows.
  const bool fits = !as_one_plane_ && layout_.first.width > kSmallSide && source.data && source.dtype == Dtype::uint8 &&
                    canvas_.dtype == Dtype::uint8 && source.pixel_step == 1 && source.channels == canvas_.channels &&
                    source.size() == canvas_.size();
  if (!fits || operations.size() != 1 || !std::get<plan::Stage>(operations.front()).does_nothing()) return false;
  canvas_ = source;
  return true;
}

void PatchWriter::write() const {
  const auto& [patch, groups_down, groups_across, down, across, repeats] = layout_;
  const View first = as_one_plane_ ? as_one_plane(patch) : patch, canvas = as_one_plane_ ? as_one_plane(canvas_) : canvas_;
  const bool looks_up = !maps_.empty() || canvas_.dtype != first.dtype;
  const ValueTable* table = looks_up ? &value_table(maps_, patch.channels, first.dtype) : nullptr;
  const int size = first.sample_size();
  const bool by_formula = table && !table->formulas.empty() && size == 4;
  const bool by_planes = canvas_.dtype == Dtype::uint8 && first.pixel_step == size && (by_formula || size == 2 || !table);
  const bool by_kernel = by_planes && by_formula && first.row_step == first.width * size;
  const bool is_past_cache = canvas.height * canvas.width * canvas.channels * size > kCachedBytes;
  const resample::Kernels& kernels = resample::active_kernels();
  const auto convert = [&](int c, const uint8_t* in, ptrdiff_t count, uint8_t* out) {
    if (by_formula) return kernels.normalize(in, table->formulas[size_t(c)], count, reinterpret_cast<float*>(out));
    if (!table) return void(std::memcpy(out, in, size_t(count)));
    look_up_halves(in, table->samples.data() + c * 512, count, out);
  };
  LinedUp lines;
  const auto by_sample = size == 1 ? write_patch<uint8_t> : size == 2 ? write_patch<uint16_t> : write_patch<uint32_t>;
  for (int64_t group_y = 0; group_y < groups_down.count; ++group_y) {
    for (int64_t group_x = 0; group_x < groups_across.count; ++group_x) {
      for (int64_t y = 0; y < down.count; ++y) {
        for (int64_t x = 0; x < across.count; ++x) {
          const int64_t top = (group_y * down.count + y) * first.height, left = (group_x * across.count + x) * first.width;
          const View from = canvas.window({top, left, first.height, first.width});
          View to = first;
          to.data += group_y * groups_down.step + group_x * groups_across.step + y * down.step + x * across.step;
          for (int c = 0; by_kernel && c < to.channels; ++c) {
            float* const out = reinterpret_cast<float*>(to.row(0, c));
            kernels.normalize_patch(
                {from.row(0, c), from.row_step, to.height, to.width, out, repeats.count, repeats.step / size, is_past_cache},
                table->formulas[size_t(c)]);
          }
          if (by_planes && !by_kernel) write_planes(from, to, repeats, lines, convert);
          for (int64_t t = 0; !by_planes && t < repeats.count; ++t, to.data += repeats.step)
            by_sample(from, to, table ? table->samples.data() : nullptr);
        }
      }
    }
  }
}

}  // namespace pixfeed::run
