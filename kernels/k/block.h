// One layer of K on one window, as a composition of stages.
//
// A wave owns 16, 32 or 64 of the window's tokens and keeps all their channels in registers, a token to a line. Weights
// are each product's A and tokens its B, so a result is the next product's B as it stands. LDS is needed only where
// tokens meet: for keys and values, and between tokens and patches.
#pragma once

#include "arithmetic.h"
#include "memory.h"

#define D4R_EACH(index, count) _Pragma("unroll") for (u32 index = 0; index < (count); ++index)
#define D4R_LOOP(index, count) _Pragma("nounroll") for (u32 index = 0; index < (count); ++index)

namespace d4r::k {

// Keeps the compiler from starting later loads early, which would cost more registers than there are.
D4R_DEVICE void finish_step() {
    asm volatile("" ::: "memory");
    __builtin_amdgcn_sched_barrier(0);
}

template <const Layer& L> class Block {
    static constexpr Regions AT{L};
    static constexpr bool LEARNED = L.attention == Attention::Learned;
    static constexpr u32 OWN = TOKEN_TILES / L.waves; // a wave's tiles of tokens
    static constexpr u32 C = L.channels / TILE, INPUT = L.input_channels / TILE, HIDDEN = 4 * C;
    static constexpr u32 VALUES = 0, KEYS = HEAD_TILES; // where these lie in the exchange
    static constexpr bool HAS_PATCHES = L.entry == Entry::Expand || L.exit == Exit::Merge;

    // 16 channels of the wave's tokens, and `tiles` times as many.
    template <typename T = Fragment> struct Strip {
        T of[OWN];
    };
    template <u32 tiles, typename T = Fragment> struct Tokens {
        Strip<T> tile[tiles];
    };

  public:
    using Shared = Exchange<HAS_PATCHES ? C : 2 * HEAD_TILES>;
    static_assert(sizeof(Shared) >= sizeof(Exchange < LEARNED ? 2 * HEAD_TILES : HEAD_TILES >));

    D4R_DEVICE Block(const Parameters& launch, Shared& shared)
        : launch(launch), shared(shared), weights{launch.weights},
          wave(L.waves == 1 ? 0 : __builtin_amdgcn_readfirstlane(__builtin_amdgcn_workitem_id_z())) {}

    D4R_DEVICE void run() { leave(mlp(attention(enter()))); }

  private:
    const Parameters& launch;
    Shared& shared;
    const Weights weights;
    const u32 wave;

    D4R_DEVICE u32 token_tile(u32 t) const { return wave * OWN + t; }
    D4R_DEVICE u32 token(u32 t) const { return token_tile(t) * TILE + line(); }

    template <u32 tiles> D4R_DEVICE Tokens<tiles> load(u64 buffer) const {
        Tokens<tiles> x;
        D4R_EACH(t, OWN) {
            const Source source = Window<WINDOW>(launch).source(buffer, tiles * TILE, token_tile(t));
            D4R_EACH(n, tiles) x.tile[n].of[t] = source.load(n);
        }
        return x;
    }

    template <u32 channels, u32 tiles> D4R_DEVICE void store(u64 buffer, const Tokens<tiles>& x) const {
        D4R_EACH(t, OWN) {
            const Target target = Window<WINDOW>(launch).target(buffer, channels, token_tile(t));
            target.store<channels>([&](u32 n) { return x.tile[n].of[t]; });
        }
    }

    // 16 output channels of a linear map whose tiles are `matrix(k)`. Transposed, they are the result's lines.
    template <bool transposed = false, u32 tiles, typename Matrix>
    static D4R_DEVICE Strip<> linear(const Tokens<tiles>& x, Matrix matrix, Fragment bias = {}) {
        Strip<Chain> chains;
        D4R_EACH(t, OWN) chains.of[t] = Chain(bias);
        D4R_EACH(k, tiles) {
            const Fragment w = k == 0 ? matrix(k) : chains.of[0].then(matrix(k));
            D4R_EACH(t, OWN) {
                const Fragment tokens = x.tile[k].of[t];
                chains.of[t].step(transposed ? tokens : w, transposed ? w : tokens);
            }
        }
        Strip<> y;
        D4R_EACH(t, OWN) y.of[t] = chains.of[t].result();
        finish_step();
        return y;
    }

    // The same for a matrix in column storage, with a bias.
    template <u32 tiles> static D4R_DEVICE Strip<> dense(const Tokens<tiles>& x, Weights matrix, Weights bias, u32 n) {
        return linear(x, [&](u32 k) { return matrix.column(tiles, k, n); }, bias.vector(n));
    }

    // Takes the chains of all channels through one more slab: 32 rows of a matrix in slab storage.
    template <typename T> static D4R_DEVICE void accumulate(Tokens<C, T>& chains, const Tokens<2>& x, Weights slab) {
        D4R_EACH(n, C) {
            D4R_EACH(k, 2) {
                const Fragment tile = slab.slab(C, k, n);
                const Fragment w = n + k == 0 ? tile : chains.tile[n + k - 1].of[0].then(tile);
                D4R_EACH(t, OWN) chains.tile[n].of[t].step(w, x.tile[k].of[t]);
            }
            if (n % 2 || OWN > 1)
                finish_step();
        }
    }

    template <typename T> static D4R_DEVICE Tokens<C> results(const Tokens<C, T>& chains) {
        Tokens<C> y;
        D4R_EACH(n, C) D4R_EACH(t, OWN) y.tile[n].of[t] = chains.tile[n].of[t].result();
        finish_step();
        return y;
    }

    D4R_DEVICE Tokens<C> enter() {
        if constexpr (L.entry == Entry::Embed)
            return embed(load<INPUT>(launch.input));
        else if constexpr (L.entry == Entry::Expand)
            return expand();
        else
            return load<C>(launch.input);
    }

    D4R_DEVICE Tokens<C> embed(const Tokens<INPUT>& input) const {
        Tokens<C> x;
        D4R_EACH(n, C) {
            const Strip<> y = dense(input, weights + AT.entry_w, weights + AT.entry_b, n);
            D4R_EACH(t, OWN) x.tile[n].of[t] = at_least(y.of[t], 0);
        }
        return x;
    }

    // The window's patches are one tile, so here the waves share out the corners.
    D4R_DEVICE Tokens<C> expand() {
        const Source source = Window<WINDOW / 2>(launch).source(launch.input, L.input_channels, 0);
        Fragment patches[INPUT];
        D4R_EACH(k, INPUT) patches[k] = source.load(k);
        Tokens<C> x = load<C>(launch.skip);
        D4R_LOOP(index, OWN * C) {
            const u32 n = wave * OWN * C + index;
            const Weights column = weights + AT.entry_w + n * INPUT * TILE_ELEMENTS;
            Chain chain((weights + AT.entry_b + n * TILE).vector(0));
            D4R_EACH(k, INPUT) chain.step(column.column(INPUT, k, 0), patches[k]);
            shared.at(n % C, corner_token(n / C)) = chain.result();
        }
        barrier();
        D4R_EACH(n, C) D4R_EACH(t, OWN) x.tile[n].of[t] += shared.at(n, token(t));
        return x;
    }

    D4R_DEVICE Tokens<C> normalise(Tokens<C> x) const {
        Strip<f16> scale;
        D4R_EACH(t, OWN) scale.of[t] = inverse_length<C>([&](u32 n) { return x.tile[n].of[t]; });
        D4R_EACH(n, C) {
            const Fragment gain = (weights + AT.norm_g).vector(n);
            D4R_EACH(t, OWN) x.tile[n].of[t] *= times(gain, scale.of[t]);
        }
        return x;
    }

    // Puts down one head's keys and values for all waves, and returns the wave's own queries.
    D4R_DEVICE Tokens<HEAD_TILES> share(const Tokens<C>& x, Weights qkv) {
        const auto columns = [&](u32 n) {
            return [from = qkv + n * 2 * TILE_ELEMENTS](u32 k) { return from.slab(3 * HEAD_TILES, k, 0); };
        };
        Tokens<HEAD_TILES> queries{};
        barrier();
        D4R_LOOP(n, HEAD_TILES) {
            const Strip<> values = linear<true>(x, columns(2 * HEAD_TILES + n));
            D4R_EACH(t, OWN) shared.at(VALUES + n, token(t)) = values.of[t];
            if constexpr (LEARNED) {
                const Strip<> keys = linear(x, columns(HEAD_TILES + n));
                D4R_EACH(t, OWN) shared.at(KEYS + n, token(t)) = keys.of[t];
            }
        }
        if constexpr (LEARNED)
            D4R_EACH(n, HEAD_TILES) queries.tile[n] = linear(x, columns(n));
        barrier();
        return queries;
    }

    // One head's output for the wave's tokens. `table` starts at their first query.
    D4R_DEVICE Tokens<HEAD_TILES> attend(const Tokens<HEAD_TILES>& queries, Weights table) {
        const auto fetch = [&](u32 tile, u32 keys) { return shared.at(tile, keys * TILE + line()); };
        Tokens<HEAD_TILES> mixed;
        D4R_EACH(t, OWN) {
            const auto bias = [&](u32 keys) { return table.table(t, keys); };
            const auto mix = [&](auto weight, f32 scale) {
                Chain chains[HEAD_TILES];
                D4R_EACH(keys, TOKEN_TILES) {
                    const Fragment p = keys == 0 || OWN == 1 ? weight(keys) : chains[1].then(weight(keys));
                    D4R_EACH(n, HEAD_TILES) chains[n].step(fetch(VALUES + n, keys), p);
                }
                D4R_EACH(n, HEAD_TILES) mixed.tile[n].of[t] = chains[n].result(scale);
            };
            if constexpr (LEARNED) {
                const Softmax softmax([&](u32 keys) {
                    Chain score(bias(keys));
                    D4R_EACH(k, HEAD_TILES) score.step(fetch(KEYS + k, keys), queries.tile[k].of[t]);
                    finish_step();
                    return score.result();
                });
                finish_step();
                mix([&](u32 keys) { return softmax.weights[keys]; }, softmax.scale);
            } else {
                mix(bias, 1);
            }
            finish_step();
        }
        return mixed;
    }

    // Each head goes straight into the projection, so only one is ever held.
    D4R_DEVICE Tokens<C> attention(const Tokens<C>& x) {
        const Tokens<C> normal = normalise(x);
        using Projection = ResidualChain<L.projects_onto_residual()>;
        Tokens<C, Projection> projection;
        D4R_EACH(n, C) {
            const Fragment bias = (weights + AT.proj_b).vector(n);
            D4R_EACH(t, OWN) projection.tile[n].of[t] = Projection(bias, x.tile[n].of[t]);
            finish_step();
        }
        D4R_LOOP(head, L.heads) {
            const auto queries = share(normal, weights + AT.qkv + head * L.channels * 3 * HEAD_WIDTH);
            const auto mixed =
                attend(queries, weights + AT.table + head * TOKENS * TOKENS + token_tile(0) * TILE_ELEMENTS);
            accumulate(projection, mixed, weights + AT.proj_w + head * HEAD_WIDTH * L.channels);
        }
        return results(projection);
    }

    // Likewise, only 32 hidden channels are ever held.
    D4R_DEVICE Tokens<C> mlp(Tokens<C> z) const {
        Tokens<C, Chain> y;
        D4R_EACH(n, C) {
            const Fragment bias = (weights + AT.fc2_b).vector(n), gain = (weights + AT.mlp_g).vector(n);
            D4R_EACH(t, OWN) {
                y.tile[n].of[t] = Chain(z.tile[n].of[t], bias);
                z.tile[n].of[t] *= gain;
            }
        }
        D4R_LOOP(slab, HIDDEN / 2) {
            const Weights matrix = weights + AT.fc1_w + slab * 2 * C * TILE_ELEMENTS;
            Tokens<2> hidden;
            D4R_EACH(n, 2) {
                const Strip<> f = dense(z, matrix, weights + AT.fc1_b + slab * 2 * TILE, n);
                D4R_EACH(t, OWN) hidden.tile[n].of[t] = gelu(f.of[t]);
            }
            accumulate(y, hidden, weights + AT.fc2_w + slab * 2 * TILE * L.channels);
        }
        return results(y);
    }

    D4R_DEVICE void leave(const Tokens<C>& y) {
        if constexpr (L.exit == Exit::Head) {
            Tokens<L.exit_columns() / TILE> head;
            D4R_EACH(n, L.exit_columns() / TILE) head.tile[n] = dense(y, weights + AT.exit_w, weights + AT.exit_b, n);
            store<L.output_channels>(launch.output, head);
        } else {
            store<L.channels>(L.exit == Exit::Merge ? launch.full : launch.output, y);
        }
        if constexpr (L.exit == Exit::Merge)
            merge(y);
    }

    // The waves share out the columns. Where these are padded, each wave has one group.
    D4R_DEVICE void merge(const Tokens<C>& y) {
        constexpr u32 tiles = L.exit_columns() / TILE / L.waves, channels = L.output_channels / L.waves;
        static_assert(tiles * TILE * L.waves == L.exit_columns() && (channels == tiles * TILE || channels == 40));
        barrier();
        D4R_EACH(n, C) D4R_EACH(t, OWN) shared.at(n, token(t)) = y.tile[n].of[t];
        barrier();
        Chain chains[tiles];
        D4R_EACH(n, tiles) chains[n] = Chain((weights + AT.exit_b + wave * tiles * TILE).vector(n));
        D4R_LOOP(slab, CORNERS * C / 2) {
            const u32 corner = slab / (C / 2), first = slab % (C / 2) * 2;
            const Weights matrix = weights + AT.exit_w + (wave * tiles * CORNERS * C + 2 * slab) * TILE_ELEMENTS;
            D4R_EACH(k, 2) {
                const Fragment patches = shared.at(first + k, corner_token(corner));
                D4R_EACH(n, tiles) chains[n].step(matrix.column(CORNERS * C, k, n), patches);
            }
        }
        const Target target =
            Window<WINDOW / 2>(launch).target(launch.output + wave * channels * 2, L.output_channels, 0);
        Fragment merged[tiles];
        D4R_EACH(n, tiles) merged[n] = chains[n].result();
        target.store<channels>([&](u32 n) { return merged[n]; });
    }
};

} // namespace d4r::k

// The entry point of one row of layers.h, and the symbol that gives the loader its block size. Eight waves on a SIMD
// leave each 192 registers.
#define D4R_K_LAYER(name)                                                                                              \
    extern "C" {                                                                                                       \
    __attribute__((device, used)) d4r::u32 d4r_block_z = d4r::k::name.waves;                                           \
    }                                                                                                                  \
    D4R_KERNEL(d4r::k::name.threads())                                                                                 \
    __attribute__((amdgpu_waves_per_eu(8))) void dltss_pwin_##name##_layer(const d4r::k::Parameters launch) {          \
        using Block = d4r::k::Block<d4r::k::name>;                                                                     \
        D4R_SHARED Block::Shared shared;                                                                               \
        Block(launch, shared).run();                                                                                   \
    }
