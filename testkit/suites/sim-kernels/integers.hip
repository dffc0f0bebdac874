// Integer cases. `cases.h` says how they are run.
#include "cases.h"

template <typename T> BOTH T least(T a, T b) { return a < b ? a : b; }
template <typename T> BOTH T most(T a, T b) { return a < b ? b : a; }
template <typename T> BOTH T middle(T a, T b, T c) { return most(least(a, b), least(most(a, b), c)); }
template <typename T> BOTH u64 order(T a, T b) { return all(a<b, a <= b, a == b, a != b, a> b, a >= b); }

BOTH inline u32 permute(u32 high, u32 low, u32 selectors) {
    const u64 bytes = u64{high} << 32 | low;
    u32 result = 0;
    for (int at = 0; at < 32; at += 8) {
        const u32 pick = selectors >> at & 255;
        const u32 sign = bytes >> (16 * (pick & 3) + 15) & 1;
        result |= (pick < 8 ? bytes >> 8 * pick & 255 : pick < 12 ? sign * 255 : pick == 12 ? 0 : 255) << at;
    }
    return result;
}

template <typename A, typename B> BOTH u32 dot4(u32 a, u32 b, u32 sum) {
    for (int at = 0; at < 32; at += 8)
        sum += A(a >> at) * B(b >> at);
    return sum;
}

BOTH const u32 PRIMES[8] = {2, 3, 5, 7, 11, 13, 17, 19};

// An array with a changing index lives in scratch memory, and a function that is not inlined sees it as flat.
BOTH __attribute__((noinline)) inline u32 walk(u16* cells, u32 from) {
    cells[from % 100] += 9;
    return cells[cells[from % 100] % 100] + reinterpret_cast<const i8*>(cells)[from % 200];
}

BOTH inline u32 through_scratch(u32 seed, u32 from) {
    u16 cells[100];
    for (u32 at = 0; at < 100; ++at)
        cells[at] = seed = seed * 69069 + at;
    const u32 found = walk(cells, from);
    return found + cells[seed % 100];
}

BOTH inline u32 by_index(u32 a, u32 b, u32 c) {
    u32 __attribute__((ext_vector_type(16))) registers;
    for (u32 at = 0; at < 16; ++at)
        registers[at] = a * at ^ b;
    registers[b % 16] = c;
    return registers[c % 16];
}

BOTH inline u32 collatz(u32 n) {
    u32 steps = 0;
    for (; n > 1 && steps < 40; ++steps)
        n = n % 2 ? 3 * n + 1 : n % 8 ? n / 2 : n / 8 + PRIMES[steps % 8];
    return steps + n;
}

// clang-format off
CASE(add32, a.u + b.u, a.u - b.u, 77 - c.u, a.high + b.high + c.u, (a.u << 3) + c.high, (b.u + c.u) << 5)
CASE(add64, a.U + b.U, a.U - c.U, 5 - b.U, a.U + 0x123456789, a.U + c.i)
CASE(add16, u16(a.w + b.w), u16(a.w - c.w), u16(a.w * b.w), u16(b.w * c.w + a.w), u16((a.u >> 16) + (b.u >> 16)))
CASE(multiply32, a.u * b.u, u32(u64{a.u} * c.u >> 32), i32(i64{b.i} * c.i >> 32), a.u * 1000)
CASE(multiply64, a.U * b.U, u64{a.u} * b.u + c.U, i64{a.i} * b.i + c.U)
CASE(multiply24, (a.u >> 8) * (b.u >> 8), u32(a.i >> 8) * u32(c.i >> 8), u64{b.u >> 8} * (c.u >> 8),
     i64{b.i >> 8} * (c.i >> 8), (a.u >> 9) * (b.u >> 9) + c.u, u32(a.i >> 9) * u32(b.i >> 9) + c.u)
CASE(multiply16, u32{a.w} * b.w + c.u, u32(a.s * b.s) + c.u)
CASE(divide32, a.u / (b.u | 1), a.u % (c.u | 1), a.i / (b.i & ~1 | 2), a.i % (c.i & ~1 | 2), a.u / 7, a.i / 10)
CASE(divide64, a.U / (b.U >> c.u % 64 | 1), a.I % (c.I & ~1 | 2))
CASE(divide16, u16(a.w / (b.w | 1)), i16(a.s / (c.s & ~1 | 2)))
CASE(logic32, a.u & b.u, a.u | c.u, b.u ^ c.u, ~a.u, ~(a.high & b.u), ~(a.high | c.u), ~(b.high ^ c.u))
CASE(logic3, a.u & b.u | c.u, a.high | b.high | c.high, a.u ^ b.high ^ c.u, a.u & b.high | ~a.u & c.high,
     (a.high ^ b.u) + c.u, a.u << 9 | b.u, a.u | ~c.u)
CASE(logic64, a.U & b.U, a.U | c.U, b.U ^ c.U, a.U & ~c.U, b.U | ~a.U, ~a.U)
CASE(logic16, u16(a.w & b.w), u16(a.w | c.w), u16(b.w ^ c.w), u16(~a.w))
CASE(shift32, a.u << b.u % 32, a.u >> c.u % 32, a.i >> b.u % 32, __builtin_rotateright32(a.u, b.u))
CASE(shift64, a.U << b.u % 64, a.U >> c.u % 64, a.I >> b.u % 64)
CASE(shift16, u16(a.w << b.w % 16), u16(a.w >> c.w % 16), i16(a.s >> b.w % 16))
CASE(fields, a.u >> 5 & 0x7ff, i32(b.u << 7) >> 20, i8(a.u), i16(c.u), i8(b.u >> 8), a.U >> 27 & 0xfff,
     i64(c.U << 20) >> 30, a.u >> b.u % 32 & (1u << c.u % 32) - 1, ((1u << a.u % 32) - 1) << b.u % 32)
CASE(count32, __builtin_popcount(a.u), __builtin_clzg(b.u, 32), __builtin_ctzg(c.u, -1), __builtin_bitreverse32(a.u),
     __builtin_clrsb(b.i), __builtin_bswap32(c.u))
CASE(count64, __builtin_popcountll(a.U), __builtin_clzg(b.U, 64), __builtin_ctzg(c.U, 64), __builtin_bitreverse64(a.U))
CASE(extremes32, least(a.u, b.u), most(a.u, c.u), least(b.i, c.i), most(a.i, b.i), EACH(abs, c.i | 1))
CASE(extremes3, least(least(a.u, b.u), c.u), most(most(a.u, b.u), c.u), least(least(a.i, b.i), c.i),
     most(most(a.i, b.i), c.i))
CASE(clamps, least(most(a.u, b.u), c.u), most(least(a.u, b.u), c.high), least(most(a.i, b.i), c.i),
     most(least(a.i, b.i), i32(c.high)))
CASE(medians, middle(a.u, b.u, c.u), middle(a.i, b.i, c.i), middle(a.w, b.w, c.w), middle(a.s, b.s, c.s))
CASE(extremes16, least(a.w, b.w), most(a.w, c.w), least(b.s, c.s), most(a.s, b.s))
CASE(extremes16x3, least(least(a.w, b.w), c.w), most(most(a.w, b.w), c.w), least(least(a.s, b.s), c.s),
     most(most(a.s, b.s), c.s))
CASE(saturate32, EACH(add_sat, a.u, b.u), EACH(sub_sat, a.u, c.u), EACH(add_sat, a.i, c.i), EACH(sub_sat, b.i, c.i))
CASE(saturate16, EACH(add_sat, a.w, b.w), EACH(sub_sat, a.w, c.w), EACH(add_sat, a.s, c.s), EACH(sub_sat, b.s, c.s))
CASE(order32, order(a.u, b.u), order(a.i, c.i), a.u > 1000 ? b.u : c.u, a.u & 64 ? b.U : c.U)
CASE(order64, order(a.U, b.U), order(a.I, c.I))
CASE(order16, order(a.w, b.w), order(a.s, c.s), a.s < 9 ? b.w : c.w)
CASE(packed, a.ww + b.ww, a.ww - c.ww, b.ww * c.ww, a.ww * b.ww + c.ww, a.ww.yx + c.ww.xx, a.ww + u16x2{3, 900},
     b.ww + u16x2{5, 5}, c.ss - i16x2{1, 1})
CASE(packed_shift, a.ww << (b.ww & 15), a.ww >> (c.ww & 15), a.ss >> (b.ss & 15), c.ww >> 3)
CASE(packed_extremes, EACH(min, a.ww, b.ww), EACH(max, a.ww, c.ww), EACH(min, a.ss, c.ss), EACH(max, b.ss, c.ss))
CASE(packed_saturate, EACH(add_sat, a.ww, b.ww), EACH(sub_sat, a.ww, c.ww), EACH(add_sat, a.ss, c.ss),
     EACH(sub_sat, b.ss, c.ss))
CASE(pack, u16x2{a.w, b.w}, u16x2{a.ww.y, c.w}, u16x2{b.w, c.ww.y}, u16x2{b.ww.y, a.ww.y})
CASE(pack_saturate,
     GPU_OR(__builtin_amdgcn_cvt_pk_u16(a.u, b.u), (u16x2{u16(least(a.u, 65535u)), u16(least(b.u, 65535u))})),
     GPU_OR(__builtin_amdgcn_cvt_pk_i16(a.i, c.i),
            (i16x2{i16(middle(a.i, -32768, 32767)), i16(middle(c.i, -32768, 32767))})))
CASE(bytes, GPU_OR(__builtin_amdgcn_perm(a.u, b.u, c.u & 0x8f0f0f0f), permute(a.u, b.u, c.u & 0x8f0f0f0f)),
     GPU_OR(__builtin_amdgcn_alignbyte(a.u, b.u, c.u), u32((u64{a.u} << 32 | b.u) >> c.u % 4 * 8)))
CASE(dots, GPU_OR(__builtin_amdgcn_udot4(a.u, b.u, c.u, false), (dot4<u8, u8>(a.u, b.u, c.u))),
     GPU_OR(u32(__builtin_amdgcn_sudot4(true, a.i, false, b.i, c.i, false)), (dot4<i8, u8>(a.u, b.u, c.u))))
CASE(table, PRIMES[a.u % 8])
CASE(scratch, through_scratch(a.u, b.u))
CASE(indexed, by_index(a.u, b.u, c.u))
CASE(branches, collatz(a.u), b.u & 1 ? collatz(c.w) : 0)
// clang-format on
