// Moving a register of bytes to wider lanes and back, and looking its bytes up in a table.
#pragma once

#include "base/simd/vector.h"

namespace pixfeed::simd {

PIXFEED_INLINE Ints splat_byte(int x) { return splat(static_cast<int32_t>((x & 255) * 0x01010101u)); }
PIXFEED_INLINE Ints splat_halves(int low, int high) {
  return splat(static_cast<int32_t>((low & 0xffff) | static_cast<uint32_t>(high) << 16));
}

// The bytes of one register, each in a 32-bit lane. They are out of order until `narrow` packs them again.
struct Widened {
  Ints part[4];
};

// Lane by lane: a byte of `low` in the low half, and the same byte of `high` in the high half.
PIXFEED_INLINE Widened widen_pairs(Ints low, Ints high) {
  const Ints zero = splat(0), first = zip_low8(low, high), second = zip_high8(low, high);
  return {{zip_low8(first, zero), zip_high8(first, zero), zip_low8(second, zero), zip_high8(second, zero)}};
}

PIXFEED_INLINE Widened widen(Ints bytes) { return widen_pairs(bytes, splat(0)); }

// Clamps to 0..255.
PIXFEED_INLINE Ints narrow(const Widened& wide) {
  return pack_to_uint8(pack_to_int16(wide.part[0], wide.part[1]), pack_to_int16(wide.part[2], wide.part[3]));
}

// A window is the bytes of a row that one shuffle can choose from: all of a register with AVX-512, else one block.
constexpr int kWindowBytes = kBlocks == 4 ? kBytes : 16;

// A register holds one window or two.
PIXFEED_INLINE Ints load_windows(const uint8_t* row, ptrdiff_t first, ptrdiff_t last) {
  if (kWindowBytes == kBytes) return load_ints(row + first);
  const uint8_t* const blocks[] = {row + first, {}, {}, {}, row + last};
  return load_blocks(blocks, 0);
}

// Each half gets the byte of its window that its low byte names. Its high byte must be 128.
#if defined(PIXFEED_ISA_AVX512)
PIXFEED_INLINE Ints pick_halves(Ints windows, Ints indices) { return _mm512_maskz_permutexvar_epi8(0x5555555555555555, indices, windows); }
#else
PIXFEED_INLINE Ints pick_halves(Ints windows, Ints indices) { return shuffle_bytes(windows, indices); }
#endif

#if defined(PIXFEED_ISA_NEON)
struct ByteTable {
  uint8x16x4_t quarters[4];
};

PIXFEED_INLINE ByteTable byte_table(const uint8_t* table) {
  return {{vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)}};
}

PIXFEED_INLINE Ints look_up(const ByteTable& table, Ints bytes) {
  Ints found = splat(0);
  for (int k = 0; k < 4; ++k)
    found = bit_or(found, from_bytes(vqtbl4q_u8(table.quarters[k], bytes_of(sub_bytes(bytes, splat_byte(64 * k))))));
  return found;
}
#elif defined(PIXFEED_ISA_AVX512)
struct ByteTable {
  Ints quarters[4];
};

PIXFEED_INLINE ByteTable byte_table(const uint8_t* table) {
  return {{load_ints(table), load_ints(table + 64), load_ints(table + 128), load_ints(table + 192)}};
}

PIXFEED_INLINE Ints look_up(const ByteTable& table, Ints bytes) {
  return select_bytes(bytes, _mm512_permutex2var_epi8(table.quarters[2], bytes, table.quarters[3]),
                      _mm512_permutex2var_epi8(table.quarters[0], bytes, table.quarters[1]));
}
#else
// A shuffle reads 16 entries and gives zero for a negative index. So each row of 16 is stored XORed with the row
// before it, and the rows up to the one that holds the entry cancel out. The table's halves are searched side by side.
struct ByteTable {
  Ints rows[16];
};

PIXFEED_INLINE ByteTable byte_table(const uint8_t* table) {
  ByteTable result;
  for (int k = 0; k < 16; ++k)
    result.rows[k] = bit_xor(repeat_block(table + 16 * k), k % 8 ? repeat_block(table + 16 * (k - 1)) : splat(0));
  return result;
}

PIXFEED_INLINE Ints look_up(const ByteTable& table, Ints bytes) {
  Ints index = bit_and(bytes, splat_byte(127)), low = splat(0), high = splat(0);
  for (int k = 0; k < 8; ++k) {
    low = bit_xor(low, shuffle_bytes(table.rows[k], index));
    high = bit_xor(high, shuffle_bytes(table.rows[8 + k], index));
    index = sub_bytes(index, splat_byte(16));
  }
  return select_bytes(bytes, high, low);
}
#endif

}  // namespace pixfeed::simd
