#include "codecs/jpeg/damage.h"

#include <algorithm>

#include "codecs/jpeg/huffman/bits.h"

namespace pixfeed::jpeg {
namespace {

// One restart interval of unstuffed data. Whatever is wrong with it is thrown as a Damage.
struct Interval {
  Bytes data;
  size_t bit;

  unsigned take(int count) {
    const unsigned value = peek() >> (16 - count);
    skip(count);
    return value;
  }

  void skip(int count) {
    if ((bit += count) > 8 * data.size) throw Damage::cut_short;
  }

  int symbol(Bytes codes) {
    if (!codes.data) throw Damage::bad_table;
    const unsigned bits = peek();
    for (unsigned length = 1, first = 0, index = 16; length <= 16; ++length) {
      const unsigned count = codes.data[length - 1], place = (bits >> (16 - length)) - first;
      if (place < count) return skip(length), codes.data[index + place];
      first = (first + count) << 1, index += count;
    }
    throw bit + 16 > 8 * data.size ? Damage::cut_short : Damage::bad_code;
  }

  bool is_padded() const { return (~peek() & 0xffff) >> (16 - (0 - bit) % 8) == 0; }

  unsigned peek() const {
    unsigned bits = 0;
    for (size_t at = bit / 8; at < bit / 8 + 3; ++at) bits = bits << 8 | (at < data.size ? data.data[at] : 0xff);
    return bits >> (8 - bit % 8) & 0xffff;
  }
};

struct BlockCodes {
  Bytes dc, ac;
};

// Passes over the MCUs of one scan (T.81, F.2.2, G.2 and H.2).
struct Walker {
  std::vector<BlockCodes> mcu;
  bool is_progressive = false, is_refining = false;
  int first = 0, last = 63;   // the band, which is only coefficient 0 in a lossless file
  unsigned ended_blocks = 0;  // as in ScanReader
  size_t last_overshoot = 0;  // the bit at which a run of zeros last left its block, which no encoder writes

  // In a progressive file, `mask` has a bit for each of the block's coefficients that is not zero.
  void pass(Interval& in, uint64_t& mask) {
    for (const BlockCodes& codes : mcu) {
      if (first == 0) in.skip(is_refining ? 1 : in.symbol(codes.dc) % 16);
      if (last > 0) pass_band(in, codes.ac, mask);
    }
  }

  void pass_band(Interval& in, Bytes codes, uint64_t& mask) {
    int k = std::max(first, 1);
    for (; !ended_blocks && k <= last; ++k) {
      const int symbol = in.symbol(codes), size = symbol % 16;
      int run = symbol / 16;
      if (!size && run < 15) {
        ended_blocks = is_progressive ? (1u << run) + in.take(run) : 1;
        break;
      }
      in.skip(size);
      // In a refinement, only zeros count toward a run, and each other coefficient takes a bit.
      for (; is_refining && k <= last && (mask >> k & 1 || run-- > 0); ++k) in.skip(mask >> k & 1);
      if (!is_refining) k += run;
      if (size && k > last && is_progressive) throw Damage::bad_code;
      if (k > last) last_overshoot = in.bit;
      if (size) mask |= uint64_t{1} << k % 64;
    }
    if (!ended_blocks) return;
    --ended_blocks;
    if (is_refining) in.skip(count_ones(mask >> k << k & ~uint64_t{0} >> (63 - last)));
  }

  bool are_whole_mcus(Interval in) try {
    // Where all blocks have the same codes, nothing brings a decoder back into step with the MCUs.
    const auto is_like_first = [&](const BlockCodes& codes) { return codes.dc.data == mcu[0].dc.data && codes.ac.data == mcu[0].ac.data; };
    if (std::all_of(mcu.begin(), mcu.end(), is_like_first)) mcu.resize(1);
    const size_t middle = (in.bit + 8 * in.data.size) / 2;  // by which a decoder of true data is in step
    for (uint64_t mask = 0; in.bit + 7 < 8 * in.data.size || !in.is_padded();) pass(in, mask);
    return last_overshoot <= middle;
  } catch (Damage) {
    return false;
  }

  // Of an interval whose blocks have all been passed.
  Damage judge_end(const Interval& in, bool is_last_in_file) {
    constexpr size_t kFillToAWord = 8, kTellingZeros = 3;
    const size_t used = (in.bit + 7) / 8, spare = in.data.size - used;
    if (!spare) return Damage::none;
    const uint8_t* const rest = in.data.data + used;
    const bool is_fill = size_t(std::count(rest, rest + spare, rest[0])) == spare;
    if (is_fill && used >= kTellingZeros && size_t(std::count(rest - kTellingZeros, rest + 1, 0)) > kTellingZeros) return Damage::zeroed;
    if (is_fill && spare < kFillToAWord) return Damage::none;
    if (!in.is_padded() || ended_blocks) return Damage::left_over;
    // The blocks of a progressive scan are too short, or depend too much on earlier scans, to tell from other data.
    return is_fill || (is_progressive ? is_last_in_file : !Walker(*this).are_whole_mcus(in)) ? Damage::none : Damage::left_over;
  }
};

// Removes the stuffed zeros and fill bytes up to the next marker, and gives that marker, or 0 at the end.
int take_interval(Bytes& coded, std::vector<uint8_t>& bytes) {
  bytes.clear();
  for (bool follows_ff = false; coded.size;) {
    const uint8_t byte = coded.data[0];
    coded = after(coded, 1);
    if (follows_ff && byte && byte != 0xff) return byte;
    if (byte != 0xff) bytes.push_back(follows_ff ? 0xff : byte);
    follows_ff = byte == 0xff;
  }
  return 0;
}

class FileWalker {
 public:
  void check(const StoredScan& scan, bool is_last) {
    Walker walker = read_lead(scan.lead);
    const bool has_masks = walker.is_progressive && walker.first > 0;
    if (has_masks) masks_->resize(size_t(scan.units));
    Bytes coded = scan.coded;
    for (int64_t unit = 0, restart = 0; unit < scan.units; ++restart) {
      const int marker = take_interval(coded, bytes_);
      Interval in{{bytes_.data(), bytes_.size()}, 0};
      const int64_t end = tables_.restart_interval ? std::min(scan.units, unit + tables_.restart_interval) : scan.units;
      walker.ended_blocks = 0;
      for (uint64_t unused = 0; unit < end; ++unit) walker.pass(in, has_masks ? (*masks_)[size_t(unit)] : unused);
      if (const Damage damage = walker.judge_end(in, is_last && end == scan.units); damage != Damage::none) throw damage;
      if (end < scan.units && marker != kFirstRestart + restart % 8) throw marker ? Damage::bad_restart : Damage::cut_short;
    }
  }

 private:
  Walker read_lead(Bytes lead) {
    while (const auto segment = take_segment(lead)) {
      const auto [marker, payload] = *segment;
      if (marker == kStartOfScan && frame_.payload.size >= 6 && payload.size >= 6) return read_scan_header(payload);
      if (marker >= kBaselineFrame && marker < kHuffmanTables) frame_ = *segment;
      if (marker == kHuffmanTables && !tables_.read_codes(payload)) break;
      if (marker == kRestartInterval && !tables_.read_restart_interval(payload)) break;
    }
    throw Damage::bad_table;
  }

  Walker read_scan_header(Bytes header) {
    const size_t count = (header.size - 4) / 2, channels = std::min<size_t>(4, (frame_.payload.size - 6) / 3);
    const uint8_t *const band = header.data + header.size - 3, *const described = frame_.payload.data + 6;
    Walker walker;
    if (frame_.marker == kProgressiveFrame) walker = {{}, true, band[2] >= 16, band[0], band[1]};
    if (frame_.marker == kProgressiveFrame + 1) walker.last = 0;  // lossless
    // Some encoders give all channels one name.
    for (size_t i = 0, taken = 0; i < count; ++i) {
      const uint8_t* const coded = header.data + 1 + 2 * i;
      size_t c = 0;
      while (c < channels && (described[3 * c] != coded[0] || taken >> c & 1)) ++c;
      if (c == channels || walker.first > walker.last || walker.last > 63) throw Damage::bad_table;
      const int sampling = described[3 * c + 1], blocks = count == 1 ? 1 : (sampling >> 4) * (sampling & 15);
      walker.mcu.insert(walker.mcu.end(), blocks, {tables_.dc_codes[coded[1] >> 4 & 3], tables_.ac_codes[coded[1] & 3]});
      taken |= size_t{1} << c, masks_ = &all_masks_[c];
    }
    if (walker.mcu.empty()) throw Damage::bad_table;
    return walker;
  }

  Segment frame_{};
  ScanTables tables_;
  std::vector<uint64_t> all_masks_[4], *masks_ = nullptr;
  std::vector<uint8_t> bytes_;
};

}  // namespace

bool ends_soundly(const Header& header, Bytes data, size_t bit) {
  Walker walker;
  walker.is_progressive = header.progressive;
  for (int block = 0; block < header.blocks_per_mcu() && !header.progressive; ++block) {
    const Component& component = header.components[header.component_of(block)];
    walker.mcu.push_back({component.dc_codes, component.ac_codes});
  }
  return bit <= 8 * data.size && walker.judge_end({data, bit}, true) == Damage::none;
}

Damage find_damage(const std::vector<StoredScan>& scans) try {
  FileWalker file;
  for (const StoredScan& scan : scans) file.check(scan, &scan == &scans.back());
  return Damage::none;
} catch (Damage damage) {
  return damage;
}

}  // namespace pixfeed::jpeg
