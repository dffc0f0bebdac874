#include "block.h"

D4R_M_LAYER(dec1)
