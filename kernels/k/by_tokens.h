// A layer with many windows, which keep a card busy by themselves. The waves share out a window's tokens.
//
// A wave owns 32 or 64 tokens and keeps all their channels in registers, so each tile of weights serves several
// products. LDS is needed only where tokens meet: for keys and values, and between tokens and patches.
#pragma once

#include "attention.h"
#include "weights.h"

namespace d4r::k {

template <const Layer& L> class ByTokens {
  public:
    // The fewest with which a wave's tokens fit its registers.
    static constexpr u32 WAVES = L.entry == Embed && FACTOR_PARTS == 1 ? 1 : 2;
    static constexpr u32 REGISTERS = FACTOR_PARTS == 1 ? 192 : 240;

  private:
    static constexpr bool LEARNED = L.attention == Learned;
    static constexpr u32 OWN = TOKEN_TILES / WAVES; // a wave's tiles of tokens
    static constexpr u32 C = L.channels / TILE, INPUT = L.input_channels / TILE, HIDDEN = 4 * C;
    static constexpr u32 EXIT = L.exit_columns() / TILE;
    using Weights = Image<L, Factors, Either<LEARNED, Tile, Factors>>;

    // 16 channels of the wave's tokens, and `tiles` times as many.
    template <typename T = Tile> struct Strip {
        T of[OWN];
    };
    template <u32 tiles, typename T = Tile> struct Tokens {
        Strip<T> tile[tiles];
    };

  public:
    union Shared {
        SharedHead head[LEARNED ? 2 : 1]; // the values, then the keys
        SharedPatches<> patches[C];
    };

    D4R_DEVICE ByTokens(const Parameters& launch, Shared& shared)
        : launch(launch), shared(shared), weights{launch.weights}, wave(WAVES == 1 ? 0 : wave_id()) {}

    D4R_DEVICE void run() { leave(mlp(attention(enter()))); }

  private:
    const Parameters& launch;
    Shared& shared;
    const Weights weights;
    const u32 wave;

    D4R_DEVICE u32 token_tile(u32 t) const { return wave * OWN + t; }

    template <u32 tiles, typename T = Tile> D4R_DEVICE Tokens<tiles, T> load(Source buffer) const {
        Tokens<tiles, T> x;
        D4R_EACH(t, OWN) {
            const auto reader = TokenWindow(launch).reader<T>(buffer, tiles * TILE, token_tile(t));
            D4R_EACH(n, tiles)
                x.tile[n].of[t] = reader.load(n);
        }
        return x;
    }

    template <u32 channels, u32 tiles> D4R_DEVICE void store(Target buffer, const Tokens<tiles>& x) const {
        D4R_EACH(t, OWN) {
            const Writer writer = TokenWindow(launch).writer(buffer, channels, token_tile(t));
            writer.store<channels>([&](u32 n) { return x.tile[n].of[t]; });
        }
    }

    template <u32 tiles> static D4R_DEVICE Tokens<tiles, Factors> as_factors(const Tokens<tiles>& x) {
        Tokens<tiles, Factors> y;
        D4R_EACH(n, tiles)
            D4R_EACH(t, OWN)
                y.tile[n].of[t] = factors(x.tile[n].of[t]);
        return y;
    }

    // 16 output channels of a linear map. Transposed, they are the result's lines.
    template <bool transposed = false, u32 tiles>
    D4R_DEVICE Strip<> linear(const Tokens<tiles, Factors>& x, Column column, Tile bias = {}) const {
        Strip<Chain> chains;
        D4R_EACH(t, OWN)
            chains.of[t] = Chain(bias);
        D4R_EACH(k, tiles) {
            const Factors tile = weights.tile(column, k), w = k == 0 ? tile : chains.of[0].then(tile);
            D4R_EACH(t, OWN) {
                const Factors tokens = x.tile[k].of[t];
                chains.of[t].step(transposed ? tokens : w, transposed ? w : tokens);
            }
        }
        Strip<> y;
        D4R_EACH(t, OWN)
            y.of[t] = chains.of[t].result();
        finish_step();
        return y;
    }

    template <Part matrix, Part bias, u32 tiles>
    D4R_DEVICE Strip<> dense(const Tokens<tiles, Factors>& x, u32 n) const {
        return linear(x, weights.template column<matrix>(n), weights.template vector<bias>(n));
    }

    // Takes the chains of all channels through one more slab: 32 rows of a matrix.
    template <Part matrix, typename T>
    D4R_DEVICE void accumulate(Tokens<C, T>& chains, const Tokens<2>& rows, u32 slab) const {
        const Tokens<2, Factors> x = as_factors(rows);
        D4R_EACH(n, C) {
            D4R_EACH(k, 2) {
                const Factors tile = weights.tile(weights.template column<matrix>(n).from(2 * slab), k);
                const Factors w = n + k == 0 ? tile : chains.tile[n + k - 1].of[0].then(tile);
                D4R_EACH(t, OWN)
                    chains.tile[n].of[t].step(w, x.tile[k].of[t]);
            }
            finish_step();
        }
    }

    template <typename T> static D4R_DEVICE Tokens<C> results(const Tokens<C, T>& chains) {
        Tokens<C> y;
        D4R_EACH(n, C)
            D4R_EACH(t, OWN)
                y.tile[n].of[t] = chains.tile[n].of[t].result();
        finish_step();
        return y;
    }

    D4R_DEVICE Tokens<C> enter() {
        if constexpr (L.entry == Embed)
            return embed(load<INPUT, Factors>(launch.input));
        else if constexpr (L.entry == Expand)
            return expand();
        else
            return load<C>(launch.input);
    }

    D4R_DEVICE Tokens<C> embed(const Tokens<INPUT, Factors>& input) const {
        Tokens<C> x;
        D4R_EACH(n, C) {
            const Strip<> y = dense<EmbedW, EmbedB>(input, n);
            D4R_EACH(t, OWN)
                x.tile[n].of[t] = at_least(y.of[t], 0);
        }
        return x;
    }

    // The window's patches are one tile, so here the waves share out the corners.
    D4R_DEVICE Tokens<C> expand() {
        const auto reader = PatchWindow(launch).reader<Factors>(launch.input, L.input_channels);
        Factors patches[INPUT];
        D4R_EACH(k, INPUT)
            patches[k] = reader.load(k);
        Tokens<C> x = load<C>(launch.skip);
        D4R_LOOP(index, OWN * C) {
            const u32 n = wave * OWN * C + index;
            Chain chain(weights.template vector<ExpandB>(n));
            D4R_EACH(k, INPUT)
                chain.step(weights.tile(weights.template column<ExpandW>(n), k), patches[k]);
            shared.patches[n % C].at(corner_slot(slot(), n / C)) = chain.result();
        }
        lds_barrier();
        D4R_EACH(n, C)
            D4R_EACH(t, OWN)
                x.tile[n].of[t] += shared.patches[n].at(token_slot(token_tile(t)));
        return x;
    }

    D4R_DEVICE Tokens<C, Factors> normalise(Tokens<C> x) const {
        Strip<f16> scale;
        D4R_EACH(t, OWN)
            scale.of[t] = inverse_length<C>([&](u32 n) { return x.tile[n].of[t] * x.tile[n].of[t]; });
        D4R_EACH(n, C) {
            const Tile gain = weights.template vector<NormG>(n);
            D4R_EACH(t, OWN)
                x.tile[n].of[t] *= times(gain, scale.of[t]);
        }
        return as_factors(x);
    }

    D4R_DEVICE void put(SharedTokens& place, const Strip<>& x) const {
        D4R_EACH(t, OWN)
            place[token_tile(t)].at() = x.of[t];
    }

    // One head's output for the wave's tokens, once all waves have put down their keys and values.
    D4R_DEVICE Tokens<HEAD_TILES> head_output(const Tokens<C, Factors>& x, u32 head) {
        lds_barrier();
        D4R_LOOP(n, HEAD_TILES) {
            put(shared.head[0][n], linear<true>(x, weights.qkv(head, Weights::VALUES + n)));
            if constexpr (LEARNED)
                put(shared.head[1][n], linear(x, weights.qkv(head, Weights::KEYS + n)));
        }
        Tokens<HEAD_TILES> queries, mixed;
        if constexpr (LEARNED)
            D4R_EACH(n, HEAD_TILES)
                queries.tile[n] = linear(x, weights.qkv(head, Weights::QUERIES + n));
        lds_barrier();
        D4R_EACH(t, OWN) {
            const auto table = [&](u32 keys) { return weights.table(head, token_tile(t), keys); };
            HeadTiles<> y;
            if constexpr (LEARNED)
                y = attend({{queries.tile[0].of[t], queries.tile[1].of[t]}}, shared.head[1], shared.head[0], table);
            else
                y = mix(shared.head[0], table);
            D4R_EACH(n, HEAD_TILES)
                mixed.tile[n].of[t] = y.tile[n];
            finish_step();
        }
        return mixed;
    }

    // Each head goes straight into the projection, so only one is ever held.
    D4R_DEVICE Tokens<C> attention(const Tokens<C>& x) {
        const Tokens<C, Factors> normal = normalise(x);
        Tokens<C, ResidualChain<L.projects_onto_residual()>> projection;
        D4R_EACH(n, C) {
            const Tile bias = weights.template vector<ProjB>(n);
            D4R_EACH(t, OWN)
                projection.tile[n].of[t] = {bias, x.tile[n].of[t]};
            finish_step();
        }
        D4R_LOOP(head, L.heads)
            accumulate<ProjW>(projection, head_output(normal, head), head);
        return results(projection);
    }

    // Likewise, only 32 hidden channels are ever held.
    D4R_DEVICE Tokens<C> mlp(Tokens<C> z) const {
        Tokens<C, Chain> y;
        D4R_EACH(n, C) {
            const Tile bias = weights.template vector<Fc2B>(n), gain = weights.template vector<MlpG>(n);
            D4R_EACH(t, OWN) {
                y.tile[n].of[t] = Chain(z.tile[n].of[t], bias);
                z.tile[n].of[t] *= gain;
            }
        }
        const Tokens<C, Factors> scaled = as_factors(z);
        D4R_LOOP(slab, HIDDEN / 2) {
            Tokens<2> hidden;
            D4R_EACH(n, 2) {
                const Strip<> f = dense<Fc1W, Fc1B>(scaled, 2 * slab + n);
                D4R_EACH(t, OWN)
                    hidden.tile[n].of[t] = gelu(f.of[t]);
            }
            accumulate<Fc2W>(y, hidden, slab);
        }
        return results(y);
    }

    D4R_DEVICE void leave(const Tokens<C>& y) {
        if constexpr (L.exit == Head) {
            const Tokens<C, Factors> x = as_factors(y);
            Tokens<EXIT> head;
            D4R_EACH(n, EXIT)
                head.tile[n] = dense<HeadW, HeadB>(x, n);
            store<L.output_channels>(launch.output, head);
        } else {
            store<L.channels>(L.exit == Merge ? launch.full : launch.output, y);
        }
        if constexpr (L.exit == Merge)
            merge(y);
    }

    // The waves share out the columns.
    D4R_DEVICE void merge(const Tokens<C>& y) {
        constexpr u32 tiles = EXIT / WAVES;
        static_assert(tiles * TILE * WAVES == L.output_channels);
        lds_barrier();
        D4R_EACH(n, C)
            D4R_EACH(t, OWN)
                shared.patches[n].at(token_slot(token_tile(t))) = y.tile[n].of[t];
        lds_barrier();
        Chain chains[tiles];
        D4R_EACH(n, tiles)
            chains[n] = Chain(weights.template vector<MergeB>(wave * tiles + n));
        D4R_LOOP(slab, CORNERS * C / 2) {
            const u32 corner = slab / (C / 2), first = slab % (C / 2) * 2;
            D4R_EACH(k, 2) {
                const Factors patches = shared.patches[first + k].factors(corner_slot(slot(), corner));
                D4R_EACH(n, tiles)
                    chains[n].step(weights.tile(weights.template column<MergeW>(wave * tiles + n).from(2 * slab), k),
                                   patches);
            }
        }
        Tile merged[tiles];
        D4R_EACH(n, tiles)
            merged[n] = chains[n].result();
        const Writer writer = PatchWindow(launch).writer(launch.output + wave * tiles * TILE * 2, L.output_channels);
        writer.store<tiles * TILE>([&](u32 n) { return merged[n]; });
    }
};

} // namespace d4r::k
