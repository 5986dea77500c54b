#include "codecs/jpeg/script.h"

#include <algorithm>
#include <cstring>

#include "codecs/jpeg/kernels/kernels.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::jpeg {
namespace {

// The most bits that a coefficient of 8-bit samples has, and so the largest shift that makes sense.
constexpr int kLargestShift = 10;

int marker_at(Bytes rest) {
  expect(rest.size >= 2 && rest.data[0] == 0xff);
  return rest.data[1];
}

}  // namespace

void Script::read(const Header& header) {
  Bytes rest = header.scan;
  if (capacity_ < rest.size + kTrailingBytes) {
    data_.reset(new uint8_t[rest.size + kTrailingBytes]);
    capacity_ = rest.size + kTrailingBytes;
  }
  scans_.clear();
  starts_.assign(1, 0);
  std::memset(lowest_bits_, -1, sizeof lowest_bits_);

  ScanTables tables = header.tables;
  while (marker_at(rest) != kEndOfImage) {
    const auto segment = take_segment(rest);
    expect(segment.has_value());
    if (segment->marker == kHuffmanTables) {
      expect(tables.read_codes(segment->payload));
    } else if (segment->marker == kRestartInterval) {
      expect(tables.read_restart_interval(segment->payload));
    } else if (segment->marker != kComment) {
      expect(segment->marker == kStartOfScan && scans_.size() < kMostScans);
      ScriptedScan& scan = scans_.emplace_back(read_scan_header(header, tables, segment->payload));
      scan.first_interval = starts_.size() - 1;
      copy_coded_data(rest);
      scan.end_interval = starts_.size() - 1;
    }
  }
  // Where bits are missing, libjpeg smooths the blocks, and its versions differ in how.
  for (int c = 0; c < header.channels; ++c) expect(std::count(lowest_bits_[c], lowest_bits_[c] + 64, 0) == 64);
  std::memset(data_.get() + starts_.back() / 8, 0xff, kTrailingBytes);
}

ScriptedScan Script::read_scan_header(const Header& header, const ScanTables& tables, Bytes payload) {
  const int count = payload.size ? payload.data[0] : 0;
  expect(count >= 1 && count <= header.channels && payload.size == size_t(4 + 2 * count));
  const uint8_t* const band = payload.data + 1 + 2 * count;
  const int earlier_shift = band[2] >> 4;
  ScriptedScan scan{count, {}, {}, band[0], band[1], band[2] & 15, earlier_shift > 0, tables.restart_interval, 0, 0};
  const bool dc = scan.first == 0;
  expect(dc ? scan.last == 0 : count == 1 && scan.first <= scan.last && scan.last < 64);
  expect(scan.shift <= kLargestShift && (!scan.refining || scan.shift == earlier_shift - 1));

  // Components must come in the frame's order.
  for (int i = 0, c = 0; i < count; ++i, ++c) {
    const uint8_t* const coded = payload.data + 1 + 2 * i;
    while (c < header.channels && header.components[c].name != coded[0]) ++c;
    expect(c < header.channels && coded[1] >> 4 < 4 && (coded[1] & 15) < 4);
    scan.components[i] = c;
    if (!dc || !scan.refining) {
      scan.codes[i] = dc ? tables.dc_codes[coded[1] >> 4] : tables.ac_codes[coded[1] & 15];
      expect(scan.codes[i].data != nullptr);
    }
    expect(dc || lowest_bits_[c][0] >= 0);
    for (int k = scan.first; k <= scan.last; ++k) {
      expect(lowest_bits_[c][k] == (scan.refining ? earlier_shift : -1));
      lowest_bits_[c][k] = int8_t(scan.shift);
    }
  }
  return scan;
}

void Script::copy_coded_data(Bytes& rest) {
  const uint8_t* const end = rest.data + rest.size;
  for (int restart = 0;; restart = (restart + 1) % 8) {
    const size_t size = starts_.back() / 8, copied = active_kernels().unstuff(rest.data, end, end, data_.get() + size);
    expect(copied > 0);
    starts_.push_back(8 * (size + copied));
    rest.size = end - rest.data;
    if (marker_at(rest) != kFirstRestart + restart) return;
    rest = after(rest, 2);
  }
}

}  // namespace pixfeed::jpeg
