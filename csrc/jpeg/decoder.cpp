#include "jpeg/decoder.h"

namespace pixfeed::jpeg {

bool available() { return false; }

std::unique_ptr<RowReader> make_reader(const Header&, int) { throw Declined(); }

void decode(const Header&, int, bool, uint8_t*) { throw Declined(); }

}  // namespace pixfeed::jpeg
