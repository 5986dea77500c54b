#include "codecs/jpeg/kernels/pixels/colour_x86.h"
