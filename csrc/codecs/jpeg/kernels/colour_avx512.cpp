#include "codecs/jpeg/kernels/colour_x86.h"
