#include "codecs/jpeg/scan.h"

#include <algorithm>

#include "codecs/jpeg/damage.h"
#include "codecs/jpeg/huffman/bits.h"
#include "codecs/jpeg/kernels/kernels.h"
#include "kernels/resample/row_reader.h"

namespace pixfeed::jpeg {
namespace {

constexpr uint32_t kNowhere = UINT32_MAX;
constexpr int kLongestStride = 8;

// The first round in [low, high] at which the lane has reached `bit`, or high + 1.
int first_round_at(const Lanes& lanes, int lane, int low, int high, uint32_t bit) {
  const auto reached = [&](int round) { return state_of(lanes, lane, round).bit >= bit; };
  int end = high + 1;
  for (int step = 1; low < end; step *= 2) {  // it is usually near
    const int probe = std::min(low + step - 1, high);
    if (reached(probe)) {
      end = probe;
      break;
    }
    low = probe + 1;
  }
  while (low < end) {
    const int middle = (low + end) / 2;
    if (reached(middle)) end = middle;
    else low = middle + 1;
  }
  return low;
}

bool in_step(State a, State b) { return a.bit == b.bit && a.context == b.context && a.next % 64 == b.next % 64; }

// Decodes one symbol after another, up to the bit `goal`, a bad code, or the `end` of the room for tokens.
// A run of zeros that overshoots its block ends on the last coefficient, as in libjpeg.
Token* decode_until(const Codes& codes, const uint8_t* data, uint32_t goal, State& state, Token* token, Token* end) {
  uint32_t bit = state.bit;
  unsigned next = state.next, context = state.context;
  // The ends of blocks and the long codes are branches, so that a symbol waits only for the length of the one before.
  const uint16_t* table = table_of(codes, context);
  for (uint64_t bits = bits_at(data, bit); bit < goal && token < end; ++token) {
    int entry = table[bits >> (64 - Codes::kShortBits)];
    if (PIXFEED_RARELY(bits >> 48 >= codes.first_long)) entry = find_entry(codes, context, int(bits >> 48));
    if (entry == 0) break;
    const int length = entry >> Codes::kLengthShift & Codes::kLengthMask, size = entry & Codes::kSizeMask;
    const int value = extend(value_bits(bits, length, size), size);
    bits = bits_at(data, bit) << length;  // this load need not wait for the entry
    bit += length;
    next = std::min(next + (entry >> Codes::kRunShift & Codes::kRunMask), next | 63);
    *token = make_token(next++, value);
    context |= 1;
    if (PIXFEED_RARELY(next % 64 == 0)) context = codes.dc_contexts[context];
    table = table_of(codes, context);
  }
  state = {bit, uint16_t(next), uint8_t(context)};
  return token;
}

}  // namespace

void Scan::start(const Header& header) {
  header_ = &header;
  codes_->build(header);
  chunk_.start(header.scan);
  state_ = {0, 0, 0};
  position_ = 0;
  const int64_t mcu_length = 64 * header.blocks_per_mcu();
  scan_end_ = mcu_length * header.mcu_columns() * header.mcu_rows();
  const int interval = header.tables.restart_interval;
  interval_length_ = interval ? mcu_length * interval : scan_end_;
  interval_end_ = std::min(interval_length_, scan_end_);
}

bool Scan::next(Run& run) {
  while (!chunk_.finished()) {
    if (state_.bit >= chunk_.safe_bits()) {
      next_chunk();
    } else if (position_ == interval_end_) {
      end_interval();
    } else {
      seek_lane();
      run = in_step(state_, target_) ? follow_lane() : Run{};
      if (run.begin == run.end) run = bridge();
      return true;
    }
  }
  return false;
}

void Scan::next_chunk() {
  state_.bit = chunk_.advance(state_.bit);
  active_kernels().run_lanes(*codes_, chunk_.data(), chunk_.bits(), state_, *lanes_);
  lane_ = round_ = stall_ = 0;
}

// Stays with a lane to its last round, since one that is in step is as good in the next lane's share as in its own.
void Scan::seek_lane() {
  for (; lane_ < lanes_->count; ++lane_, round_ = stall_ = 0) {
    if (state_of(*lanes_, lane_, lanes_->rounds[lane_]).bit <= state_.bit) continue;
    round_ = first_round_at(*lanes_, lane_, round_, lanes_->rounds[lane_], state_.bit);
    target_ = state_of(*lanes_, lane_, round_);
    return;
  }
  target_ = {kNowhere, 0, 0};
}

// May be empty, if the lane stalls here.
Run Scan::follow_lane() {
  const int per_round = lanes_->tokens_per_round;
  int last = std::min(round_ + kTokensPerRun / per_round, lanes_->rounds[lane_]);
  const int stall_count = lanes_->stall_counts[lane_];
  while (stall_ < stall_count && lanes_->stalls[lane_][stall_] < round_) ++stall_;
  if (stall_ < stall_count) last = std::min<int>(last, lanes_->stalls[lane_][stall_]);
  // A symbol that ends past the chunk was read from the ones after it.
  while (last > round_ && state_of(*lanes_, lane_, last).bit > chunk_.bits()) --last;

  const Token* const tokens = lanes_->tokens[lane_];
  const Token* const begin = tokens + round_ * per_round;
  round_ = last;
  return move_to(state_of(*lanes_, lane_, last), target_.next, begin, tokens + last * per_round);
}

// Decodes at least one symbol, on the way to a state that the lane recorded.
Run Scan::bridge() {
  State state = state_;
  Token *const begin = bridge_.data(), *token = begin;
  // The longer a lane stays out of step, the less often it is looked at.
  for (int stride = 1;; stride = std::min(stride + 1, kLongestStride)) {
    const uint32_t goal = std::min(std::max(target_.bit, state.bit + 1), chunk_.safe_bits());
    token = decode_until(*codes_, chunk_.data(), goal, state, token, begin + kBridgeTokens);
    if (state.bit < std::max(goal, target_.bit) || in_step(state, target_)) break;
    if (round_ == lanes_->rounds[lane_]) break;
    round_ = std::min(round_ + stride, lanes_->rounds[lane_]);
    target_ = state_of(*lanes_, lane_, round_);
  }
  if (token == begin) throw Declined();  // a bad code, or a marker too soon
  return move_to(state, state_.next, begin, token);
}

Run Scan::move_to(State state, uint16_t start, const Token* begin, const Token* end) {
  const Run run{begin, end, start, position_, position_ + uint16_t(state.next - start)};
  if (run.last > interval_end_ && interval_end_ < scan_end_) throw Declined();  // more blocks than the header allows
  if (run.last > interval_end_) return stop_at_end(start, begin, end);
  state_ = state;
  position_ = run.last;
  return run;
}

// The part of a run that has gone past the last block. Its symbols are decoded again, to find the bit where that ends.
Run Scan::stop_at_end(uint16_t start, const Token* begin, const Token* end) {
  const auto is_past = [start, left = scan_end_ - position_](Token token) { return position_of(token - start) >= left; };
  const Run run{begin, std::find_if(begin, end, is_past), start, position_, scan_end_};
  for (Token token; position_ < scan_end_;) {
    const uint16_t before = state_.next;
    if (decode_until(*codes_, chunk_.data(), kNowhere, state_, &token, &token + 1) == &token) throw Declined();
    position_ += uint16_t(state_.next - before);
  }
  return run;
}

void Scan::end_interval() {
  if (position_ == scan_end_ && !chunk_.is_at_marker(state_.bit)) {
    const uint32_t byte = state_.bit / 8 - std::min(state_.bit / 8, 4u);  // the bytes before it show a zeroed tail
    const std::vector<uint8_t> rest = chunk_.take_rest(byte);
    if (!ends_soundly(*header_, {rest.data(), rest.size()}, state_.bit - 8 * byte)) throw Declined();
    return;
  }
  state_ = {chunk_.pass_marker(state_.bit), 0, 0};
  if (chunk_.finished() != (position_ == scan_end_)) throw Declined();
  interval_end_ = std::min(interval_end_ + interval_length_, scan_end_);
}

}  // namespace pixfeed::jpeg
