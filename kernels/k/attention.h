// One head's attention for 16 queries, from the keys and values of the whole window.
#pragma once

#include "arithmetic.h"
#include "window.h"

namespace d4r::k {

// A key's lines are tokens. Values are computed transposed: their lines are channels, and their k runs over tokens.
using SharedHead = SharedTokens[HEAD_TILES];

// 32 channels of 16 tokens.
template <typename T = Tile> struct HeadTiles {
    T tile[HEAD_TILES];
};

// The values, weighted by `weights(0)` to `weights(3)`.
template <typename Weights> D4R_DEVICE HeadTiles<> mix(const SharedTokens* values, Weights weights, f32 scale = 1) {
    Chain chains[HEAD_TILES];
    D4R_EACH(keys, TOKEN_TILES) {
        const Factors p = keys == 0 ? weights(keys) : chains[1].then(weights(keys));
        D4R_EACH(n, HEAD_TILES)
            chains[n].step(values[n][keys].factors(), p);
    }
    return {{chains[0].result(scale), chains[1].result(scale)}};
}

template <typename Bias>
D4R_DEVICE HeadTiles<> attend(const HeadTiles<>& queries, const SharedTokens* keys, const SharedTokens* values,
                              Bias bias) {
    const Factors q[] = {factors(queries.tile[0]), factors(queries.tile[1])};
    const Softmax softmax([&](u32 t) {
        Chain score(bias(t));
        D4R_EACH(k, HEAD_TILES)
            score.step(keys[k][t].factors(), q[k]);
        finish_step();
        return score.result();
    });
    finish_step();
    return mix(values, [&](u32 t) { return factors(softmax.weights[t]); }, softmax.scale);
}

} // namespace d4r::k
