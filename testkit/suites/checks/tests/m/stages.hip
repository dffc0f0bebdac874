// Two stages of M's strict arithmetic alone, so that tests can give them inputs that no layer would reach by chance.
// A work-group takes one plane, and stores it token by token.
#include "strict.h"

using namespace d4r;
using namespace d4r::m;

// `z` is [token][channel].
D4R_KERNEL(WAVE_SIZE)
void activate_planes(Target out, Source z) {
    const auto plane = load_halves<Halves>(z + 1024 * group_id(), [](u32 c, u32 token) { return 64 * token + 2 * c; });
    store_codes(out + 512 * group_id(), PLANE * token(), activate(plane));
}

// `in` is 32 channels of V and then 16 tokens of P, each with a value for the 16 attended tokens.
D4R_KERNEL(WAVE_SIZE)
void attend_planes(Target out, Source in) {
    const auto offset = [](u32 j, u32 line) { return j / 16 * 512 + 32 * line + j % 16 * 2; };
    const Source values = in + 1536 * group_id();
    const Codes codes = attend(load_halves<Halves>(values, offset), load_halves<HalfTile>(values + 1024, offset));
    store_codes(out + 512 * group_id(), PLANE * token(), codes);
}
