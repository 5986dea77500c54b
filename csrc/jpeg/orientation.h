#pragma once

#include "jpeg/header.h"

namespace pixfeed::jpeg {

// The orientation that Pillow's exif_transpose applies, from 1 to 8, given a file's Exif and XMP segments (either may
// be empty). 0 means that the metadata is not plain, and only Pillow can say what it would make of it.
int find_orientation(Bytes exif, Bytes xmp);

}  // namespace pixfeed::jpeg
