// JPEG behind the codec interface.
#pragma once

#include "codecs/codec.h"

namespace pixfeed::jpeg {

std::unique_ptr<codec::File> open(codec::Bytes file);

}  // namespace pixfeed::jpeg
