// A deep layer, whose few windows leave most of a card idle. What counts is the time of one window, so up to 20 waves
// share out its channels, and each fetches its next weights while it multiplies by the present ones.
//
// A wave owns 16 channels of 32 tokens. In the attention it takes one head for 16 queries instead. Every product's
// tokens come from LDS.
#pragma once

#include "attention.h"
#include "weights.h"

namespace d4r::k {

template <const Layer& L> class ByChannels {
    static constexpr u32 C = L.channels / TILE, INPUT = L.input_channels / TILE, EXIT = L.exit_columns() / TILE;
    static constexpr u32 OWN = 2;   // a wave's tiles of tokens
    static constexpr u32 HEADS = 4; // that LDS has room for at a time
    static constexpr u32 OWNERS = C * TOKEN_TILES / OWN, ATTENDERS = HEADS * TOKEN_TILES;
    static_assert(L.attention == Learned && L.heads % HEADS == 0 && L.entry != Embed && L.exit != Head);
    using Weights = Image<L, Tile, Tile>;

    template <typename T = Tile> struct Strip {
        T of[OWN];
    };

    // Tiles that are on their way into registers.
    template <u32 tiles> struct Fetched {
        Tile tile[tiles];
    };

  public:
    static constexpr u32 WAVES = OWNERS > ATTENDERS ? OWNERS : ATTENDERS;
    static constexpr u32 REGISTERS = 192;

    struct Shared {
        SharedTokens input[C]; // of the attention, then of the MLP
        union {
            struct {
                SharedTokens keys[HEADS * HEAD_TILES], values[HEADS * HEAD_TILES];
            };
            // While slow waves still read one half, quick ones fill the other.
            union {
                SharedTokens tokens[C];
                SharedPatches<> patches[C];
            } halves[2];
        };
    };

    D4R_DEVICE ByChannels(const Parameters& launch, Shared& shared)
        : launch(launch), shared(shared), weights{launch.weights}, wave(wave_id()),
          owns(WAVES == OWNERS || wave < OWNERS), attends(WAVES == ATTENDERS || wave < ATTENDERS),
          channels(owns ? wave / 2 : 0), first_tokens(wave % 2 * OWN) {}

    D4R_DEVICE void run() { leave(mlp(attention(enter()))); }

  private:
    const Parameters& launch;
    Shared& shared;
    const Weights weights;
    const u32 wave;
    const bool owns, attends; // a wave that has no share of a stage only keeps the barriers' count
    const u32 channels, first_tokens;
    Fetched<C> ahead; // the first weights of the next stage

    template <u32 tiles = C> D4R_DEVICE Fetched<tiles> fetch(Column column) const {
        Fetched<tiles> fetched;
        D4R_EACH(k, tiles)
            fetched.tile[k] = weights.tile(column, k);
        finish_step();
        return fetched;
    }

    // Gives up the weights that are ahead, and starts to fetch those after them.
    D4R_DEVICE Fetched<C> take(Column next) {
        const Fetched<C> taken = ahead;
        ahead = fetch(next);
        return taken;
    }

    // Takes chains through their weights. `tokens(k, t)` is the other factor of chain t.
    template <bool transposed = false, typename T, u32 count, u32 tiles, typename Tokens>
    static D4R_DEVICE void multiply(T (&chains)[count], const Fetched<tiles>& weights, Tokens tokens) {
        D4R_EACH(k, tiles) {
            const Factors w = factors(weights.tile[k]);
            D4R_EACH(t, count)
                chains[t].step(transposed ? tokens(k, t) : w, transposed ? w : tokens(k, t));
            if (k % 2) {
                D4R_EACH(t, count)
                    chains[t].finish();
                finish_step();
            }
        }
    }

    // The wave's tokens in LDS, as `multiply` takes them.
    D4R_DEVICE auto own(const SharedTokens* tiles) const {
        return [=](u32 k, u32 t) { return tiles[k][first_tokens + t].factors(); };
    }

    template <typename Tiles> D4R_DEVICE void put(SharedTokens& place, Tiles tile) const {
        D4R_EACH(t, OWN)
            place[first_tokens + t].at() = tile(t);
    }

    // The wave's head among those from `first` on, and its tile of that head's keys or values.
    D4R_DEVICE u32 head(u32 first) const { return first + wave / TOKEN_TILES % HEADS; }
    D4R_DEVICE u32 head_tile() const { return wave / 2 % HEAD_TILES; }
    D4R_DEVICE Column key_weights(u32 first) const { return weights.qkv(head(first), Weights::KEYS + head_tile()); }

    D4R_DEVICE Strip<> enter() {
        Strip<> x;
        D4R_EACH(t, OWN) {
            const Source buffer = L.entry == Expand ? launch.skip : launch.input;
            x.of[t] = TokenWindow(launch).reader(buffer, L.channels, first_tokens + t).load(channels);
        }
        if constexpr (L.entry == Expand)
            expand(x);
        return x;
    }

    // The wave has two corners of its channels.
    D4R_DEVICE void expand(Strip<>& x) {
        SharedPatches<>& patches = shared.halves[0].patches[channels];
        const auto reader = PatchWindow(launch).reader(launch.input, L.input_channels);
        if (owns) {
            Fetched<INPUT> input, matrix[OWN];
            Chain chains[OWN];
            D4R_EACH(k, INPUT)
                input.tile[k] = reader.load(k);
            D4R_EACH(i, OWN) {
                const u32 n = (first_tokens + i) * C + channels;
                chains[i] = Chain(weights.template vector<ExpandB>(n));
                matrix[i] = fetch<INPUT>(weights.template column<ExpandW>(n));
            }
            multiply<true>(chains, input, [&](u32 k, u32 i) { return factors(matrix[i].tile[k]); });
            D4R_EACH(i, OWN)
                patches.at(corner_slot(slot(), first_tokens + i)) = chains[i].result();
        }
        lds_barrier();
        D4R_EACH(t, OWN)
            x.of[t] += patches.at(token_slot(first_tokens + t));
    }

    D4R_DEVICE void normalise(const Strip<>& x, Tile gain) {
        SharedTokens(&squares)[C] = shared.halves[1].tokens;
        if (owns)
            put(squares[channels], [&](u32 t) { return x.of[t] * x.of[t]; });
        lds_barrier();
        if (owns)
            put(shared.input[channels], [&](u32 t) {
                return x.of[t] *
                       times(gain, inverse_length<C>([&](u32 n) { return squares[n][first_tokens + t].at(); }));
            });
    }

    // Puts down the wave's share of the keys or of the values.
    template <bool transposed> D4R_DEVICE void share(SharedTokens* place, const Fetched<C>& matrix) {
        if (!attends)
            return;
        Chain chains[OWN];
        multiply<transposed>(chains, matrix, own(shared.input));
        put(place[wave / 2], [&](u32 t) { return chains[t].result(); });
    }

    D4R_DEVICE Tile query(const Fetched<C>& matrix) const {
        Chain chain[1];
        if (attends)
            multiply(chain, matrix, [&](u32 k, u32) { return shared.input[k][wave % TOKEN_TILES].factors(); });
        return chain[0].result();
    }

    // Takes the projection through the heads from `first` on. Their results replace their keys.
    template <typename T> D4R_DEVICE void add_heads(Strip<T>& projection, u32 first, Column next) {
        const u32 own_head = head(0) * HEAD_TILES;
        lds_barrier();
        share<false>(shared.keys, take(weights.qkv(head(first), Weights::VALUES + head_tile())));
        share<true>(shared.values, take(weights.qkv(head(first), Weights::QUERIES)));
        HeadTiles<> queries, mixed = {};
        queries.tile[0] = query(take(weights.qkv(head(first), Weights::QUERIES + 1)));
        Fetched<TOKEN_TILES> table;
        D4R_EACH(keys, TOKEN_TILES)
            table.tile[keys] = weights.table(head(first), wave % TOKEN_TILES, keys);
        finish_step();
        queries.tile[1] = query(ahead);
        const auto matrix =
            fetch<HEADS * HEAD_TILES>(weights.template column<ProjW>(channels).from(first * HEAD_TILES));
        lds_barrier();
        if (attends)
            mixed =
                attend(queries, shared.keys + own_head, shared.values + own_head, [&](u32 t) { return table.tile[t]; });
        ahead = fetch(next);
        lds_barrier();
        if (attends)
            D4R_EACH(n, HEAD_TILES)
                shared.keys[own_head + n][wave % TOKEN_TILES].at() = mixed.tile[n];
        lds_barrier();
        if (owns)
            multiply(projection.of, matrix, own(shared.keys));
    }

    D4R_DEVICE Strip<> attention(const Strip<>& x) {
        const Tile gain = weights.template vector<NormG>(channels), bias = weights.template vector<ProjB>(channels);
        ahead = fetch(key_weights(0));
        normalise(x, gain);
        Strip<ResidualChain<L.projects_onto_residual()>> projection;
        D4R_EACH(t, OWN)
            projection.of[t] = {bias, x.of[t]};
        D4R_EACH(round, L.heads / HEADS) {
            const u32 next = (round + 1) * HEADS;
            add_heads(projection, round * HEADS,
                      next < L.heads ? key_weights(next) : weights.template column<Fc1W>(channels));
        }
        return {{projection.of[0].result(), projection.of[1].result()}};
    }

    // The hidden channels come in four rounds, with one tile for each wave.
    D4R_DEVICE Strip<> mlp(const Strip<>& z) {
        const Tile gain = weights.template vector<MlpG>(channels), bias = weights.template vector<Fc2B>(channels);
        Tile hidden_bias = weights.template vector<Fc1B>(channels);
        Chain y[OWN];
        D4R_EACH(t, OWN)
            y[t] = Chain(z.of[t], bias);
        if (owns)
            put(shared.input[channels], [&](u32 t) { return z.of[t] * gain; });
        lds_barrier();
        D4R_LOOP(round, 4) {
            SharedTokens(&hidden)[C] = shared.halves[round % 2].tokens;
            const Fetched<C> first = take(weights.template column<Fc2W>(channels).from(round * C));
            if (owns) {
                Chain f[OWN] = {Chain(hidden_bias), Chain(hidden_bias)};
                multiply(f, first, own(shared.input));
                put(hidden[channels], [&](u32 t) { return gelu(f[t].result()); });
            }
            const u32 next = (round + 1) % 4 * C + channels;
            hidden_bias = weights.template vector<Fc1B>(next);
            Column column = weights.template column<Fc1W>(next);
            if constexpr (L.exit == Merge)
                column = round == 3 ? merge_weights() : column;
            const Fetched<C> second = take(column);
            lds_barrier();
            if (owns)
                multiply(y, second, own(hidden));
        }
        return {{y[0].result(), y[1].result()}};
    }

    D4R_DEVICE void leave(const Strip<>& y) {
        const Target buffer = (L.exit == Merge ? launch.full : launch.output) + channels * TILE * 2;
        if (owns)
            D4R_EACH(t, OWN)
                TokenWindow(launch).writer(buffer, L.channels, first_tokens + t).template store<TILE>([&](u32) {
                    return y.of[t];
                });
        if constexpr (L.exit == Merge)
            merge(y);
    }

    D4R_DEVICE u32 merge_tile() const { return wave < EXIT ? wave : 0; }
    D4R_DEVICE Column merge_weights() const { return weights.template column<MergeW>(merge_tile()); }

    // A wave for each tile of columns. Where 48 columns give 40 channels, every third tile is half padding.
    D4R_DEVICE void merge(const Strip<>& y) {
        static_assert(EXIT <= WAVES);
        SharedPatches<>(&patches)[C] = shared.halves[0].patches;
        Chain chain[] = {Chain(weights.template vector<MergeB>(merge_tile()))};
        if (owns)
            D4R_EACH(t, OWN)
                patches[channels].at(token_slot(first_tokens + t)) = y.of[t];
        lds_barrier();
        if (wave >= EXIT)
            return;
        D4R_EACH(corner, CORNERS)
            multiply(chain, corner + 1 < CORNERS ? take(merge_weights().from((corner + 1) * C)) : ahead,
                     [&](u32 k, u32) { return patches[k].factors(corner_slot(slot(), corner)); });
        constexpr bool padded = L.exit_columns() != L.output_channels;
        const u32 first = wave * TILE - (padded ? wave / 3 * 8 : 0);
        const Writer writer = PatchWindow(launch).writer(launch.output + first * 2, L.output_channels);
        const Tile merged = chain[0].result();
        if (padded && wave % 3 == 2)
            writer.store<8>([&](u32) { return merged; });
        else
            writer.store<TILE>([&](u32) { return merged; });
    }
};

} // namespace d4r::k
