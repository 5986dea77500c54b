// How coefficients travel: as tokens from the Huffman decoder, and as blocks to the inverse DCT.
#pragma once

#include <cstdint>

namespace pixfeed::jpeg {

// One decoded symbol: a value and its position. Positions count coefficients, 64 to a block in zigzag order, from any
// block's start, and wrap around.
// Ends of blocks and runs of zeros are tokens of value 0, so every token can be stored without looking at it.
using Token = uint32_t;

static constexpr Token make_token(int position, unsigned value) { return value << 16 | uint16_t(position); }
static constexpr uint16_t position_of(Token token) { return uint16_t(token); }
static constexpr int16_t value_of(Token token) { return int16_t(token >> 16); }

// The most that are handed on at once. A block has two at least, so these span under 512 blocks.
constexpr int kTokensPerRun = 960;

struct alignas(64) Block {
  int16_t values[64];
};

// A block's rows and columns are in the order that the inverse DCT pairs them: frequencies 0, 4, 2, 6, 1, 3, 5, 7.
constexpr int kRanks[8] = {0, 4, 2, 5, 1, 6, 3, 7};

// Each pair of rows is interleaved.
static constexpr int place_of(int row, int column) { return row / 2 * 16 + 2 * column + row % 2; }

// A strip of this many blocks stays in the nearest cache.
constexpr int kStripBlocks = 132;

// Where a strip keeps the coefficient at each position.
struct Places {
  uint16_t of[64 * kStripBlocks] = {};

  // The zigzag walks the diagonals, up and down in turn (T.81, figure A.6).
  constexpr Places() {
    int position = 0;
    for (int diagonal = 0; diagonal < 15; ++diagonal) {
      for (int i = diagonal < 8 ? 0 : diagonal - 7; i <= diagonal && i < 8; ++i) {
        const int row = diagonal % 2 ? i : diagonal - i;
        of[position++] = uint16_t(place_of(kRanks[row], kRanks[diagonal - row]));
      }
    }
    for (; position < 64 * kStripBlocks; ++position) of[position] = uint16_t(of[position - 64] + 64);
  }
};

inline constexpr Places kPlaces;

}  // namespace pixfeed::jpeg
