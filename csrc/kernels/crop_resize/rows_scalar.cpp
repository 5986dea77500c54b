#include "kernels/crop_resize/rows_scalar.h"

namespace pixfeed::crop_resize::scalar {

const Kernels kKernels = {{blend, blend, slopes}, {blend, blend, slopes}, {scatter, add_slopes}, transpose};

}  // namespace pixfeed::crop_resize::scalar
