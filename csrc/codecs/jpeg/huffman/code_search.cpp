#include "codecs/jpeg/huffman/code_search.h"

#include "codecs/jpeg/huffman/codes.h"

namespace pixfeed::jpeg {
namespace {

// 0 for one that does not fit.
uint8_t packed(int symbol, bool dc) {
  if (symbol == 0 && !dc) return CodeSearch::kEndOfBlock;
  const int size = symbol & 15;
  const bool usable = dc ? symbol <= 11 : symbol == kSixteenZeros || (size >= 1 && size <= 10);
  return usable ? uint8_t(symbol + 1) : 0;
}

}  // namespace

void CodeSearch::build(const Header& header, int blocks) {
  *this = {};
  const Component &luma = header.components[0], &chroma = header.components[header.channels - 1];
  if (header.channels == 3 &&
      !(same(header.components[1].dc_codes, chroma.dc_codes) && same(header.components[1].ac_codes, chroma.ac_codes)))
    return;

  const Bytes tables[] = {luma.dc_codes, luma.ac_codes, chroma.dc_codes, chroma.ac_codes};
  int table_ends[4][17] = {}, count = 0;  // of the codes up to each length
  for (int table = 0; table < 4; ++table) {
    const uint8_t* symbol = tables[table].data + 16;
    for (int length = 1; length <= 16; ++length) {
      const int start = table_ends[table][length - 1], number = tables[table].data[length - 1];
      table_ends[table][length] = start + (number << (16 - length));
      symbol_offsets[16 * table + length - 1] = uint16_t(count - (start >> (16 - length)));
      if (count + number > kMostSymbols) return;
      for (int i = 0; i < number; ++i)
        if (!(symbols[count++] = packed(*symbol++, table % 2 == 0))) return;
    }
  }

  for (int node = 0; node < 32; ++node) {
    for (int level = 0; level < kLevels; ++level) {
      const int length = (node << (kLevels - level)) % 16 + (8 >> level);
      probes[level][node] = uint16_t(~table_ends[(node >> level) % 4][length]);
    }
    const int block = node / 4, next = (block + 1) % blocks;
    ends[node] = uint16_t(table_ends[node % 4][16]);
    dc_modes[node] = uint16_t(4 * next + 2 * (header.component_of(next) > 0));
    contexts[node] = uint16_t((2 * block + node % 2) << 8);
  }
  fits = true;
}

}  // namespace pixfeed::jpeg
