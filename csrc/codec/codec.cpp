#include "codec/codec.h"

#include "jpeg/file.h"

namespace pixfeed::codec {

std::unique_ptr<File> open(Bytes file) { return jpeg::open(file); }

}  // namespace pixfeed::codec
