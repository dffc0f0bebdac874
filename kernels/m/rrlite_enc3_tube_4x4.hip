#include "block.h"

D4R_M_LAYER(enc3_tube)
