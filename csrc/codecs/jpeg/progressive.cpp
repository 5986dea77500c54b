#include "codecs/jpeg/progressive.h"

#include <algorithm>
#include <climits>

#include "codecs/jpeg/damage.h"
#include "codecs/jpeg/huffman/bits.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::jpeg {
namespace {

// Where one of an MCU's blocks has its DC in the first MCU, and how far on in the next.
struct DcPlace {
  uint16_t* dc;
  int step;
  int coded_component;  // counted within the scan
};

void decode_first_dcs(ScanReader& reader, const DcPlace* places, int blocks_per_mcu, int begin, int end) {
  const int shift = reader.scan->shift;
  size_t bit = reader.bit;
  uint64_t bits = bits_at(reader.data, bit);
  for (int mcu = begin; mcu < end; ++mcu) {
    for (const DcPlace* place = places; place < places + blocks_per_mcu; ++place) {
      const Symbol symbol = *find_symbol(reader.symbols[place->coded_component], bits);
      const uint64_t window = bits_at(reader.data, bit);
      bits = window << symbol.length;
      bit += symbol.length;
      int& dc = reader.predictions[place->coded_component];
      dc += extend(value_bits(window, symbol.length, symbol.size), symbol.size);
      if (symbol.run != 0 || dc != int16_t(dc)) throw Declined();
      place->dc[mcu * place->step] = uint16_t(unsigned(dc) << shift);
    }
    if (bit > reader.end) throw Declined();
  }
  reader.bit = bit;
}

void refine_dcs(ScanReader& reader, const DcPlace* places, int blocks_per_mcu, int begin, int end) {
  if (reader.end - reader.bit < size_t(end - begin) * blocks_per_mcu) throw Declined();
  const int shift = reader.scan->shift;
  for (int mcu = begin; mcu < end; ++mcu, reader.bit += blocks_per_mcu) {
    uint64_t bits = bits_at(reader.data, reader.bit);
    for (const DcPlace* place = places; place < places + blocks_per_mcu; ++place, bits <<= 1)
      place->dc[mcu * place->step] |= uint16_t(bits >> 63 << shift);
  }
}

// Only padding may be left, and no run of ended blocks may go on.
void check_interval_end(const ScanReader& reader) {
  if (reader.end - reader.bit >= 8 || reader.ended_blocks > 0) throw Declined();
}

}  // namespace

void Progressive::start(const Header& header, int first_mcu, int mcu_count) {
  header_ = &header;
  kernels_ = &active_kernels();
  next_row_ = 0;
  script_.read(header);
  lay_out_lines(first_mcu, mcu_count);
  start_readers();
}

void Progressive::lay_out_lines(int first_mcu, int mcu_count) {
  const size_t blocks_per_mcu = header_->blocks_per_mcu(), columns = header_->mcu_columns();
  masks_.resize(blocks_per_mcu * columns);
  dcs_.assign(blocks_per_mcu * columns, 0);
  blocks_.assign(blocks_per_mcu * mcu_count, Block{});
  std::fill_n(lines_, 4, Line{});
  for (int c = 0, before = 0; c < header_->channels; ++c) {
    for (int row = 0; row < down(c); ++row, before += across(c)) {
      lines_[c ? 1 + c : row] = {&masks_[before * columns], &dcs_[before * columns], &blocks_[before * mcu_count], first_mcu * across(c),
                                 (first_mcu + mcu_count) * across(c)};
    }
  }
}

void Progressive::start_readers() {
  size_t tables = 0;
  for (const ScriptedScan& scan : script_.scans()) tables += scan.component_count;
  if (symbols_.size() < tables) symbols_.resize(tables);
  readers_.clear();
  Symbols* symbols = symbols_.data();
  for (const ScriptedScan& scan : script_.scans()) {
    ScanReader& reader = readers_.emplace_back();
    reader.scan = &scan;
    reader.symbols = symbols;
    reader.data = script_.data();
    start_interval(reader, scan.first_interval);
    for (int i = 0; i < scan.component_count; ++i)
      if (scan.codes[i].data) symbols++->build(scan.codes[i], scan);
  }
}

void Progressive::read(int mcu_row) {
  while (next_row_ < mcu_row) decode_row(false);
  decode_row(true);
  for (const Line& each : lines_)
    for (int x = each.begin; x < each.end; ++x) each.blocks[x - each.begin].values[0] = int16_t(each.dcs[x]);
}

void Progressive::finish() {
  while (next_row_ < header_->mcu_rows()) decode_row(false);
  for (const ScanReader& reader : readers_) {
    if (&reader != &readers_.back() || reader.ended_blocks > 0) check_interval_end(reader);
    else if (!ends_soundly(*header_, {reader.data, reader.end / 8}, reader.bit)) throw Declined();
    if (reader.interval + 1 != reader.scan->end_interval) throw Declined();
  }
}

void Progressive::decode_row(bool wanted) {
  std::fill(masks_.begin(), masks_.end(), uint64_t{0});
  for (ScanReader& reader : readers_) {
    if (reader.scan->component_count == 1) decode_alone(reader, wanted);
    else decode_dcs(reader, 0, header_->mcu_columns());
  }
  ++next_row_;
}

// A scan of one component goes through its blocks row by row, and leaves out those that only fill an MCU.
void Progressive::decode_alone(ScanReader& reader, bool wanted) {
  const int c = reader.scan->components[0];
  const int columns = c ? header_->mcu_columns() : (header_->width + 7) / 8;
  const int rows = c ? 1 : std::min(down(c), (header_->height + 7) / 8 - next_row_ * down(c));
  for (int row = 0; row < rows; ++row) {
    if (reader.scan->first == 0) {
      decode_dcs(reader, row, columns);
      continue;
    }
    const Line& to = line(c, row);
    const int begin = wanted ? to.begin : columns, end = std::min(to.end, columns);
    for (int x = 0, count; x < columns; x += count) {
      const bool inside = x >= begin && x < end;
      count = take_from_interval(reader, (inside ? end : x < begin ? begin : columns) - x);
      if (!kernels_->decode_band(reader, to.masks + x, count, inside ? to.blocks + (x - begin) : nullptr)) throw Declined();
    }
  }
}

// A row of MCUs, or for a scan of one component, that `row` of its blocks.
void Progressive::decode_dcs(ScanReader& reader, int row, int columns) {
  const ScriptedScan& scan = *reader.scan;
  DcPlace places[6];
  int blocks = 0;
  for (int i = 0; i < scan.component_count; ++i) {
    const int c = scan.components[i];
    const int width = scan.component_count == 1 ? 1 : across(c), height = scan.component_count == 1 ? 1 : down(c);
    for (int y = row; y < row + height; ++y)
      for (int x = 0; x < width; ++x) places[blocks++] = {line(c, y).dcs + x, width, i};
  }
  for (int x = 0, count; x < columns; x += count) {
    count = take_from_interval(reader, columns - x);
    (scan.refining ? refine_dcs : decode_first_dcs)(reader, places, blocks, x, x + count);
  }
}

// Counts off up to `units` MCUs or blocks of one restart interval.
int Progressive::take_from_interval(ScanReader& reader, int units) {
  if (reader.left_in_interval == 0) {
    check_interval_end(reader);
    start_interval(reader, reader.interval + 1);
  }
  const int count = std::min(units, reader.left_in_interval);
  reader.left_in_interval -= count;
  return count;
}

void Progressive::start_interval(ScanReader& reader, size_t interval) {
  if (interval == reader.scan->end_interval) throw Declined();
  reader.interval = interval;
  reader.bit = script_.start_of(interval);
  reader.end = script_.start_of(interval + 1);
  reader.left_in_interval = reader.scan->restart_interval ? reader.scan->restart_interval : INT_MAX;
  std::fill_n(reader.predictions, 3, 0);
}

}  // namespace pixfeed::jpeg
