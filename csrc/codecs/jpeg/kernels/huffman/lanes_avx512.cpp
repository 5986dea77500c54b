// The lanes in two vectors of 32. The time goes by the latency of one symbol's search, so nothing that a symbol waits
// for comes from memory: the codes are in registers, and the bits were loaded a turn before.
#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "codecs/jpeg/huffman/lanes.h"
#include "base/simd/vector.h"

namespace pixfeed::jpeg::avx512 {
namespace {

constexpr int kLanesPerVector = 2 * kLanesPerGroup, kLanes = 2 * kLanesPerVector;
static_assert(kLanes <= kMostLanes);
// A round is two turns, each of which starts with a window of 64 bits.
constexpr int kTokensPerTurn = 4, kTokensPerLine = 64 / sizeof(Token), kTurnsPerLine = kTokensPerLine / kTokensPerTurn;
static_assert(2 * kTokensPerTurn == kLeastTokensPerRound && kMostTokens % kTokensPerLine == 0);
// With the bits that are skipped in its first byte, a turn moves the window by less than 64.
constexpr int kMostBitsPerTurn = 63 - 7, kLongestSymbol = 16 + 11;
// One stream at a time is quicker than a round for this few lanes.
constexpr int kStragglers = 4;
// Rounds are cheap here, and joins many.
constexpr uint32_t kOverlap = 3 * kOverlapBits / 2;

// Indices for the permutations.
struct alignas(64) Orders {
  uint8_t halves[2][64] = {};   // from 128 bits for each of eight lanes: the first 64 and the second, as numbers
  uint16_t counts[4][32] = {};  // from a word for each lane: a 64-bit number for each of eight
  uint16_t parts[2][32] = {};   // from 64 bits for each of sixteen lanes: two of their four 16-bit parts
  uint16_t tokens[2][32] = {};  // from positions and values: the tokens of sixteen lanes

  constexpr Orders() {
    for (int i = 0; i < 128; ++i) {
      halves[i / 64][i % 64] = uint8_t(i % 64 / 8 * 16 + i / 64 * 8 + 7 - i % 8);
      counts[i / 32][i % 32] = uint16_t(i / 4);
    }
    for (int i = 0; i < 64; ++i) {
      parts[i / 32][i % 32] = uint16_t(i % 16 * 4 + 3 - i / 16);
      tokens[i / 32][i % 32] = uint16_t(i / 2 + i % 2 * 32);
    }
  }
};

constexpr Orders kOrders;

PIXFEED_INLINE __m512i load(const void* from) { return _mm512_load_si512(from); }
PIXFEED_INLINE __m512i words(int value) { return _mm512_set1_epi16(int16_t(value)); }
PIXFEED_INLINE __m512i look_up(const uint16_t* table, __m512i index) { return _mm512_permutexvar_epi16(index, load(table)); }

// The same member of two groups' states.
PIXFEED_INLINE __m512i load_pair(const void* first, const void* second) {
  return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_load_si256(static_cast<const __m256i*>(first))),
                            _mm256_load_si256(static_cast<const __m256i*>(second)), 1);
}

PIXFEED_INLINE void store_pair(void* first, void* second, __m512i value) {
  _mm256_store_si256(static_cast<__m256i*>(first), _mm512_castsi512_si256(value));
  _mm256_store_si256(static_cast<__m256i*>(second), _mm512_extracti64x4_epi64(value, 1));
}

// The next 64 bits of each lane.
struct BitWindow {
  __m512i parts[4];

  // Only the low four bits of a count are read.
  PIXFEED_FORCE_INLINE void shift(__m512i count) {
    for (int i = 0; i < 4; ++i) parts[i] = _mm512_shldv_epi16(parts[i], parts[i < 3 ? i + 1 : i], count);
  }
};

// 128 bits of each lane, from the byte in which it starts a turn. The next turn's window lies within them.
class BitSupply {
 public:
  PIXFEED_FORCE_INLINE void aim(__m512i even_bits, __m512i odd_bits) {
    _mm512_store_si512(offsets_[0], _mm512_srli_epi32(even_bits, 3));
    _mm512_store_si512(offsets_[1], _mm512_srli_epi32(odd_bits, 3));
    skipped_ = _mm512_and_si512(_mm512_mask_blend_epi16(0xaaaaaaaa, even_bits, _mm512_slli_epi32(odd_bits, 16)), words(7));
  }

  // Gathers are slow on many CPUs, so offsets go through memory to plain loads. Reading them as volatile keeps
  // compilers from extracting them one by one instead.
  PIXFEED_FORCE_INLINE void load_quarter(const uint8_t* data, int quarter) {
    const auto one = [&](int i) {
      const volatile uint32_t& offset = offsets_[i % 2][4 * quarter + i / 2];
      return simd::load_block(data + offset);
    };
    const auto four = [&](int first) {
      __m512i all = _mm512_castsi128_si512(one(first));
      for (int i = 1; i < 4; ++i) all = _mm512_mask_broadcast_i32x4(all, __mmask16(15 << 4 * i), one(first + i));
      return all;
    };
    const __m512i low = four(0), high = four(4);
    for (int half = 0; half < 2; ++half) bits_[quarter][half] = _mm512_permutex2var_epi8(low, load(kOrders.halves[half]), high);
  }

  PIXFEED_FORCE_INLINE BitWindow window_after(__m512i used) const {
    const __m512i counts = _mm512_add_epi16(skipped_, used);
    __m512i quarters[4];
    for (int i = 0; i < 4; ++i)
      quarters[i] = _mm512_shldv_epi64(bits_[i][0], bits_[i][1], _mm512_permutexvar_epi16(load(kOrders.counts[i]), counts));
    BitWindow window;
    for (int pair = 0; pair < 2; ++pair) {
      const __m512i low = _mm512_permutex2var_epi16(quarters[0], load(kOrders.parts[pair]), quarters[1]);
      const __m512i high = _mm512_permutex2var_epi16(quarters[2], load(kOrders.parts[pair]), quarters[3]);
      window.parts[2 * pair] = _mm512_shuffle_i64x2(low, high, 0x44);
      window.parts[2 * pair + 1] = _mm512_shuffle_i64x2(low, high, 0xee);
    }
    return window;
  }

 private:
  __m512i bits_[4][2], skipped_;
  alignas(64) uint32_t offsets_[2][kLanesPerVector / 2];
};

// One token from each lane of a vector.
struct Step {
  __m512i positions, values;
};

struct Vector {
  __m512i even_bits, odd_bits, next, mode;
  __mmask32 idle;  // the lanes that read nothing in the round's first turn

  // Within a turn. A lane that is not live writes zeros for the rest of it, and its window and node mean nothing.
  __mmask32 live;
  BitWindow window;
  __m512i used, node, first_node;
};

// One level of the search. The top bit of the mean is the carry of a subtraction.
PIXFEED_INLINE __m512i descend(const CodeSearch& search, const Vector& lanes, int level, __m512i node) {
  return _mm512_shldi_epi16(node, _mm512_avg_epu16(lanes.window.parts[0], look_up(search.probes[level], node)), 1);
}

PIXFEED_INLINE __m512i find_symbol(const CodeSearch& search, __m512i top, __m512i node) {
  const __m512i code = _mm512_srlv_epi16(top, _mm512_andnot_si512(node, words(15)));
  const __m512i index =
      _mm512_add_epi16(code, _mm512_permutex2var_epi16(load(search.symbol_offsets), node, load(search.symbol_offsets + 32)));
  const auto from = [&](int first) {
    constexpr __mmask64 kLowBytes = 0x5555555555555555;
    return _mm512_maskz_permutex2var_epi8(kLowBytes, load(search.symbols + first), index, load(search.symbols + first + 64));
  };
  static_assert(CodeSearch::kMostSymbols == 3 * 128);
  const __m512i found = _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, words(128)), from(0), from(128));
  if (search.symbols[256] == 0) return found;  // as with tables made for their image
  return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, words(256)), found, from(256));
}

// The vector twin of the loop in scan.cpp.
template <int kStep> PIXFEED_INLINE Step take_symbol(const CodeSearch& search, Vector& lanes, __m512i node, __m512i symbol) {
  const __m512i one = words(1);
  __mmask32 live = _mm512_mask_cmplt_epu16_mask(lanes.live, lanes.window.parts[0], look_up(search.ends, lanes.node));
  if constexpr (kStep >= 2)  // two symbols always fit
    live = _mm512_mask_cmple_epu16_mask(live, lanes.used, words(kMostBitsPerTurn - kLongestSymbol));
  lanes.live = live;

  // The first shift leaves the code's last bit for the second, so that each is less than 16.
  lanes.window.shift(node);
  const __m512i value_bits = _mm512_slli_epi16(lanes.window.parts[0], 1);
  lanes.window.shift(symbol);
  const __m512i length = _mm512_add_epi16(_mm512_and_si512(node, words(15)), _mm512_and_si512(symbol, words(15)));
  lanes.used = _mm512_mask_add_epi16(lanes.used, live, lanes.used, length);

  // Both modes that may follow start their search before it is known which does.
  const __m512i ac_mode = _mm512_or_si512(lanes.node, one), dc_mode = look_up(search.dc_modes, lanes.node);
  const __m512i room = _mm512_slli_epi16(_mm512_andnot_si512(lanes.next, words(63)), 4);
  const __mmask32 goes_on = _mm512_cmplt_epu16_mask(symbol, room) & _mm512_cmpneq_epi16_mask(symbol, words(CodeSearch::kEndOfBlock));
  lanes.node = _mm512_mask_blend_epi16(goes_on, dc_mode, ac_mode);
  lanes.first_node = _mm512_mask_blend_epi16(goes_on, descend(search, lanes, 0, dc_mode), descend(search, lanes, 0, ac_mode));
  lanes.mode = _mm512_mask_mov_epi16(lanes.mode, live, lanes.node);

  const __m512i next = lanes.next;
  const __m512i position = _mm512_mask_add_epi16(_mm512_or_si512(next, words(63)), goes_on, next, _mm512_srli_epi16(symbol, 4));
  lanes.next = _mm512_mask_add_epi16(next, live, position, one);

  // T.81's EXTEND. A value is negative if its first bit is 0, and is then one more than its bits under leading ones.
  const __m512i sign = _mm512_srai_epi16(_mm512_xor_si512(value_bits, words(-1)), 15);
  return {_mm512_mask_mov_epi16(next, live, position),
          _mm512_maskz_sub_epi16(live, _mm512_shldv_epi16(sign, value_bits, _mm512_sub_epi16(symbol, one)), sign)};
}

// Writes a cache line of tokens for each lane of the lower or the upper half of a vector.
PIXFEED_INLINE void store_lines(const Step* steps, size_t half, Lanes::Tokens* tokens, size_t line) {
  __m512i rows[4][4];
  for (auto& four : rows) {
    for (int k = 0; k < 4; ++k, ++steps) four[k] = _mm512_permutex2var_epi16(steps->positions, load(kOrders.tokens[half]), steps->values);
    simd::transpose_blocks(four[0], four[1], four[2], four[3]);
  }
  for (int k = 0; k < 4; ++k) {
    const __m512i low01 = _mm512_shuffle_i32x4(rows[0][k], rows[1][k], 0x44);
    const __m512i low23 = _mm512_shuffle_i32x4(rows[2][k], rows[3][k], 0x44);
    const __m512i high01 = _mm512_shuffle_i32x4(rows[0][k], rows[1][k], 0xee);
    const __m512i high23 = _mm512_shuffle_i32x4(rows[2][k], rows[3][k], 0xee);
    const auto put = [&](int block, __m512i all) { _mm512_store_si512(tokens[16 * half + 4 * block + k] + kTokensPerLine * line, all); };
    put(0, _mm512_shuffle_i32x4(low01, low23, 0x88));
    put(1, _mm512_shuffle_i32x4(low01, low23, 0xdd));
    put(2, _mm512_shuffle_i32x4(high01, high23, 0x88));
    put(3, _mm512_shuffle_i32x4(high01, high23, 0xdd));
  }
}

class Runner {
 public:
  Runner(const CodeSearch& search, const uint8_t* data, uint32_t bits, State first, Lanes& lanes)
      : search_(search), data_(data), bits_(bits), lanes_(lanes), first_mode_(mode_of(search, first.context)) {
    share_out(bits, first, kLanes, 2 * kTokensPerTurn, lanes, goals_, kOverlap);
  }

  // The vectors take turns at every stage, so that each one's waits are filled by the other's work.
  void run() {
    Vector a, b;
    a.mode = _mm512_maskz_mov_epi16(1, words(first_mode_)), b.mode = words(0);
    a.idle = b.idle = 0;
    start_from(a, 0, lanes_.states[0]), start_from(b, 1, lanes_.states[0] + 2);
    size_t turn = 0;
    for (; turn % kTurnsPerLine || is_worth_going_on(a, b, turn / 2); ++turn) {
      begin_turn(a, 0), begin_turn(b, 1);
      decode_symbols<0>(a, b, turn);
      decode_symbols<1>(a, b, turn);
      decode_symbols<2>(a, b, turn);
      decode_symbols<3>(a, b, turn);
      end_turn(a, 0, turn), end_turn(b, 1, turn);
      for (int i = 0; i < 4; ++i) prefetch(&lanes_.states[turn / 2][turn % 2 * 2], 4 * sizeof lanes_.states[0] + 64 * i);
    }
    for (size_t late = turn ? turn - kTurnsPerLine : 0; late < turn; ++late) store_quarter(late);
    for (int& rounds : lanes_.rounds) rounds = int(turn / 2);
  }

 private:
  PIXFEED_FORCE_INLINE int count_behind(const Vector& lanes, int v) const {
    return _mm_popcnt_u32(_mm512_cmplt_epu32_mask(lanes.even_bits, load_pair(goals_[2 * v].bit[0], goals_[2 * v + 1].bit[0]))) +
           _mm_popcnt_u32(_mm512_cmplt_epu32_mask(lanes.odd_bits, load_pair(goals_[2 * v].bit[1], goals_[2 * v + 1].bit[1])));
  }

  PIXFEED_FORCE_INLINE bool is_worth_going_on(const Vector& a, const Vector& b, size_t round) const {
    return count_behind(a, 0) + count_behind(b, 1) > kStragglers && round < kMostRounds;
  }

  PIXFEED_FORCE_INLINE void start_from(Vector& lanes, int v, const GroupState* record) {
    lanes.even_bits = load_pair(record[0].bit[0], record[1].bit[0]);
    lanes.odd_bits = load_pair(record[0].bit[1], record[1].bit[1]);
    lanes.next = load_pair(record[0].next, record[1].next);
    lanes.used = words(0);
    supplies_[v].aim(lanes.even_bits, lanes.odd_bits);
    for (int quarter = 0; quarter < 4; ++quarter) supplies_[v].load_quarter(data_, quarter);
  }

  PIXFEED_FORCE_INLINE void begin_turn(Vector& lanes, int v) {
    lanes.window = supplies_[v].window_after(lanes.used);
    supplies_[v].aim(lanes.even_bits, lanes.odd_bits);
    lanes.live = UINT32_MAX;
    lanes.used = words(0);
    lanes.node = lanes.mode;
    lanes.first_node = descend(search_, lanes, 0, lanes.mode);
  }

  template <int kStep> PIXFEED_FORCE_INLINE void decode_symbols(Vector& a, Vector& b, size_t turn) {
    __m512i node_a = a.first_node, node_b = b.first_node;
    for (int level = 1; level < CodeSearch::kLevels; ++level)
      node_a = descend(search_, a, level, node_a), node_b = descend(search_, b, level, node_b);
    if (kStep == 2 && turn >= kTurnsPerLine) store_quarter(turn - kTurnsPerLine);  // while the search waits
    const __m512i symbol_a = find_symbol(search_, a.window.parts[0], node_a);
    const __m512i symbol_b = find_symbol(search_, b.window.parts[0], node_b);
    for (BitSupply& supply : supplies_) supply.load_quarter(data_, kStep);
    // The lines that the same turn of the next four will store. The hardware cannot follow this many streams.
    const Token* const line = lanes_.tokens[turn % 2 * kLanesPerVector + turn / 2 % 2 * 16] + turn / kTurnsPerLine * kTokensPerLine;
    for (int i = 0; i < 4; ++i) prefetch(line, (4 * kStep + i) * sizeof(Lanes::Tokens));
    const size_t step = turn % (2 * kTurnsPerLine) * kTokensPerTurn + kStep;
    steps_[0][step] = take_symbol<kStep>(search_, a, node_a, symbol_a);
    steps_[1][step] = take_symbol<kStep>(search_, b, node_b, symbol_b);
  }

  // Once a line's turns are over, each of the next four stores it for a quarter of the lanes.
  PIXFEED_FORCE_INLINE void store_quarter(size_t turn) const {
    const size_t line = turn / kTurnsPerLine, v = turn % 2;
    store_lines(steps_[v] + line % 2 * kTokensPerLine, turn / 2 % 2, lanes_.tokens + v * kLanesPerVector, line);
  }

  PIXFEED_FORCE_INLINE void end_turn(Vector& lanes, int v, size_t turn) {
    lanes.even_bits = _mm512_add_epi32(lanes.even_bits, _mm512_and_si512(lanes.used, _mm512_set1_epi32(0xffff)));
    lanes.odd_bits = _mm512_add_epi32(lanes.odd_bits, _mm512_srli_epi32(lanes.used, 16));
    if (turn % 2 == 0) {
      lanes.idle = _mm512_testn_epi16_mask(lanes.used, lanes.used);  // and then it reads nothing in the second turn either
      return;
    }
    GroupState* const record = lanes_.states[turn / 2 + 1] + 2 * v;
    store_pair(record[0].bit[0], record[1].bit[0], lanes.even_bits);
    store_pair(record[0].bit[1], record[1].bit[1], lanes.odd_bits);
    store_pair(record[0].next, record[1].next, lanes.next);
    store_pair(record[0].context, record[1].context, look_up(search_.contexts, lanes.mode));
    if (uint32_t stalled = lanes.idle & running_[v]; PIXFEED_RARELY(stalled != 0)) {
      lanes.mode = _mm512_maskz_mov_epi16(~stalled, lanes.mode);
      for (; stalled; stalled &= stalled - 1) {
        const int lane = int(_tzcnt_u32(stalled));
        if (!restart(lanes_, v * kLanesPerVector + lane, int(turn / 2), bits_)) running_[v] ^= 1u << lane;
      }
      start_from(lanes, v, record);
    }
  }

  const CodeSearch& search_;
  const uint8_t* const data_;
  const uint32_t bits_;
  Lanes& lanes_;
  const int first_mode_;
  uint32_t running_[2] = {UINT32_MAX, UINT32_MAX};
  GroupState goals_[kLanes / kLanesPerGroup];
  BitSupply supplies_[2];
  Step steps_[2][2 * kTokensPerLine];  // of each vector: the line being decoded, and the one being stored
};

}  // namespace

void run_lanes(const Codes& codes, const uint8_t* data, uint32_t bits, State first, Lanes& lanes) {
  if (!codes.search.fits) return avx2::run_lanes(codes, data, bits, first, lanes);
  Runner(codes.search, data, bits, first, lanes).run();
}

}  // namespace pixfeed::jpeg::avx512
