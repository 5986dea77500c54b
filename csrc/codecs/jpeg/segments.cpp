#include "codecs/jpeg/segments.h"

#include <numeric>

namespace pixfeed::jpeg {

std::optional<Segment> take_segment(Bytes& rest) {
  if (rest.size < 4 || rest.data[0] != 0xff) return {};
  const size_t length = big_endian(rest.data + 2);
  if (length < 2 || length > rest.size - 2) return {};
  const Segment segment{rest.data[1], {rest.data + 4, length - 2}};
  rest = after(rest, length + 2);
  return segment;
}

bool ScanTables::read_codes(Bytes payload) {
  while (payload.size > 0) {
    if (payload.size < 17) return false;
    const int kind = payload.data[0] >> 4, slot = payload.data[0] & 15;
    const size_t symbols = std::accumulate(payload.data + 1, payload.data + 17, size_t{0});
    if (kind > 1 || slot > 3 || symbols > 256 || payload.size < 17 + symbols) return false;
    (kind ? ac_codes : dc_codes)[slot] = {payload.data + 1, 16 + symbols};
    payload = after(payload, 17 + symbols);
  }
  return true;
}

bool ScanTables::read_restart_interval(Bytes payload) {
  if (payload.size != 2) return false;
  restart_interval = big_endian(payload.data);
  return true;
}

}  // namespace pixfeed::jpeg
