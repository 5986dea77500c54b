#include "base/simd/vector.h"
#include "codecs/interleaved/kernels.h"

namespace pixfeed::interleaved {
namespace {

using namespace simd;

// Each block takes as many whole pixels as fit in it, both before and after.
void to_pixels(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* pixels) {
  const size_t from = arrangement.from, to = arrangement.to, in_block = 16 / (from > to ? from : to);
  uint8_t picks[16] = {};
  for (size_t i = 0; i < in_block; ++i)
    for (size_t c = 0; c < to; ++c) picks[i * to + c] = uint8_t(arrangement.picks[c] + i * from);
  const Ints shuffle = repeat_block(picks), opaque = select_bytes(shuffle, splat(-1), splat(0));
  const uint8_t* sources[4 * kBlocks];
  uint8_t* targets[4 * kBlocks];
  size_t x = 0;
  const size_t least = from < to ? from : to, reach = (kBlocks - 1) * in_block + (16 + least - 1) / least;
  if (count >= reach) {
    for (int block = 0; block < kBlocks; ++block) {
      sources[4 * block] = stored + block * in_block * from;
      targets[4 * block] = pixels + block * in_block * to;
    }
    for (; x + reach <= count; x += kBlocks * in_block)
      store_blocks(targets, x * to, bit_or(shuffle_bytes(load_blocks(sources, x * from), shuffle), opaque));
    // One more vector, as far on as it can go, leaves at most a block's worth.
    x = count - reach;
    store_blocks(targets, x * to, bit_or(shuffle_bytes(load_blocks(sources, x * from), shuffle), opaque));
    x += kBlocks * in_block;
  }
  scalar::kKernels.to_pixels(arrangement, stored + x * from, count - x, pixels + x * to);
}

// Each block takes 16 pixels, which are kFrom blocks as stored.
template <int kFrom> void to_plane(int pick, const uint8_t* stored, size_t count, uint8_t* plane) {
  uint8_t positions[16];
  for (int i = 0; i < 16; ++i) positions[i] = uint8_t(i * kFrom + pick);
  Ints shuffles[kFrom];
  for (int part = 0; part < kFrom; ++part) {
    const Ints within = sub_bytes(repeat_block(positions), splat(part * 0x10101010));
    shuffles[part] = select_bytes(equal_bytes(within, bit_and(within, splat(0x0f0f0f0f))), within, splat(-1));
  }
  const uint8_t* sources[4 * kBlocks];
  for (size_t x = 0; x < count; x += kBytes) {
    for (size_t block = 0; block < kBlocks; ++block) sources[4 * block] = stored + (x + 16 * block) * kFrom;
    Ints bytes = splat(0);
    for (int part = 0; part < kFrom; ++part) bytes = bit_or(bytes, shuffle_bytes(load_blocks(sources, 16 * part), shuffles[part]));
    store(plane + x, bytes);
  }
}

void to_planes(const Arrangement& arrangement, const uint8_t* stored, size_t count, uint8_t* const* planes) {
  const int from = arrangement.from;
  const auto kernel = from == 2 ? to_plane<2> : from == 3 ? to_plane<3> : from == 4 ? to_plane<4> : from == 6 ? to_plane<6> : to_plane<8>;
  for (int c = 0; c < arrangement.to; ++c) {
    if (from == 1) std::memcpy(planes[c], stored, count);
    else kernel(arrangement.picks[c], stored, count, planes[c]);
  }
}

// Each lane is a pixel. Its halves pair a colour with the background, and alpha with what is left of 255.
void composite(uint8_t* rgba, size_t count, const uint8_t* colour) {
  const Ints behind[] = {splat(colour[0] << 16), splat(colour[1] << 16), splat(colour[2] << 16)}, low_byte = splat(255);
  size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) {
    const Ints stored = load_ints(rgba + 4 * x), alpha = shift_right_unsigned(stored, 24);
    const Ints weights = bit_or(alpha, shift_left(sub(low_byte, alpha), 16));
    Ints mixed = shift_left(alpha, 24);
    for (int c = 0; c < 3; ++c) {
      const Ints sum = add_dot_halves(splat(128), bit_or(bit_and(shift_right(stored, 8 * c), low_byte), behind[c]), weights);
      mixed = bit_or(mixed, shift_left(shift_right(add(sum, shift_right(sum, 8)), 8), 8 * c));
    }
    store(rgba + 4 * x, mixed);
  }
  scalar::kKernels.composite(rgba + 4 * x, count - x, colour);
}

}  // namespace

const Kernels PIXFEED_ISA::kKernels = {to_pixels, to_planes, composite};

}  // namespace pixfeed::interleaved
