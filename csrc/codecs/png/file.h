// The fast path for PNG: the same pixels as the Python reader, or Declined. docs/png.md explains the method.
#pragma once

#include "codecs/codec.h"

namespace pixfeed::png {

std::unique_ptr<codec::File> open(codec::Bytes file);

}  // namespace pixfeed::png
