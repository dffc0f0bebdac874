// Kernels for what one lane's arithmetic cannot show: exchanges, memory, launch state and the matrix unit.
#include "device.h"
#include "waits.h"

using namespace d4r;

using u8 = unsigned char;
using u16 = unsigned short;

#define ANY_SIZE extern "C" __attribute__((global))

// Each lane holds 100 + its number, and gives a row of 32 results for each exchange. 7 stands for "kept".
D4R_KERNEL(32)
void exchanges(u32* out) {
    const u32 lane = lane_id(), value = 100 + lane;
    const long results[] = {
        __builtin_amdgcn_update_dpp(7u, value, 0x1b, 15, 15, false),
        __builtin_amdgcn_update_dpp(7u, value, 0x103, 15, 15, false),
        __builtin_amdgcn_update_dpp(7u, value, 0x112, 15, 15, true),
        __builtin_amdgcn_update_dpp(7u, value, 0x125, 15, 15, false),
        __builtin_amdgcn_update_dpp(7u, value, 0x140, 2, 15, false),
        __builtin_amdgcn_update_dpp(7u, value, 0x141, 15, 5, false),
        __builtin_amdgcn_update_dpp(7u, value, 0x159, 15, 15, false),
        __builtin_amdgcn_update_dpp(0u, value, 0x166, 15, 15, true) + lane,
        u32(3 * f32(lane) - __builtin_amdgcn_update_dpp(0.0f, -f32(value), 0x161, 15, 15, true)),
        __builtin_amdgcn_mov_dpp8(value, 001234567),
        __builtin_amdgcn_permlane16(7u, value, 0x89abcdef, 0x01234567, false, false),
        __builtin_amdgcn_permlanex16(7u, value, 0x76543210, 0xfedcba98, false, false),
#ifdef __GFX12__
        __builtin_amdgcn_permlanex16_var(7u, value, lane * 3, false, false),
#else
        __builtin_amdgcn_permlanex16(7u, value, 0x52fc9630, 0xda741eb8, false, false),
#endif
        u32(__builtin_amdgcn_ds_bpermute(lane * 20 + 8, value)),
        u32(__builtin_amdgcn_ds_permute(lane * 4 + 12, value)),
        u32(__builtin_amdgcn_ds_swizzle(value, 0x1e | 1 << 5 | 8 << 10)),
        u32(__builtin_amdgcn_ds_swizzle(value, 0x8000 | 0x4e)),
        u32(__builtin_amdgcn_readlane(value, 19)),
        lane > 4 ? u32(__builtin_amdgcn_readfirstlane(value)) : 7,
        __builtin_amdgcn_ballot_w32(lane % 3 == 0),
    };
    for (const u32 result : results)
        out[lane] = result, out += 32;
}

// Every width, through each kind of address. Lane `l` gives the bytes from `5 * l` on, in several forms.
template <typename Bytes> D4R_DEVICE void load_widths(u32* out, Bytes bytes) {
    struct __attribute__((packed)) Words {
        u32 word[3];
    };
    const auto at = bytes + 5 * lane_id();
    const auto aligned = reinterpret_cast<const u16*>(bytes) + lane_id();
    const Words words = *reinterpret_cast<const Words*>(at + 4);
    const Vector<u16, 2> pair = {aligned[40], aligned[3]};
    const Vector<short, 2> narrow = {static_cast<signed char>(at[30]), at[20]};
    const u32 results[] = {
        at[0],         u32(static_cast<signed char>(at[2])), u32(static_cast<short>(aligned[9])), words.word[0],
        words.word[2], __builtin_bit_cast(u32, pair),        __builtin_bit_cast(u32, narrow)};
    for (const u32 result : results)
        out[lane_id()] = result, out += 32;
}

__attribute__((device, noinline)) static void load_flat(u32* out, const u8* bytes) { load_widths(out, bytes); }

// `in` has 256 bytes.
D4R_KERNEL(32)
void widths(u32* out, const u32* in) {
    D4R_SHARED u32 cells[64];
    cells[lane_id()] = in[lane_id()];
    reinterpret_cast<u16*>(cells + 32)[2 * lane_id()] = in[32 + lane_id()];
    reinterpret_cast<volatile u8*>(cells + 32)[4 * lane_id() + 2] = in[32 + lane_id()] >> 16;
    reinterpret_cast<volatile u8*>(cells + 32)[4 * lane_id() + 3] = in[32 + lane_id()] >> 24;
    barrier();
    load_widths(out, reinterpret_cast<const u8*>(in));
    load_widths(out + 7 * 32, reinterpret_cast<const u8*>(cells));
    load_flat(out + 14 * 32, reinterpret_cast<const u8*>(lane_id() % 2 ? cells : in));
}

// Turns 1024 words around through LDS, in pieces of `T`, with two addresses to an instruction where those exist.
template <typename T> D4R_DEVICE void reverse(T* out, const T* in) {
    constexpr u32 COUNT = 4096 / sizeof(T);
    D4R_SHARED T cells[COUNT];
    for (u32 at = 0; at < COUNT; at += 32)
        cells[at + lane_id()] = in[at + lane_id()];
    barrier();
    const T* last = cells + (lane_id() ^ 31);
    for (u32 at = 0; at < COUNT / 2; at += 32) {
        const T near = last[COUNT - 32 - at], far = last[COUNT / 2 - 32 - at];
        out[at + lane_id()] = near, out[at + COUNT / 2 + lane_id()] = far;
    }
}
D4R_KERNEL(32)
void reverse_1(u32* out, const u32* in) { reverse(out, in); }
D4R_KERNEL(32)
void reverse_2(u64* out, const u64* in) { reverse(out, in); }
D4R_KERNEL(32)
void reverse_4(Vector<u32, 4>* out, const Vector<u32, 4>* in) { reverse(out, in); }

// Each LDS word holds its index, and a lane loads those that are 64 and 320 past its own.
D4R_KERNEL(32)
void strided(u32* out) {
    D4R_SHARED u32 cells[352];
    for (u32 at = lane_id(); at < 352; at += 32)
        cells[at] = at;
    Vector<u32, 2> pair;
    asm volatile("ds_load_2addr_stride64_b32 %0, %1 offset0:1 offset1:5\n" WAIT_LDS("0")
                 : "=v"(pair)
                 : "v"((__attribute__((address_space(3))) u32*)cells + lane_id())
                 : "memory");
    out[lane_id()] = pair.x << 16 | pair.y;
}

template <int SCOPE> D4R_DEVICE void combine(u32* cells, u32 value) {
    __hip_atomic_fetch_add(cells, value, __ATOMIC_RELAXED, SCOPE);
    __hip_atomic_fetch_max(cells + 1, value, __ATOMIC_RELAXED, SCOPE);
    __hip_atomic_fetch_min(reinterpret_cast<int*>(cells + 2), int(value), __ATOMIC_RELAXED, SCOPE);
    __hip_atomic_fetch_or(cells + 3, value & 0x5555, __ATOMIC_RELAXED, SCOPE);
    __hip_atomic_fetch_xor(cells + 4, value, __ATOMIC_RELAXED, SCOPE);
    u32 seen = __hip_atomic_fetch_sub(cells + 5, 0, __ATOMIC_RELAXED, SCOPE) * 0;
    while (
        !__hip_atomic_compare_exchange_strong(cells + 6, &seen, seen + 3, __ATOMIC_RELAXED, __ATOMIC_RELAXED, SCOPE)) {
    }
}

// Sum, maximum, signed minimum, or, xor, nothing and three times the count: of all groups, then of group 0 through LDS.
D4R_KERNEL(128)
void atomics(u32* out, const u32* in) {
    D4R_SHARED u32 cells[7];
    if (thread_id() < 7)
        cells[thread_id()] = 0;
    barrier();
    const u32 value = in[group_id() * 128 + thread_id()];
    combine<__HIP_MEMORY_SCOPE_AGENT>(out, value);
    combine<__HIP_MEMORY_SCOPE_WORKGROUP>(cells, value);
    barrier();
    if (group_id() == 0 && thread_id() < 7)
        out[7 + thread_id()] = cells[thread_id()];
}

// Each work-group waits for the next one, so the last to start has to finish first.
D4R_KERNEL(64)
void chain(u32* values, u8* flags, u32 count) {
    const u32 next = group_id() + 1;
    if (thread_id() == 0 && next < count)
        while (!__hip_atomic_load(flags + next, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT))
            __builtin_amdgcn_s_sleep(2);
    barrier();
    if (thread_id() == 63) {
        values[group_id()] = next < count ? values[next] + 1 : 0;
        __hip_atomic_store(flags + group_id(), 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    }
}

// Notes the order in which work-groups start. `order` begins with a count.
D4R_KERNEL(32)
void tickets(u32* order) {
    if (lane_id() == 0)
        order[1 + __hip_atomic_fetch_add(order, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)] = group_id();
}

#ifdef __GFX12__
// Converts `in` to f16 and to e4m3, with MODE.FP16_OVFL as given.
D4R_KERNEL(32)
void overflow(u32* out, const f32* in, u32 saturate) {
    f32 value = in[lane_id()];
    asm volatile("s_setreg_b32 hwreg(HW_REG_WAVE_MODE, 23, 1), %1" : "+v"(value) : "s"(saturate));
    const u32 byte = __builtin_amdgcn_cvt_pk_fp8_f32(value, value, lane_id(), false) & 0xff;
    out[lane_id()] = byte << 16 | __builtin_bit_cast(u16, f16(value));
}
#endif

// Every thread writes its six coordinates as decimal digits, in the order that the launch's sizes give.
ANY_SIZE void coordinates(u32* out) {
    const u32 size[] = {__builtin_amdgcn_workgroup_size_x(), __builtin_amdgcn_workgroup_size_y(),
                        __builtin_amdgcn_workgroup_size_z()};
    const u32 total[] = {__builtin_amdgcn_grid_size_x(), __builtin_amdgcn_grid_size_y()};
    const u32 group[] = {group_id(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
    const u32 thread[] = {thread_id(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()};
    u32 place = 0, digits = 0;
    for (int axis = 2; axis >= 0; --axis) {
        place = (axis == 2 ? 0 : place * total[axis]) + group[axis] * size[axis] + thread[axis];
        digits = digits * 100 + group[axis] * 10 + thread[axis];
    }
    out[place] = digits;
}

__attribute__((device)) u32 answer = 42;
__attribute__((device)) u32 calls;
__attribute__((device)) u32* relocated = &answer;

D4R_KERNEL(32)
void variables(u32* out) {
    extern D4R_SHARED u32 dynamic[];
    dynamic[lane_id()] = *relocated;
    barrier();
    if (lane_id() == 0)
        out[0] = dynamic[31] + ++calls;
}

#ifdef __GFX12__
// `in` holds A, B and C as whole registers, and `out` gets D. Bit 0 of `saturate` is MODE.FP16_OVFL.
template <typename Factors, typename Sums, typename Product>
D4R_DEVICE void multiply(u32* out, const u32* in, u32 saturate, Product product) {
    const auto load = [&](auto value) {
        Vector<u32, sizeof value / 4> words;
        for (u32 at = 0; at < sizeof value / 4; ++at, in += 32)
            words[at] = in[lane_id()];
        return __builtin_bit_cast(decltype(value), words);
    };
    __builtin_amdgcn_s_setreg(1 | 23 << 6, saturate);
    const Factors a = load(Factors{}), b = load(Factors{});
    const auto d = __builtin_bit_cast(Vector<u32, sizeof(Sums) / 4>, product(a, b, load(Sums{})));
    for (u32 at = 0; at < sizeof(Sums) / 4; ++at)
        out[32 * at + lane_id()] = d[at];
}

#define PRODUCT(name, Factors, Sums, ...)                                                                              \
    D4R_KERNEL(32)                                                                                                     \
    void name(u32* out, const u32* in, u32 saturate) {                                                                 \
        multiply<Factors, Sums>(out, in, saturate,                                                                     \
                                [](Factors a, Factors b, [[maybe_unused]] Sums c) { return __VA_ARGS__; });            \
    }
using Halves = Vector<f16, 8>;
using Singles = Vector<f32, 8>;
using Bytes = Vector<int, 2>;
PRODUCT(f32_f16, Halves, Singles, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a, b, c))
PRODUCT(f16_f16, Halves, Halves, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(a, b, c))
PRODUCT(f32_fp8_fp8, Bytes, Singles, __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c))
PRODUCT(negated, Halves, Singles, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(-a, b, -c))
PRODUCT(plus_one, Halves, Halves, __builtin_amdgcn_wmma_f16_16x16x16_f16_w32_gfx12(a, b, Halves(1)))

// One instruction of each class, whose cost can be added up by hand.
D4R_KERNEL(32)
void priced(const u32* in) {
    D4R_SHARED u32 cells[128];
    asm volatile("v_mov_b32 v1, 0\n v_dual_mov_b32 v2, 0 :: v_dual_mov_b32 v3, 0\n v_exp_f32 v4, v1\n"
                 "v_mul_lo_u32 v4, v1, v1\n v_add_f64 v[4:5], v[2:3], v[2:3]\n"
                 "v_wmma_f32_16x16x16_fp8_fp8 v[8:15], v[2:3], v[2:3], 0\n"
                 "v_wmma_f32_16x16x16_f16 v[8:15], v[2:5], v[2:5], 0\n"
                 "ds_store_b128 v1, v[2:5]\n global_load_b64 v[4:5], v1, %0\n s_wait_loadcnt 0" ::"s"(in),
                 "s"((__attribute__((address_space(3))) u32*)cells)
                 : "v1", "v2", "v3", "v4", "v5", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
}
#endif
