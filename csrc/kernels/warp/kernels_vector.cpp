// Pillow interpolates in float64 and truncates. Here each sample is estimated with 16-bit weights and float32, along
// with a bound on the error. Only a sample whose estimate is within that bound of a whole number, under one in a
// hundred, is computed again in float64. Estimates are differences from the nearest tap, so flat areas have no error.
#include "base/simd/bytes.h"
#include "kernels/warp/kernels.h"

namespace pixfeed::warp::PIXFEED_ISA {
namespace {

using namespace simd;

constexpr int kMargin = 3;               // repeated edge pixels around the packed source
constexpr float kWeightScale = 32767;    // a weight of 1 as int16
constexpr float kLeastFraction = 1e-6f;  // a position this near a pixel's centre may be on the other side in float64
// For each level of difference between taps: 1.5 * 2^-16 from rounding the weights, the rest from float32.
constexpr float kErrorPerLevel = 0x1p-15f;

// A run is taken kLanes at a time. Its last group moves back to end with it, so the run must hold a whole group.
PIXFEED_INLINE int64_t group_start(int64_t x, int64_t end) { return x + kLanes <= end ? x : end - kLanes; }

// The source with up to three channels in each 32-bit pixel, so that one load fetches four taps of all of them.
// Where only y needs mixing it is transposed, which makes those taps neighbours too. `u` runs along its lines.
struct Packing {
  int u_axis;
  int64_t lines, line_size;

  explicit Packing(const Interpolation& job) : u_axis(job.aligned[0] ? 1 : 0) {
    lines = (u_axis ? job.source.width + kBytes : job.source.height) + 2 * kMargin;  // whole registers are stored
    line_size = (u_axis ? job.source.height : job.source.width) + 2 * kMargin;
  }
};

// The 16 pixels of block b of three planes go to block b of four registers.
PIXFEED_INLINE Widened interleaved(const Planes& source, int first, int channels, int64_t y, int64_t x) {
  const auto plane = [&](int c) { return c < channels ? load_ints(row_of(source, first + c, y) + x) : splat(0); };
  const Ints low = zip_low8(plane(0), plane(1)), high = zip_high8(plane(0), plane(1));
  const Ints third_low = zip_low8(plane(2), splat(0)), third_high = zip_high8(plane(2), splat(0));
  return {{zip_low16(low, third_low), zip_high16(low, third_low), zip_low16(high, third_high), zip_high16(high, third_high)}};
}

void pack(const Planes source, int first, int channels, const Packing packing, uint32_t* origin) {
  const ptrdiff_t line_size = packing.line_size;
  const int64_t length = packing.u_axis ? source.height : source.width, lines = packing.u_axis ? source.width : source.height;
  uint8_t* blocks[kLanes] = {};
  for (int b = 0; b < kBlocks; ++b) blocks[4 * b] = reinterpret_cast<uint8_t*>(origin + 16 * b * (packing.u_axis ? line_size : 1));
  for (int64_t y = 0; y < source.height; y += packing.u_axis ? 4 : 1)
    for (int64_t x = 0; x < source.width; x += kBytes) {
      if (!packing.u_axis) {
        const Widened pixels = interleaved(source, first, channels, y, x);
        for (int k = 0; k < 4; ++k) store_blocks(blocks, 4 * (y * line_size + x + 4 * k), pixels.part[k]);
        continue;
      }
      Widened rows[4];
      for (int r = 0; r < 4; ++r) rows[r] = interleaved(source, first, channels, y + r < source.height ? y + r : y, x);
      for (int k = 0; k < 4; ++k) {
        transpose_blocks(rows[0].part[k], rows[1].part[k], rows[2].part[k], rows[3].part[k]);
        for (int i = 0; i < 4; ++i) store_blocks(blocks, 4 * ((x + 4 * k + i) * line_size + y), rows[i].part[k]);
      }
    }
  for (uint32_t* line = origin; line < origin + lines * line_size; line += line_size)
    for (int k = 1; k <= kMargin; ++k) line[-k] = line[0], line[length - 1 + k] = line[length - 1];
  const size_t bytes = 4 * static_cast<size_t>(length + 2 * kMargin);
  uint32_t *const top = origin - kMargin, *const bottom = top + (lines - 1) * line_size;
  for (int k = 1; k <= kMargin; ++k) std::memcpy(top - k * line_size, top, bytes), std::memcpy(bottom + k * line_size, bottom, bytes);
}

// A position is the sum of a part for its column and a part for its row. Each is split in float64, so that float32
// holds only fractions. Offsets are in packed pixels; they may wrap, but the sum for an output that is inside does not.
struct Part {
  uint32_t offset;
  float u, v;
};

PIXFEED_INLINE Part split(double u, double v, int64_t line_size) {
  const auto floor_of = [](double value) {
    return static_cast<int64_t>(value) - (value < static_cast<double>(static_cast<int64_t>(value)));
  };
  const int64_t whole_u = floor_of(u), whole_v = floor_of(v);
  return {static_cast<uint32_t>(whole_v * line_size + whole_u), static_cast<float>(u - static_cast<double>(whole_u)),
          static_cast<float>(v - static_cast<double>(whole_v))};
}

struct Columns {
  uint32_t* offsets;
  float *u, *v;
};

template <int Taps> PIXFEED_INLINE void weigh(Floats t, Floats (&weights)[Taps]) {
  const Floats rest = sub(splat(1.0f), t);
  if constexpr (Taps == 2) {
    weights[0] = rest, weights[1] = t;
  } else {
    const Floats bow = mul(t, rest), early = mul(bow, rest), late = mul(bow, t);
    weights[0] = sub(splat(0.0f), early), weights[1] = add(rest, early), weights[2] = add(t, late), weights[3] = sub(splat(0.0f), late);
  }
}

PIXFEED_INLINE Floats magnitude(Floats a) { return as_floats(bit_and(as_ints(a), splat(INT32_MAX))); }

// Splits `position` into whole pixels and a fraction. The sign of `doubt` is set where float64 might split otherwise.
PIXFEED_INLINE Ints take_whole(Floats& position, Ints& doubt) {
  const Ints whole = truncate(position);
  position = sub(position, to_floats(whole));
  doubt = bit_or(doubt, as_ints(sub(splat(0.5f - kLeastFraction), magnitude(sub(position, splat(0.5f))))));
  return whole;
}

// For each channel, a line's four taps as the bytes of each lane.
template <int Channels> PIXFEED_INLINE void fetch(const uint32_t* line, const int32_t* offsets, Ints (&taps)[Channels]) {
  static constexpr uint8_t kByChannel[] = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const uint8_t* firsts[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) firsts[lane] = reinterpret_cast<const uint8_t*>(line + offsets[lane]);
  Ints all[4];
  for (int k = 0; k < 4; ++k) all[k] = shuffle_bytes(load_blocks(firsts + k, 0), repeat_block(kByChannel));
  transpose_blocks(all[0], all[1], all[2], all[3]);
  for (int c = 0; c < Channels; ++c) taps[c] = all[c];
}

// Taps `first` and `first + 1` as the halves of each lane, or with `step` 0 one tap in both.
PIXFEED_INLINE Ints tap_pair(Ints taps, int first, int step) {
  static constexpr int32_t kLaneStarts[] = {0, 0x00040004, 0x00080008, 0x000c000c};
  return shuffle_bytes(taps, add(repeat_block(kLaneStarts), splat_halves(0x8000 + first, 0x8000 + first + step)));
}

// Where kLanes outputs from `x` lie in the packed source, and their weights. Lines is Taps, or 1 where v is aligned.
template <int Taps, int Lines> struct Group {
  int32_t offsets[kLanes];
  Ints doubt;            // negative where the estimate cannot be trusted, whatever the taps hold
  Ints along[Taps / 2];  // two weights in each lane
  Floats across[Taps];
  int64_t x;
};

template <int Taps, int Lines>
PIXFEED_INLINE void locate(const Columns columns, const Part row, int64_t line_size, int64_t x, Group<Taps, Lines>& group) {
  Floats u = add(load_floats(columns.u + x), splat(row.u)), v = add(load_floats(columns.v + x), splat(row.v));
  Ints doubt = splat(0), offsets = add(load_ints(columns.offsets + x), splat(static_cast<int32_t>(row.offset)));
  offsets = add(offsets, take_whole(u, doubt));
  if constexpr (Lines > 1) {
    offsets = add(offsets, mul(take_whole(v, doubt), splat(static_cast<int32_t>(line_size))));
    weigh(v, group.across);
  }
  Floats weights[Taps];
  weigh(u, weights);
  for (int k = 0; k < Taps / 2; ++k)
    group.along[k] = bit_or(bit_and(round_to_even(mul(weights[2 * k], splat(kWeightScale))), splat(0xffff)),
                            shift_left(round_to_even(mul(weights[2 * k + 1], splat(kWeightScale))), 16));
  store(group.offsets, offsets);
  group.doubt = doubt;
  group.x = x;
}

// Writes the group's estimates. Bit `channel * kLanes + lane` of the result is set for each that may be wrong.
template <int Channels, int Taps, int Lines>
PIXFEED_INLINE uint64_t estimate(const Group<Taps, Lines>& group, const uint32_t* origin, int64_t line_size, uint8_t* out,
                                 ptrdiff_t plane_step) {
  constexpr int kNearTap = Taps / 2 - 1, kNearLine = Lines == 1 ? 0 : kNearTap;
  Ints taps[Lines][Channels];
  for (int line = 0; line < Lines; ++line) fetch(origin + (line - kNearLine) * line_size - kNearTap, group.offsets, taps[line]);

  uint64_t doubtful = 0;
  for (int c = 0; c < Channels; ++c) {
    const Ints nearest_tap = tap_pair(taps[kNearLine][c], kNearTap, 0);
    Ints spreads[Taps / 2];
    Floats change = splat(0.0f);
    for (int line = 0; line < Lines; ++line) {
      Ints sum = splat(0);
      for (int k = 0; k < Taps / 2; ++k) {
        const Ints differences = sub_halves(tap_pair(taps[line][c], 2 * k, 1), nearest_tap);
        sum = add_dot_halves(sum, differences, group.along[k]);
        spreads[k] = line ? max_halves(spreads[k], abs_halves(differences)) : abs_halves(differences);
      }
      const Floats share = Lines == 1 ? to_floats(sum) : mul(to_floats(sum), group.across[line]);
      change = line ? add(change, share) : share;
    }
    change = mul(change, splat(1 / kWeightScale));
    const Ints spread = dot_halves(Taps == 2 ? spreads[0] : add(spreads[0], spreads[Taps / 2 - 1]), splat_halves(1, 1));
    const Ints whole = round_to_even(change);
    const Floats excess = sub(change, to_floats(whole));
    const Floats clearance = sub(magnitude(excess), mul(to_floats(spread), splat(kErrorPerLevel)));
    doubtful |= uint64_t{sign_bits(bit_or(group.doubt, as_ints(clearance)))} << (c * kLanes);
    const Ints rounded_down = add(whole, shift_right(as_ints(excess), 31));
    store_narrowed(out + c * plane_step + group.x, add(rounded_down, shift_right(nearest_tap, 16)));
  }
  return doubtful;
}

// Three short loops over a stretch of the row. In one long loop the CPU could not overlap one group with the next.
template <int Channels, int Taps, int Lines>
void interpolate_row(const Interpolation& job, int first, int64_t y, const uint32_t* origin, int64_t line_size, const Columns columns,
                     const Part row) {
  constexpr int kStretch = 16;
  uint8_t* const out = row_of(job.out, first, y);
  const ptrdiff_t plane_step = job.out.plane_step;
  const int64_t end = job.ends[y];
  for (int64_t x = job.begins[y]; x < end;) {
    Group<Taps, Lines> groups[kStretch];
    uint64_t doubtful[kStretch], doubtful_groups = 0;
    int count = 0;
    for (; count < kStretch && x < end; ++count, x += kLanes) locate(columns, row, line_size, group_start(x, end), groups[count]);
    for (int i = 0; i < count; ++i) {
      doubtful[i] = estimate<Channels>(groups[i], origin, line_size, out, plane_step);
      doubtful_groups |= uint64_t{doubtful[i] != 0} << i;
    }
    for (; doubtful_groups; doubtful_groups &= doubtful_groups - 1)
      for (const int i = lowest_bit(doubtful_groups); doubtful[i]; doubtful[i] &= doubtful[i] - 1) {
        const int bit = lowest_bit(doubtful[i]);
        interpolate_exactly(job, first + bit / kLanes, y, groups[i].x + bit % kLanes);
      }
  }
}

template <int Channels> void interpolate_channels(const Interpolation& job, int first, void* scratch) {
  const Packing packing(job);
  const int64_t width = job.out.width, line_size = packing.line_size;
  const Columns columns = {static_cast<uint32_t*>(scratch), static_cast<float*>(scratch) + width, static_cast<float*>(scratch) + 2 * width};
  uint32_t* const origin = columns.offsets + 3 * width + kMargin * line_size + kMargin;
  pack(job.source, first, Channels, packing, origin);

  const double *u = job.matrix + 3 * packing.u_axis, *v = job.matrix + 3 * (1 - packing.u_axis);
  for (int64_t x = 0; x < width; ++x) {
    const Part part = split(u[0] * static_cast<double>(x), v[0] * static_cast<double>(x), line_size);
    columns.offsets[x] = part.offset, columns.u[x] = part.u, columns.v[x] = part.v;
  }
  const bool one_line = job.aligned[0] || job.aligned[1];
  const auto run = job.taps == 2 ? (one_line ? interpolate_row<Channels, 2, 1> : interpolate_row<Channels, 2, 2>)
                                 : (one_line ? interpolate_row<Channels, 4, 1> : interpolate_row<Channels, 4, 4>);
  for (int64_t y = 0; y < job.out.height; ++y) {
    if (job.ends[y] - job.begins[y] >= kLanes) {
      run(job, first, y, origin, line_size, columns, split(position(u, y, 0) - 0.5, position(v, y, 0) - 0.5, line_size));
      continue;
    }
    for (int c = first; c < first + Channels; ++c)
      for (int64_t x = job.begins[y]; x < job.ends[y]; ++x) interpolate_exactly(job, c, y, x);
  }
}

// Zero where the scalar loop must do: for positions so large that float64's own error would count, and for slivers,
// which the margins would make many times larger.
size_t scratch_size(const Interpolation& job) {
  const double extents[] = {static_cast<double>(job.out.width), static_cast<double>(job.out.height), 1};
  for (int i = 0; i < 6; ++i)
    if (const double term = job.matrix[i] * extents[i % 3]; !(term > -0x1p24 && term < 0x1p24)) return 0;
  if (job.source.height < kLanes || job.source.width < kLanes) return 0;
  const Packing packing(job);
  return 4 * static_cast<size_t>(3 * job.out.width + packing.lines * packing.line_size + kBytes);
}

void interpolate(const Interpolation& job, void* scratch) {
  if (scratch_size(job) == 0) return scalar::kKernels.interpolate(job, scratch);
  int first = 0;
  for (; first + 3 <= job.out.channels; first += 3) interpolate_channels<3>(job, first, scratch);
  for (; first < job.out.channels; ++first) interpolate_channels<1>(job, first, scratch);
}

// For each of kBytes positions that are `step` apart: its pixel, counted from the least in its block.
PIXFEED_INLINE Ints within_blocks(int64_t first, int64_t step) {
  static constexpr int32_t kPlaces[] = {0, 1, 2, 3, 16, 17, 18, 19, 32, 33, 34, 35, 48, 49, 50, 51};
  const Ints along = mul(load_ints(kPlaces), splat(int32_t(step)));
  Widened pixels;
  for (int k = 0; k < 4; ++k) pixels.part[k] = bit_and(shift_right(add(along, splat(int32_t(first + 4 * k * step))), 16), splat(255));
  const Ints bytes = narrow(pixels);
  return sub_bytes(bytes, shuffle_bytes(bytes, splat_byte(step < 0 ? 15 : 0)));
}

// Under a slight turn, a block's 16 outputs lie in a few pieces of 16 bytes. Shuffling those beats a load for each.
void pick(const Planes& source, const Walk& given, int64_t begin, int64_t end, const Planes& out, int64_t y) {
  constexpr int64_t kMostPieces = 12;
  const Walk walk = given;
  const auto reach = [](int64_t step) { return (15 * (step < 0 ? -step : step) >> 16) + 1; };
  const int64_t rows = reach(walk.y_step) + 1, across = reach(walk.x_step) / 16 + 1;
  if (source.channels != 3 || end - begin < kBytes || rows > kMostPieces / across)
    return scalar::kKernels.pick(source, walk, begin, end, out, y);
  for (int64_t next = begin; next < end; next += kBytes) {
    const int64_t x = next + kBytes > end ? end - kBytes : next;
    const uint8_t* corners[kLanes] = {};
    bool passes_bottom = false;
    for (int b = 0; b < kBlocks; ++b) {
      const auto least = [&](int64_t start, int64_t step) { return (start + (x + 16 * b + (step < 0 ? 15 : 0)) * step) >> 16; };
      corners[4 * b] = row_of(source, 0, least(walk.y, walk.y_step)) + least(walk.x, walk.x_step);
      passes_bottom |= least(walk.y, walk.y_step) + rows > source.height;
    }
    if (passes_bottom) {
      scalar::kKernels.pick(source, walk, x, x + kBytes, out, y);
      continue;
    }
    const Ints right = within_blocks(walk.x + x * walk.x_step, walk.x_step), down = within_blocks(walk.y + x * walk.y_step, walk.y_step);
    const Ints place = bit_and(right, splat_byte(15)), left = sub_bytes(right, place);
    Ints picked[3] = {splat(0), splat(0), splat(0)};
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < 16 * across; column += 16) {
        const Ints is_here = bit_and(equal_bytes(down, splat_byte(row)), equal_bytes(left, splat_byte(column)));
        for (int c = 0; c < 3; ++c) {
          const Ints piece = load_blocks(corners, c * source.plane_step + row * source.row_step + column);
          picked[c] = select_bytes(is_here, shuffle_bytes(piece, place), picked[c]);
        }
      }
    for (int c = 0; c < 3; ++c) store(row_of(out, c, y) + x, picked[c]);
  }
}

}  // namespace

const Kernels kKernels = {interpolate, scratch_size, pick};

}  // namespace pixfeed::warp::PIXFEED_ISA
