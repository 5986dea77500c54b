#include "codecs/png/inflate.h"

#include <algorithm>
#include <cstring>

namespace pixfeed::png {
namespace {

void require(bool holds) {
  if (!holds) throw Declined();
}

// A short block does not repay the time to enter all the pairs of literals.
int pair_bits_for(size_t block_bytes) {
  constexpr size_t kLongBlock = PIXFEED_PNG_PIECE_BYTES / 4;
  return block_bytes >= kLongBlock ? kLiteralBits : block_bytes >= kLongBlock / 8 ? 11 : 9;
}

}  // namespace

void Inflater::start(const Kernels& kernels, Bytes chunks) {
  kernels_ = &kernels;
  chunks_ = chunks;
  body_ = {};
  position_ = input_size_ = 0;
  block_start_ = SIZE_MAX;
  taken_ = produced_ = window_;
  adler_ = 1;
  next_ = Next::block_header;
  has_fixed_codes_ = false;
  top_up_input();
  const uint32_t method = take(8), flags = take(8);
  const bool needs_dictionary = flags & 32;
  require(method % 16 == 8 && method / 16 <= 7 && (method * 256 + flags) % 31 == 0 && !needs_dictionary);
}

void Inflater::read(uint8_t* out, size_t size) {
  while (size) {
    if (taken_ == produced_) produce();
    const size_t piece = std::min(size, size_t(produced_ - taken_));
    require(piece);
    if (out) out = std::copy_n(taken_, piece, out);
    taken_ += piece;
    size -= piece;
  }
}

void Inflater::finish() {
  if (taken_ == produced_) produce();
  require(taken_ == produced_);
  position_ = (position_ + 7) / 8 * 8;
  top_up_input();
  require(position_ / 8 + 4 == input_size_ && big_endian32(input_ + position_ / 8) == adler_);
}

// Leaves kLongestHeader bytes ahead, or else all that there is. What lies past the stream's end can be read, and
// whatever has used it is declined here before it is given out.
void Inflater::top_up_input() {
  require(position_ <= 8 * input_size_);
  const size_t used = position_ / 8;
  if (input_size_ - used >= kLongestHeader || !(body_.size || chunks_.size)) return;
  std::memmove(input_, input_ + used, input_size_ - used);
  input_size_ -= used;
  position_ %= 8;
  while (input_size_ < kInput && (body_.size || chunks_.size)) {
    if (!body_.size) body_ = take_chunk(chunks_);
    const size_t piece = std::min(body_.size, kInput - input_size_);
    std::memcpy(input_ + input_size_, body_.data, piece);
    input_size_ += piece;
    body_ = {body_.data + piece, body_.size - piece};
  }
}

// At least 25 bits.
uint32_t Inflater::peek() const {
  uint32_t bits;
  std::memcpy(&bits, input_ + position_ / 8, 4);
  return bits >> position_ % 8;
}

uint32_t Inflater::take(int bits) {
  const uint32_t value = peek() & ((1u << bits) - 1);
  position_ += bits;
  return value;
}

// Fills the window, unless the stream ends first.
void Inflater::produce() {
  uint8_t* const limit = window_ + kHistory + kOutput;
  if (produced_ >= limit) {
    std::memmove(window_, produced_ - kHistory, kHistory);
    taken_ = produced_ = window_ + kHistory;
  }
  while (produced_ < limit && next_ != Next::checksum) {
    if (next_ == Next::block_header) read_block_header();
    else if (next_ == Next::stored_bytes) copy_stored(limit);
    else decode_symbols(limit);
    top_up_input();
  }
  adler_ = kernels_->adler32(adler_, taken_, produced_ - taken_);
}

void Inflater::read_block_header() {
  is_last_block_ = take(1);
  const uint32_t type = take(2);
  codes_.has_short_matches = false;
  require(type != 3);
  next_ = type ? Next::symbols : Next::stored_bytes;
  if (type == 1) return use_fixed_codes();
  if (type == 2) return read_codes();
  position_ = (position_ + 7) / 8 * 8;
  stored_left_ = take(16);
  require(stored_left_ + take(16) == 0xffff);
}

void Inflater::use_fixed_codes() {
  if (has_fixed_codes_) return;
  uint8_t lengths[kMostSymbols];
  for (int symbol = 0; symbol < kMostSymbols; ++symbol) lengths[symbol] = symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : 8;
  codes_.literals.build(Alphabet::literals_and_lengths, lengths, kMostSymbols);
  std::fill_n(lengths, 32, uint8_t{5});
  codes_.distances.build(Alphabet::distances, lengths, 32);
  has_fixed_codes_ = true;
}

void Inflater::read_codes() {
  constexpr uint8_t kOrder[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  constexpr int kLongestRun = 138;
  has_fixed_codes_ = false;
  const int literals = 257 + take(5), distances = 1 + take(5), listed = 4 + take(4);
  require(literals <= 286 && distances <= 30);
  uint8_t lengths[286 + 30 + kLongestRun] = {};
  for (int i = 0; i < listed; ++i) lengths[kOrder[i]] = uint8_t(take(3));
  Code& of_lengths = codes_.distances;
  require(of_lengths.build(Alphabet::code_lengths, lengths, sizeof kOrder));

  int count = 0;
  while (count < literals + distances) {
    const uint32_t entry = of_lengths.table[peek() % (1 << kCodeLengthBits)], symbol = entry >> 16;
    position_ += entry & 63;
    if (symbol < 16) {
      lengths[count++] = uint8_t(symbol);
      continue;
    }
    require(count || symbol != 16);
    const int run = symbol == 16 ? 3 + take(2) : symbol == 17 ? 3 + take(3) : 11 + take(7);
    std::memset(lengths + count, symbol == 16 ? lengths[count - 1] : 0, run);
    count += run;
  }
  require(count == literals + distances && lengths[256]);

  // A block is taken to be as long as the one before.
  const size_t left = chunks_.size + body_.size + input_size_ - std::min(input_size_, position_ / 8);
  const int pair_bits = pair_bits_for(std::min(left, block_start_ - left));
  block_start_ = left;
  require(codes_.literals.build(Alphabet::literals_and_lengths, lengths, literals, pair_bits));
  require(codes_.distances.build(Alphabet::distances, lengths + literals, distances));
  if (pair_bits == kLiteralBits && produced_ >= window_ + kHistory) codes_.add_short_matches();
}

void Inflater::copy_stored(const uint8_t* limit) {
  const size_t piece = std::min({stored_left_, input_size_ - position_ / 8, size_t(limit - produced_)});
  require(piece || !stored_left_);
  produced_ = std::copy_n(input_ + position_ / 8, piece, produced_);
  position_ += 8 * piece;
  stored_left_ -= piece;
  if (!stored_left_) end_block();
}

void Inflater::decode_symbols(uint8_t* limit) {
  const uint8_t* const end = input_ + input_size_;
  const uint8_t* const input_limit = body_.size || chunks_.size ? end - Symbols::kInputSlack : end + Symbols::kInputSlack;
  Symbols symbols{input_, input_limit, position_, window_, produced_, limit};
  const Stop stop = kernels_->decode_symbols(symbols, codes_);
  require(stop != Stop::bad_data);
  position_ = symbols.position;
  produced_ = symbols.output;
  if (stop == Stop::end_of_block) end_block();
}

}  // namespace pixfeed::png
