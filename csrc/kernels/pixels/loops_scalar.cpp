#include "kernels/pixels/loops.h"
