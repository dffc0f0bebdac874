// One layer of K on one window. How the waves share it depends on how many windows the layer has.
#pragma once

#include "by_channels.h"
#include "by_tokens.h"

namespace d4r::k {

// Each level has a quarter of the windows of the one above. From this one on, a SIMD gets about one at most.
constexpr u32 FIRST_DEEP_LEVEL = 3;

template <const Layer& L> using Block = Either<(L.level >= FIRST_DEEP_LEVEL), ByChannels<L>, ByTokens<L>>;

} // namespace d4r::k

// The entry point of one row of layers.def.
#define D4R_K_LAYER(name)                                                                                              \
    constexpr d4r::k::Layer LAYER = d4r::k::layers().named(#name);                                                     \
    using Block = d4r::k::Block<LAYER>;                                                                                \
    D4R_LAYER(Block::WAVES, Block::REGISTERS, sizeof(Block::Shared))                                                   \
    void dltss_pwin_##name##_layer(const d4r::k::Parameters launch) {                                                  \
        D4R_SHARED Block::Shared shared;                                                                               \
        Block(launch, shared).run();                                                                                   \
    }
