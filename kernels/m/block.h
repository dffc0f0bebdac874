// One layer of M, for either arithmetic. A wave takes whole windows from the load to the store in its registers. Of the
// tokens, only the expansion's and the merge's pass through LDS, as these work on the work-group's 16 cells.
#pragma once

#include "flags.h"
#include "weights.h"

#ifdef D4R_FAST
#include "fast.h"
#else
#include "strict.h"
#endif

namespace d4r::m {

D4R_DEVICE Values add_product(Values sum, Narrow plane, const Matrix& matrix) {
    return step(sum, [&](Floats start) { return product(plane, matrix, start); });
}

D4R_DEVICE Values add_transposed_product(Values sum, Narrow plane, const Matrix& matrix) {
    return step(sum, [&](Floats start) { return transposed_product(plane, matrix, start); });
}

D4R_DEVICE Codes to_codes(Values x, f16 limit = E4M3_MAX) { return encode(limited(x, limit)); }

template <const Layer& L> class Block {
    static constexpr u32 PLANES = L.planes();

    // A wave's windows share each matrix of weights. Two fit its registers only with e4m3 factors, and with the fast
    // build's f32 sums only in the narrowest layers.
    static constexpr u32 WINDOWS = D4R_MULTIPLIES_E4M3 && (!FAST || PLANES == 2) ? 2 : 1;
    using Runs = SharedRuns<PLANES, WINDOWS == 1>;

  public:
    static constexpr u32 WAVES = GROUP_WINDOWS / WINDOWS;
    // The tube's widened factors need more, which costs the chips with 1,024 registers one wave in five.
    static constexpr u32 REGISTERS = D4R_MULTIPLIES_E4M3 || PLANES < 4 ? 192 : 256;
    static constexpr u32 LDS_BYTES = sizeof(Runs) + (L.is_tube() ? 0 : sizeof(Patches<PLANES>));

    using Arguments = Either<L.is_tube(), TubeParameters, Parameters>;

    static D4R_DEVICE void run(const Arguments& p) {
        D4R_SHARED Patches<PLANES> patches;
        D4R_SHARED Runs runs;
        Block block(p, runs);
        if constexpr (L.is_tube())
            wait_for_input(p);
        if constexpr (L.low_channels != 0)
            block.expand(patches);
        else
            block.load(p.input);
        block.attention();
        block.mlp();
        block.store(patches);
        if constexpr (L.merged_channels != 0)
            block.merge(patches);
        if constexpr (L.is_tube())
            announce_output(p);
    }

  private:
    const Parameters& p;
    Runs& shared;
    const Group group;
    const Image<L> image;
    Values x[WINDOWS][PLANES]; // the residual stream: x0, x1, then x2
    Narrow n[WINDOWS][PLANES]; // its latest norm

    D4R_DEVICE Block(const Parameters& p, Runs& shared) : p(p), shared(shared), group(p), image{p.weights} {}

    D4R_DEVICE u32 window(u32 w) const { return group.wave * WINDOWS + w; }
    D4R_DEVICE Place place(u32 w) const { return group.token_place(window(w)); }

    // Takes each window's sum through the chain of its norm with 32 columns of weights.
    template <auto ADD, typename Columns>
    D4R_DEVICE void project(Values (&sums)[WINDOWS], const Columns& columns) const {
        D4R_EACH(plane, PLANES) {
            const Matrix matrix = columns(plane);
            D4R_EACH(w, WINDOWS)
                sums[w] = ADD(sums[w], n[w][plane], matrix);
        }
    }

    // One step of the residual stream's chain, with 32 rows of weights.
    template <typename Rows> D4R_DEVICE void add_to_stream(const Narrow (&inputs)[WINDOWS], const Rows& rows) {
        D4R_EACH(plane, PLANES) {
            const Matrix matrix = rows(plane);
            D4R_EACH(w, WINDOWS)
                step_in_place(x[w][plane], [&](Floats start) { return product(inputs[w], matrix, start); });
        }
    }

    D4R_DEVICE void load(Source buffer) {
        D4R_EACH(w, WINDOWS)
            D4R_EACH(plane, PLANES)
                x[w][plane] = from_codes(group.full.load(buffer, plane, place(w)));
    }

    D4R_DEVICE void expand(Patches<PLANES>& patches) {
        constexpr u32 STEPS = L.low_channels / PLANE;
        Narrow low[STEPS];
        D4R_EACH(i, STEPS)
            low[i] = narrow(group.half.load(p.input, i, group.cell_place()));
        D4R_LOOP(turn, CORNERS * PLANES / WAVES) {
            const u32 plane = turn * WAVES + group.wave;
            Values e = from_halves(image.template vector<Be>(plane));
            const Run steps = image.template steps<We>(plane);
            D4R_EACH(i, STEPS)
                e = add_product(e, low[i], steps(i));
            patches.of_cells(plane) = to_codes(e);
        }
        load(p.skip);
        lds_barrier();
        D4R_EACH(w, WINDOWS)
            D4R_EACH(plane, PLANES)
                x[w][plane] += from_codes(patches.of_window(window(w), plane));
    }

    // Takes the norm, and starts the stream's next chain with its bias.
    template <Part gain, Part bias> D4R_DEVICE void norm() {
        decltype(norm_scale(x[0])) scale[WINDOWS];
        D4R_EACH(w, WINDOWS)
            scale[w] = norm_scale(x[w]);
        D4R_EACH(plane, PLANES) {
            const Halves gains = image.template vector<gain>(plane), biases = image.template vector<bias>(plane);
            D4R_EACH(w, WINDOWS) {
                Rounded normal = normalise(x[w][plane], scale[w], gains);
                finish(normal);
                n[w][plane] = narrow(normal);
                x[w][plane] += from_halves(biases);
            }
        }
    }

    D4R_DEVICE void attention() {
        norm<G1, Bo>();
        D4R_LOOP(a, L.heads) {
            const Run runs[] = {image.template run<Wq>(a), image.template run<Wv>(a), image.template run<Wo>(a)};
            shared.fill(group.wave, runs);
            Values queries[WINDOWS] = {}, values[WINDOWS] = {};
            Tile shares[WINDOWS];
            Narrow o[WINDOWS];
            project<add_product>(queries, shared.run(0, runs[0]));
            const Tile bias = image.score_bias(a);
            const auto wv = shared.run(1, runs[1]);
            D4R_EACH(w, WINDOWS)
                shares[w] = attention_shares(narrow(round_e4m3(limited(queries[w], E4M3_MAX))), bias);
            project<add_transposed_product>(values, wv);
            finish_step();
            const auto wo = shared.run(2, runs[2]);
            D4R_EACH(w, WINDOWS)
                o[w] = narrow(attend(to_halves(values[w]), shares[w]));
            add_to_stream(o, wo);
        }
    }

    D4R_DEVICE void mlp() {
        norm<G2, B2>();
        D4R_LOOP(m, L.chunks()) {
            const Run runs[] = {image.template run<W1>(m), image.template run<W2>(m)};
            Values z[WINDOWS];
            Narrow u[WINDOWS];
            const Halves bias = image.template vector<B1>(0, m);
            shared.fill(group.wave, runs);
            const auto w1 = shared.run(0, runs[0]), w2 = shared.run(1, runs[1]);
            D4R_EACH(w, WINDOWS)
                z[w] = from_halves(bias);
            project<add_product>(z, w1);
            D4R_EACH(w, WINDOWS)
                u[w] = narrow(activate(z[w]));
            add_to_stream(u, w2);
        }
    }

    // An encoder also leaves the stored codes in `patches`.
    D4R_DEVICE void store(Patches<PLANES>& patches) {
        D4R_EACH(w, WINDOWS) {
            Codes codes[PLANES];
            D4R_EACH(plane, PLANES)
                codes[plane] = to_codes(x[w][plane]);
            D4R_EACH(plane, PLANES)
                group.full.store(p.output, plane, place(w), codes[plane]);
            if constexpr (L.merged_channels != 0)
                D4R_EACH(plane, PLANES)
                    patches.of_window(window(w), plane) = codes[plane];
        }
    }

    D4R_DEVICE void merge(Patches<PLANES>& patches) {
        lds_barrier();
#pragma nounroll
        for (u32 plane = group.wave; plane < L.merged_channels / PLANE; plane += WAVES) {
            Values sum = from_halves(image.template vector<Bm>(plane));
            const Run steps = image.template steps<Wm>(plane);
            D4R_EACH(i, CORNERS * PLANES) {
                sum = add_product(sum, narrow(patches.of_cells(i)), steps(i));
                // The weights of all the steps would not fit the registers.
                if (i == CORNERS * PLANES / 2)
                    finish_step();
            }
            group.half.store(p.merged, plane, group.cell_place(), to_codes(sum, MERGE_LIMIT));
        }
    }
};

} // namespace d4r::m

// The entry point of one row of layers.def.
#define D4R_M_LAYER(name)                                                                                              \
    constexpr d4r::m::Layer LAYER = d4r::m::layers().named(#name);                                                     \
    using Block = d4r::m::Block<LAYER>;                                                                                \
    D4R_LAYER(Block::WAVES, Block::REGISTERS, Block::LDS_BYTES) void rrlite_##name##_4x4(Block::Arguments p) {         \
        Block::run(p);                                                                                                 \
    }
