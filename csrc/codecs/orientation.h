#pragma once

#include "codecs/codec.h"

namespace pixfeed::codec {

// The orientation that Pillow's exif_transpose applies, from 1 to 8, given a file's Exif and XMP (either may be
// absent). 0 means that the metadata is not plain, and only Pillow can say what it would make of it.
int find_orientation(Bytes exif, Bytes xmp);

}  // namespace pixfeed::codec
