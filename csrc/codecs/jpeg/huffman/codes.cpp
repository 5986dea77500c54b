#include "codecs/jpeg/huffman/codes.h"

#include <algorithm>

namespace pixfeed::jpeg {
namespace {

// Codes are handled as ranges of 16-bit numbers: those that begin with the code.
constexpr int kAllRanges = 1 << 16, kShortShift = 16 - Codes::kShortBits;

// The end of the ranges of the codes that have at most `longest` bits.
int end_of_codes(Bytes codes, int longest) {
  int end = 0;
  for (int length = 1; length <= longest; ++length) end += codes.data[length - 1] << (16 - length);
  return end;
}

uint16_t entry_for(int symbol, int length, bool dc) {
  if (dc && symbol > 15) throw Declined();
  const int size = symbol & 15;
  if (size > (dc ? 11 : 10)) return 0;
  const bool ends_block = !dc && size == 0 && symbol != kSixteenZeros;
  const int run = ends_block ? Codes::kRunMask : symbol >> 4;
  return uint16_t((size > 8 ? Codes::kWide : 0) | (length + size) << Codes::kLengthShift | run << Codes::kRunShift | size);
}

void fill_table(Bytes codes, bool dc, int long_offset, uint16_t* table) {
  const auto index = [&](int bits) { return std::max(bits >> kShortShift, bits - long_offset); };
  const uint8_t* symbol = codes.data + 16;
  int start = 0;
  for (int length = 1; length <= 16; ++length) {
    for (int left = codes.data[length - 1]; left > 0; --left) {
      const int end = start + (1 << (16 - length));
      std::fill(table + index(start), table + index(end), entry_for(*symbol++, length, dc));
      start = end;
    }
  }
  std::fill(table + index(start), table + index(kAllRanges), uint16_t{0});
}

}  // namespace

void Codes::build(const Header& header) {
  const auto codes_of = [&](int table) {
    const Component& component = header.components[table / 2];
    return table % 2 ? component.ac_codes : component.dc_codes;
  };
  const int tables = 2 * header.channels;

  first_long = kAllRanges - (1 << kShortShift);
  for (int table = 0; table < tables; ++table) {
    const int short_end = end_of_codes(codes_of(table), kShortBits), end = end_of_codes(codes_of(table), 16);
    if (end >= kAllRanges) throw Declined();  // too many codes, or one of all ones
    if (end > short_end) first_long = std::min(first_long, uint16_t(short_end));
  }
  long_offset = uint16_t(first_long - (first_long >> kShortShift));
  const int pages = (kAllRanges - long_offset + 255) / 256;
  if (pages * 256 > kLargestTable) throw Declined();  // only if much of the code space is unused

  uint8_t page_of[6] = {};
  int used_pages = 0;
  for (int table = 0; table < tables; ++table) {
    if (table >= 2 && same(codes_of(table), codes_of(table - 2))) {
      page_of[table] = page_of[table - 2];
      continue;
    }
    page_of[table] = uint8_t(used_pages);
    fill_table(codes_of(table), table % 2 == 0, long_offset, entries + 256 * used_pages);
    used_pages += pages;
  }

  // Where all blocks share their codes, a lane could never find its place in the MCU, and need not.
  const int contexts = used_pages == 2 * pages ? 2 : 2 * header.blocks_per_mcu();
  for (int context = 0; context < 16; ++context) {
    table_pages[context] = context < contexts ? page_of[2 * header.component_of(context / 2) + context % 2] : 0;
    dc_contexts[context] = uint8_t((context + context % 2) % contexts);
  }
  search.build(header, contexts / 2);
}

}  // namespace pixfeed::jpeg
