// Two stages of M's strict arithmetic alone, so that tests can give them inputs that no layer would reach by chance.
// A work-group takes one plane, and stores it token by token.
#include "strict.h"

using namespace d4r;
using namespace d4r::m;

// A token's codes are 32 bytes.
D4R_DEVICE void store(Target out, Rounded plane) {
#if D4R_MULTIPLIES_E4M3
    const Codes codes = plane;
#else
    const Codes codes = encode(plane);
#endif
    store_codes(out + 512 * group_id(), PLANE * token(), codes);
}

// `z` is [token][channel].
D4R_KERNEL(WAVE_SIZE)
void activate_planes(Target out, Source z) {
    store(out, activate(HalvesLoader<dense_offset>(64 * token())(z + 1024 * group_id())));
}

// `in` is 32 channels of V and then 16 tokens of P, each with a value for the 16 attended tokens.
D4R_KERNEL(WAVE_SIZE)
void attend_planes(Target out, Source in) {
    const PlaneLines::Loader<Tile, dense_offset> load(32 * token());
    const Source values = in + 1536 * group_id();
    store(out, attend(join(load(values), load(values + 512)), load(values + 1024)));
}
