#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/lanes.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx2 {
namespace {

constexpr int kGroups = 2, kLanes = kGroups * kLanesPerGroup;
// A round is two turns, each of which loads 64 bits.
constexpr int kTokensPerTurn = 4;
static_assert(2 * kTokensPerTurn == kLeastTokensPerRound);
// One stream at a time is quicker than a round for this few lanes.
constexpr int kStragglers = 3;
constexpr int kRoundsPerCheck = 4;
static_assert(kMostRounds % kRoundsPerCheck == 0);

PIXFEED_INLINE __m256i load(const void* from) { return _mm256_load_si256(static_cast<const __m256i*>(from)); }
PIXFEED_INLINE void store(void* to, __m256i value) { _mm256_store_si256(static_cast<__m256i*>(to), value); }
PIXFEED_INLINE __m256i words(int value) { return _mm256_set1_epi16(int16_t(value)); }
PIXFEED_INLINE __m256i ints(int value) { return _mm256_set1_epi32(value); }
PIXFEED_INLINE __m256i both_halves(__m128i value) { return _mm256_broadcastsi128_si256(value); }
PIXFEED_INLINE __m256i byte_table(const uint8_t* table) { return both_halves(_mm_load_si128(reinterpret_cast<const __m128i*>(table))); }

// The next 64 bits of eight lanes.
struct BitWindow {
  __m256i high, low;

  void shift(__m256i count, __m256i rest_of_32) {
    high = _mm256_or_si256(_mm256_sllv_epi32(high, count), _mm256_srlv_epi32(low, rest_of_32));
    low = _mm256_sllv_epi32(low, count);
  }

  // Returns the bits that it drops.
  __m256i take(__m256i count) {
    const __m256i rest = _mm256_sub_epi32(ints(32), count), taken = _mm256_srlv_epi32(high, rest);
    shift(count, rest);
    return taken;
  }
};

PIXFEED_INLINE void copy(const GroupState& from, GroupState& to) {
  for (int half = 0; half < 2; ++half) store(to.bit[half], load(from.bit[half]));
  store(to.next, load(from.next));
  store(to.context, load(from.context));
}

struct Group {
  GroupState state;   // at the start of the turn
  uint32_t idle = 0;  // two bits for each lane that read nothing in the round's first turn
  BitWindow even, odd;
  __m256i used, next, context;
  __m256i positions[kTokensPerTurn], values[kTokensPerTurn];
  // Gathers are slow on many CPUs, so indices go through memory to plain loads. Reading them as volatile keeps
  // compilers from extracting them one by one instead.
  alignas(32) uint16_t indices[kLanesPerGroup];
  alignas(32) uint32_t offsets[2][8];
};

// 64 bits for each of lanes 0, 1, 4 and 5.
PIXFEED_INLINE __m256 load_pairs(const uint8_t* data, const volatile uint32_t* offsets) {
  const auto one = [&](int i) { return _mm256_broadcastq_epi64(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(data + offsets[i]))); };
  const __m256i low = _mm256_blend_epi32(one(0), one(1), 0x0c), high = _mm256_blend_epi32(one(4), one(5), 0xc0);
  return _mm256_castsi256_ps(_mm256_blend_epi32(low, high, 0xf0));
}

PIXFEED_INLINE BitWindow load_window(const uint8_t* data, const uint32_t* bits, const uint32_t* offsets) {
  const __m256i big_endian = both_halves(_mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12));
  const __m256 a = load_pairs(data, offsets), b = load_pairs(data, offsets + 2);
  BitWindow window{_mm256_shuffle_epi8(_mm256_castps_si256(_mm256_shuffle_ps(a, b, 0x88)), big_endian),
                   _mm256_shuffle_epi8(_mm256_castps_si256(_mm256_shuffle_ps(a, b, 0xdd)), big_endian)};
  const __m256i skipped = _mm256_and_si256(load(bits), ints(7));
  window.shift(skipped, _mm256_sub_epi32(ints(32), skipped));
  return window;
}

PIXFEED_INLINE void find_indices(const Codes& codes, Group& group) {
  const __m256i top = _mm256_blend_epi16(_mm256_srli_epi32(group.even.high, 16), group.odd.high, 0xaa);
  const __m256i index = _mm256_max_epu16(_mm256_srli_epi16(top, 16 - Codes::kShortBits), _mm256_subs_epu16(top, words(codes.long_offset)));
  // The low bytes look up context 0, whose page is 0.
  store(group.indices, _mm256_add_epi16(index, _mm256_shuffle_epi8(byte_table(codes.table_pages), group.context)));
}

PIXFEED_INLINE __m128i load_entries(const uint16_t* entries, const volatile uint16_t* indices) {
  int32_t first;
  std::memcpy(&first, entries + indices[0], sizeof first);
  __m128i found = _mm_cvtsi32_si128(first);
  found = _mm_insert_epi16(found, entries[indices[1]], 1);
  found = _mm_insert_epi16(found, entries[indices[2]], 2);
  found = _mm_insert_epi16(found, entries[indices[3]], 3);
  found = _mm_insert_epi16(found, entries[indices[4]], 4);
  found = _mm_insert_epi16(found, entries[indices[5]], 5);
  found = _mm_insert_epi16(found, entries[indices[6]], 6);
  return _mm_insert_epi16(found, entries[indices[7]], 7);
}

// T.81's EXTEND: the last `size` bits are a value, which is negative if the first of them is 0.
PIXFEED_INLINE __m256i extend(__m256i bits, __m256i entry) {
  const __m256i low_bytes = both_halves(_mm_setr_epi8(0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14));
  const __m256i masks = both_halves(_mm_setr_epi8(0, 1, 3, 7, 15, 31, 63, 127, -1, -1, -1, -1, -1, -1, -1, -1));
  const __m256i sizes = _mm256_shuffle_epi8(_mm256_and_si256(entry, words(Codes::kSizeMask)), low_bytes);
  const __m256i mask = _mm256_shuffle_epi8(masks, _mm256_sub_epi8(sizes, words(8 << 8)));
  const __m256i plain = _mm256_and_si256(bits, mask), inverse = _mm256_andnot_si256(bits, mask);
  return _mm256_sub_epi16(plain, _mm256_and_si256(mask, _mm256_cmpgt_epi16(inverse, plain)));
}

// The vector twin of the loop in scan.cpp.
template <int kStep> PIXFEED_INLINE void decode_symbols(const Codes& codes, Group& group) {
  __m256i entry = _mm256_setr_m128i(load_entries(codes.entries, group.indices), load_entries(codes.entries, group.indices + 8));
  __m256i length = _mm256_srli_epi16(entry, Codes::kLengthShift);
  if constexpr (kStep >= 2) {  // two symbols always fit
    const __m256i too_long = _mm256_cmpgt_epi16(length, _mm256_sub_epi16(words(kWindowBits), group.used));
    entry = _mm256_andnot_si256(too_long, entry);
    length = _mm256_andnot_si256(too_long, length);
  }
  group.used = kStep == 0 ? length : _mm256_add_epi16(group.used, length);
  const __m256i even_bits = group.even.take(_mm256_and_si256(length, ints(0xffff)));
  const __m256i odd_bits = group.odd.take(_mm256_srli_epi32(length, 16));

  const __m256i run = _mm256_and_si256(_mm256_srli_epi16(entry, Codes::kRunShift), words(Codes::kRunMask));
  const __m256i position = _mm256_min_epu16(_mm256_adds_epu16(group.next, run), _mm256_or_si256(group.next, words(63)));
  group.next = _mm256_sub_epi16(position, _mm256_cmpgt_epi16(length, _mm256_setzero_si256()));
  const __m256i at_dc = _mm256_cmpeq_epi16(_mm256_and_si256(group.next, words(63)), _mm256_setzero_si256());
  group.context = _mm256_blendv_epi8(_mm256_or_si256(group.context, words(1 << 8)),
                                     _mm256_shuffle_epi8(byte_table(codes.dc_contexts), group.context), at_dc);
  if constexpr (kStep + 1 < kTokensPerTurn) find_indices(codes, group);

  group.positions[kStep] = position;
  group.values[kStep] = extend(_mm256_blend_epi16(even_bits, _mm256_slli_epi32(odd_bits, 16), 0xaa), entry);
}

// Turns one token from each of eight lanes, four times over, into four tokens for each lane.
PIXFEED_INLINE void store_tokens(const __m256i (&steps)[4], Lanes& lanes, int first_lane, int turn) {
  const __m256i low01 = _mm256_unpacklo_epi32(steps[0], steps[1]), high01 = _mm256_unpackhi_epi32(steps[0], steps[1]);
  const __m256i low23 = _mm256_unpacklo_epi32(steps[2], steps[3]), high23 = _mm256_unpackhi_epi32(steps[2], steps[3]);
  const auto put = [&](int lane, __m256i tokens) {
    const auto place = [&](int at) { return reinterpret_cast<__m128i*>(lanes.tokens[first_lane + at]) + turn; };
    _mm_store_si128(place(lane), _mm256_castsi256_si128(tokens));
    _mm_store_si128(place(lane + 8), _mm256_extracti128_si256(tokens, 1));
  };
  put(0, _mm256_unpacklo_epi64(low01, low23));
  put(1, _mm256_unpackhi_epi64(low01, low23));
  put(2, _mm256_unpacklo_epi64(high01, high23));
  put(3, _mm256_unpackhi_epi64(high01, high23));
}

PIXFEED_INLINE void store_tokens(const Group& group, Lanes& lanes, int first_lane, int turn) {
  __m256i low[4], high[4];
  for (int step = 0; step < 4; ++step) {
    low[step] = _mm256_unpacklo_epi16(group.positions[step], group.values[step]);
    high[step] = _mm256_unpackhi_epi16(group.positions[step], group.values[step]);
  }
  store_tokens(low, lanes, first_lane, turn);
  store_tokens(high, lanes, first_lane + 4, turn);
}

class Runner {
 public:
  Runner(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes)
      : codes_(codes), data_(data), bits_(bits), lanes_(lanes) {
    uint32_t goals[kLanes];
    lanes.count = kLanes;
    lanes.tokens_per_round = 2 * kTokensPerTurn;
    share_out(bits, first, lanes, goals);
    for (int lane = 0; lane < kLanes; ++lane) goals_[lane / kLanesPerGroup].bit[lane % 2][lane % kLanesPerGroup / 2] = goals[lane];
  }

  // The groups take turns at every stage, so that each one's loads are hidden behind the other's arithmetic. Storing
  // the tokens fills the wait for the next turn's bits.
  void run() {
    static_assert(kGroups == 2);
    Group a, b;
    a.state = lanes_.states[0][0], b.state = lanes_.states[0][1];
    find_offsets(a), find_offsets(b);
    begin_turn(a), begin_turn(b);
    int turn = 0;
    for (; turn % (2 * kRoundsPerCheck) || is_worth_going_on(turn / 2); ++turn) {
      decode_symbols<0>(codes_, a);
      decode_symbols<0>(codes_, b);
      decode_symbols<1>(codes_, a);
      decode_symbols<1>(codes_, b);
      decode_symbols<2>(codes_, a);
      decode_symbols<2>(codes_, b);
      decode_symbols<3>(codes_, a);
      end_turn(a, 0, turn);
      decode_symbols<3>(codes_, b);
      end_turn(b, 1, turn);
      begin_turn(a);
      store_tokens(a, lanes_, 0, turn);
      begin_turn(b);
      store_tokens(b, lanes_, kLanesPerGroup, turn);
      prefetch_records(turn);
    }
    for (int& rounds : lanes_.rounds) rounds = turn / 2;
  }

 private:
  bool is_worth_going_on(int round) const {
    int count = 0;
    for (int g = 0; g < kGroups; ++g) {
      for (int half = 0; half < 2; ++half) {
        const __m256i behind = _mm256_cmpgt_epi32(load(goals_[g].bit[half]), load(lanes_.states[round][g].bit[half]));
        count += _mm_popcnt_u32(_mm256_movemask_ps(_mm256_castsi256_ps(behind)));
      }
    }
    return count > kStragglers && round < kMostRounds;
  }

  // The hardware cannot follow this many streams. Each lane starts a cache line every fourth turn.
  PIXFEED_JPEG_INLINE void prefetch_records(int turn) const {
    for (int i = 0; i < 8; ++i) prefetch(lanes_.tokens[turn % 4 * 8] + 4 * turn, i * sizeof(Lanes::Tokens) + 128);
    for (int i = 0; i < 2; ++i) prefetch(&lanes_.states[turn / 2][turn % 2], 4 * sizeof lanes_.states[0] + 64 * i);
  }

  PIXFEED_JPEG_INLINE static void find_offsets(Group& group) {
    for (int half = 0; half < 2; ++half) store(group.offsets[half], _mm256_srli_epi32(load(group.state.bit[half]), 3));
  }

  PIXFEED_JPEG_INLINE void begin_turn(Group& group) const {
    group.even = load_window(data_, group.state.bit[0], group.offsets[0]);
    group.odd = load_window(data_, group.state.bit[1], group.offsets[1]);
    group.next = load(group.state.next);
    group.context = load(group.state.context);
    find_indices(codes_, group);
  }

  PIXFEED_JPEG_INLINE void end_turn(Group& group, int g, int turn) {
    GroupState& state = group.state;
    store(state.bit[0], _mm256_add_epi32(load(state.bit[0]), _mm256_and_si256(group.used, ints(0xffff))));
    store(state.bit[1], _mm256_add_epi32(load(state.bit[1]), _mm256_srli_epi32(group.used, 16)));
    store(state.next, group.next);
    store(state.context, group.context);
    const uint32_t idle = _mm256_movemask_epi8(_mm256_cmpeq_epi16(group.used, _mm256_setzero_si256()));
    if (turn % 2 == 0) {
      group.idle = idle;  // and then it reads nothing in the second turn either
    } else {
      GroupState& record = lanes_.states[turn / 2 + 1][g];
      copy(state, record);
      if (uint32_t stalled = group.idle & running_[g]; PIXFEED_JPEG_RARELY(stalled != 0)) {
        for (; stalled; stalled &= stalled - 1) {
          const int bit = int(_tzcnt_u32(stalled));
          if (!restart(lanes_, g * kLanesPerGroup + bit / 2, turn / 2, bits_)) running_[g] ^= 1u << bit;
        }
        copy(record, state);
      }
    }
    find_offsets(group);
  }

  const Codes& codes_;
  const uint8_t* const data_;
  const uint32_t bits_;
  Lanes& lanes_;
  GroupState goals_[kGroups];
  uint32_t running_[kGroups] = {0x55555555, 0x55555555};  // every other bit, as a mask of 16-bit lanes has them
};

}  // namespace

void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes) {
  Runner(codes, data, bits, first, lanes).run();
}

}  // namespace pixfeed::jpeg::avx2
