// The two things done with tokens. Both take those whose positions lie within `length` of `origin`, from `token` on,
// and return the first one left. The origin starts an MCU, and no token lies before it.
#pragma once

#include <cstdint>

#include "jpeg/codes.h"

namespace pixfeed::jpeg {

// A strip of this many blocks stays in the nearest cache.
constexpr int kStripBlocks = 48;

// Positions within this many blocks, and a few more, compare rightly as signed 16-bit numbers.
constexpr int kMostSkippedBlocks = 480;

// Stores their values in a cleared strip of blocks.
const Token* scatter(const Token* token, const Token* end, uint16_t origin, int length, Token* strip);

// Only adds their DC differences to each component's prediction. Reads up to 16 tokens past `end`.
const Token* add_dcs(const Token* token, const Token* end, uint16_t origin, int length, int blocks_per_mcu,
                     uint16_t* predictions);

// Where a block keeps the coefficient at a position.
int place_of(int position);

}  // namespace pixfeed::jpeg
