// The lanes in two groups of 16. A turn loads 64 bits for each lane and takes four symbols from them. Only the first may
// be of any kind. The others must be short, as nearly all are, which lets their arithmetic stay in 16 bits; a lane that
// meets a longer one waits for the next turn.
#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/lanes.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {
namespace {

using namespace simd;

constexpr int kGroups = 2, kLaneCount = kGroups * kLanesPerGroup, kTokensPerTurn = 4, kLongestShort = 15;
static_assert(2 * kTokensPerTurn == kLeastTokensPerRound);
// One stream at a time is quicker than a round for this few lanes.
constexpr int kStragglers = 3, kRoundsPerCheck = 4;
static_assert(kMostRounds % kRoundsPerCheck == 0);

PIXFEED_INLINE Ints words(int value) { return _mm256_set1_epi16(int16_t(value)); }
PIXFEED_INLINE Ints both_halves(__m128i value) { return _mm256_broadcastsi128_si256(value); }

// Between a word for each of a group's lanes, and 32 bits for its even lanes and for its odd.
PIXFEED_INLINE Ints widened(Ints all, int odd) { return odd ? shift_right_unsigned(all, 16) : bit_and(all, splat(0xffff)); }
PIXFEED_INLINE Ints high_words(Ints even, Ints odd) { return _mm256_blend_epi16(shift_right_unsigned(even, 16), odd, 0xaa); }
PIXFEED_INLINE Ints low_words(Ints even, Ints odd) { return _mm256_blend_epi16(even, shift_left(odd, 16), 0xaa); }

// The next 64 bits of eight lanes.
struct BitWindow {
  Ints high, low;

  // Returns the bits that it drops.
  PIXFEED_FORCE_INLINE Ints take(Ints count) {
    const Ints rest = sub(splat(32), count), taken = _mm256_srlv_epi32(high, rest);
    high = bit_or(_mm256_sllv_epi32(high, count), _mm256_srlv_epi32(low, rest));
    low = _mm256_sllv_epi32(low, count);
    return taken;
  }
};

// The part of a group that lives for one turn, and so in registers.
struct Turn {
  Ints next, context;
  Ints top{}, following{};  // the next 32 bits, once the first symbol is taken
  Ints used{};              // by the second symbol and the third
};

// Gathers are slow on many CPUs, so offsets and indices go through memory to plain loads. Reading them as volatile keeps
// compilers from extracting them one by one instead.
PIXFEED_INLINE Floats load_four_windows(const uint8_t* data, const volatile uint32_t* offsets) {
  const auto two = [&](int i) {
    const __m128 first = _mm_castsi128_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(data + offsets[i])));
    return _mm_loadh_pi(first, reinterpret_cast<const __m64*>(data + offsets[i + 1]));
  };
  return _mm256_setr_m128(two(0), two(4));
}

// In fours, since each insertion waits for the one before.
PIXFEED_INLINE Ints load_entries(const uint16_t* entries, const volatile uint16_t* indices) {
  const auto four = [&](int i) {
    int32_t first;
    std::memcpy(&first, entries + indices[i], sizeof first);
    __m128i found = _mm_insert_epi16(_mm_cvtsi32_si128(first), entries[indices[i + 1]], 1);
    found = _mm_insert_epi16(found, entries[indices[i + 2]], 2);
    return _mm_insert_epi16(found, entries[indices[i + 3]], 3);
  };
  return zip_low64(_mm256_setr_m128i(four(0), four(8)), _mm256_setr_m128i(four(4), four(12)));
}

class Group {
 public:
  Group(const Codes& codes, const uint8_t* data, const GroupState& state)
      : entries_(codes.entries), data_(data), pages_(repeat_block(codes.table_pages)), dc_contexts_(repeat_block(codes.dc_contexts)),
        long_offset_(words(codes.long_offset)) {
    aim(state);
    load_windows(state);
  }

  // The vector twin of the loop in scan.cpp.
  template <int kStep> PIXFEED_FORCE_INLINE void decode_symbols(Turn& turn) {
    const Ints entry = load_entries(entries_, indices_);
    Ints length = _mm256_srli_epi16(entry, Codes::kLengthShift), size = bit_and(entry, fifteen_);
    Ints run = bit_and(_mm256_srli_epi16(entry, Codes::kRunShift), last_place_), bits, mask;
    if constexpr (kStep == 0) {
      first_length_ = length = bit_and(length, length_mask_);
      room_ = _mm256_min_epi16(most_room_, sub_halves(sub_halves(window_bits_, last_length_), length));
      BitWindow even{windows_[0].high, windows_[0].low}, odd{windows_[1].high, windows_[1].low};
      bits = low_words(even.take(widened(length, 0)), odd.take(widened(length, 1)));
      turn.top = high_words(even.high, odd.high), turn.following = low_words(even.high, odd.high);
      mask = shuffle_bytes(masks_, sub_bytes(shuffle_bytes(size, low_bytes_), high_eight_));
    } else {
      // A wide value makes the length look too long. There is always room for one short symbol.
      const Ints longest = kStep == 1 ? fifteen_ : _mm256_min_epi16(fifteen_, sub_halves(room_, turn.used));
      const Ints waits = _mm256_cmpgt_epi16(length, longest);
      length = _mm256_andnot_si256(waits, length), run = _mm256_andnot_si256(waits, run);
      if (kStep == 3) last_length_ = length;
      else turn.used = _mm256_add_epi16(turn.used, length);
      // 16-bit lanes cannot be shifted by different counts, so they are multiplied.
      const Ints power = shuffle_bytes(powers_, bit_xor(shuffle_bytes(length, low_bytes_), high_eight_));
      bits = _mm256_mulhi_epu16(turn.top, power);
      turn.top = bit_or(_mm256_mullo_epi16(turn.top, power), _mm256_mulhi_epu16(turn.following, power));
      turn.following = _mm256_mullo_epi16(turn.following, power);
      mask = shuffle_bytes(masks_, _mm256_andnot_si256(waits, size));
    }

    const Ints position = _mm256_min_epu16(_mm256_adds_epu16(turn.next, run), bit_or(turn.next, last_place_));
    turn.next = _mm256_add_epi16(position, _mm256_min_epu16(length, one_));
    const Ints at_dc = _mm256_cmpeq_epi16(bit_and(turn.next, last_place_), words(0));
    turn.context = select_bytes(at_dc, shuffle_bytes(dc_contexts_, turn.context), bit_or(turn.context, high_one_));
    if constexpr (kStep + 1 < kTokensPerTurn) find_indices(turn.top, turn.context);

    // T.81's EXTEND: the bits under the mask are a value, which is negative if the first of them is 0.
    const Ints plain = bit_and(bits, mask), inverse = _mm256_andnot_si256(bits, mask);
    values_[kStep] = sub_halves(plain, bit_and(mask, _mm256_cmpgt_epi16(inverse, plain)));
    positions_[kStep] = position;
  }

  // The next turn's bits are loaded from where the last symbol starts, so that the loads need not wait for it.
  PIXFEED_FORCE_INLINE void pass_three_symbols(const Turn& turn, const GroupState& before, GroupState& after) {
    const Ints used = _mm256_add_epi16(turn.used, first_length_);
    for (int odd = 0; odd < 2; ++odd) store(after.bit[odd], add(load_ints(before.bit[odd]), widened(used, odd)));
    aim(after);
  }

  PIXFEED_FORCE_INLINE void pass_last_symbol(const Turn& turn, GroupState& after) {
    for (int odd = 0; odd < 2; ++odd) {
      store(after.bit[odd], add(load_ints(after.bit[odd]), widened(last_length_, odd)));
      skipped_[odd] = add(skipped_[odd], widened(last_length_, odd));
    }
    store(after.next, turn.next), store(after.context, turn.context);
  }

  PIXFEED_FORCE_INLINE void aim(const GroupState& state) {
    for (int odd = 0; odd < 2; ++odd) {
      const Ints bit = load_ints(state.bit[odd]);
      store(offsets_[odd], shift_right_unsigned(bit, 3)), skipped_[odd] = bit_and(bit, splat(7));
    }
  }

  PIXFEED_FORCE_INLINE void load_windows(const GroupState& state) {
    for (int odd = 0; odd < 2; ++odd) {
      const Floats a = load_four_windows(data_, offsets_[odd]), b = load_four_windows(data_, offsets_[odd] + 2);
      windows_[odd].high = shuffle_bytes(as_ints(_mm256_shuffle_ps(a, b, 0x88)), big_endian_);
      windows_[odd].low = shuffle_bytes(as_ints(_mm256_shuffle_ps(a, b, 0xdd)), big_endian_);
      windows_[odd].take(skipped_[odd]);
    }
    find_indices(high_words(windows_[0].high, windows_[1].high), load_ints(state.context));
  }

  // Two bits for each lane that read nothing in this turn.
  PIXFEED_FORCE_INLINE uint32_t idle_lanes() const { return _mm256_movemask_epi8(_mm256_cmpeq_epi16(first_length_, words(0))); }

  // Turns one token from each lane, four times over, into four tokens for each lane.
  PIXFEED_FORCE_INLINE void store_tokens(Lanes::Tokens* tokens, size_t at) const {
    for (int half = 0; half < 2; ++half, tokens += 4) {
      Ints rows[4];
      for (int i = 0; i < 4; ++i) rows[i] = half ? zip_high16(positions_[i], values_[i]) : zip_low16(positions_[i], values_[i]);
      transpose_blocks(rows[0], rows[1], rows[2], rows[3]);
      for (int i = 0; i < 4; ++i) {
        store_block(tokens[i] + at, _mm256_castsi256_si128(rows[i]));
        store_block(tokens[i + 8] + at, _mm256_extracti128_si256(rows[i], 1));
      }
    }
  }

 private:
  PIXFEED_FORCE_INLINE void find_indices(Ints top, Ints context) {
    const Ints index = _mm256_max_epu16(_mm256_srli_epi16(top, 16 - Codes::kShortBits), _mm256_subs_epu16(top, long_offset_));
    // The low bytes look up context 0, whose page is 0.
    store(indices_, _mm256_add_epi16(index, shuffle_bytes(pages_, context)));
  }

  const uint16_t* const entries_;
  const uint8_t* const data_;
  const Ints pages_, dc_contexts_, long_offset_;
  // There are too few registers for the constants. Unless they are in memory, GCC makes some anew for each use.
  static_assert(kLongestShort == 15 && Codes::kSizeMask == 15 && Codes::kRunMask == 63);
  const Ints one_ = words(1), fifteen_ = words(15), last_place_ = words(63), high_one_ = words(1 << 8), high_eight_ = words(8 << 8);
  const Ints length_mask_ = words(Codes::kLengthMask), most_room_ = words(32), window_bits_ = words(kWindowBits);
  const Ints big_endian_ = both_halves(_mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
  const Ints low_bytes_ = both_halves(_mm_setr_epi8(0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14));
  const Ints masks_ = both_halves(_mm_setr_epi8(0, 1, 3, 7, 15, 31, 63, 127, -1, -1, -1, -1, -1, -1, -1, -1));
  const Ints powers_ = both_halves(_mm_setr_epi8(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0));
  BitWindow windows_[2];
  Ints skipped_[2], first_length_, last_length_{};
  Ints room_;  // the real bits that are left for the short symbols
  Ints positions_[kTokensPerTurn], values_[kTokensPerTurn];
  alignas(32) uint16_t indices_[kLanesPerGroup];
  alignas(32) uint32_t offsets_[2][8];
};

}  // namespace

void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes) {
  GroupState goals[kGroups];
  share_out(bits, first, kLaneCount, 2 * kTokensPerTurn, lanes, goals);
  const auto is_worth_going_on = [&](size_t round) {
    int behind = 0;
    for (int i = 0; i < 2 * kGroups; ++i)
      behind += _mm_popcnt_u32(sign_bits(sub(load_ints(lanes.states[round][i / 2].bit[i % 2]), load_ints(goals[i / 2].bit[i % 2]))));
    return behind > kStragglers && round < kMostRounds;
  };
  Group a(codes, data, lanes.states[0][0]), b(codes, data, lanes.states[0][1]);
  uint32_t idle[kGroups] = {}, running[kGroups] = {0x55555555, 0x55555555};
  size_t turn = 0;
  const auto check_stalls = [&](Group& group, int g) {
    if (turn % 2 == 0) {
      idle[g] = group.idle_lanes();  // and then it reads nothing in the second turn either
    } else if (uint32_t stalled = idle[g] & running[g]; PIXFEED_RARELY(stalled != 0)) {
      for (; stalled; stalled &= stalled - 1) {
        const int bit = int(_tzcnt_u32(stalled));
        if (!restart(lanes, g * kLanesPerGroup + bit / 2, int(turn / 2), bits)) running[g] ^= 1u << bit;
      }
      group.aim(lanes.states[turn / 2 + 1][g]);
    }
  };

  // The groups alternate at every stage, so that each one's loads are hidden behind the other's arithmetic.
  for (; turn % (2 * kRoundsPerCheck) || is_worth_going_on(turn / 2); ++turn) {
    // A round's first turn leaves its state where the second will record its own.
    GroupState *const before = lanes.states[(turn + 1) / 2], *const after = lanes.states[turn / 2 + 1];
    Turn of_a{load_ints(before[0].next), load_ints(before[0].context)}, of_b{load_ints(before[1].next), load_ints(before[1].context)};
    a.decode_symbols<0>(of_a), b.decode_symbols<0>(of_b);
    a.decode_symbols<1>(of_a), b.decode_symbols<1>(of_b);
    a.decode_symbols<2>(of_a), a.pass_three_symbols(of_a, before[0], after[0]);
    b.decode_symbols<2>(of_b), b.pass_three_symbols(of_b, before[1], after[1]);
    a.decode_symbols<3>(of_a), a.pass_last_symbol(of_a, after[0]);
    check_stalls(a, 0), a.load_windows(after[0]);
    b.decode_symbols<3>(of_b), b.pass_last_symbol(of_b, after[1]);
    check_stalls(b, 1), b.load_windows(after[1]);
    a.store_tokens(lanes.tokens, kTokensPerTurn * turn), b.store_tokens(lanes.tokens + kLanesPerGroup, kTokensPerTurn * turn);
    // The hardware cannot follow this many streams. Each lane starts a cache line every fourth turn.
    for (int i = 0; i < 8; ++i) prefetch(lanes.tokens[turn % 4 * 8] + 4 * turn, i * sizeof(Lanes::Tokens) + 64);
    for (int i = 0; i < 2; ++i) prefetch(after + turn % 2, 4 * sizeof lanes.states[0] + 64 * i);
  }
  for (int& rounds : lanes.rounds) rounds = int(turn / 2);
}

}  // namespace pixfeed::jpeg::avx2
