// What a kernel needs from HIP, written on Clang's AMDGPU built-ins so that no ROCm SDK is needed.
#pragma once

#define D4R_DEVICE __attribute__((device, always_inline)) inline
#define D4R_SHARED __attribute__((shared))

// Starts an entry point that must be launched with exactly `threads` threads in a work-group. A fixed size keeps
// kernels off HIP's hidden arguments.
#define D4R_KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads)))

// A loop that is unrolled, so that arrays of tiles stay in registers, and one that is not.
#define D4R_EACH(index, count) _Pragma("unroll") for (d4r::u32 index = 0; index < (count); ++index)
#define D4R_LOOP(index, count) _Pragma("nounroll") for (d4r::u32 index = 0; index < (count); ++index)

#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX10__) && !defined(__GFX11__) && !defined(__GFX12__)
#error "these kernels need an RDNA target: gfx10, gfx11 or gfx12"
#endif

namespace d4r {

using u32 = unsigned int;
using u64 = unsigned long long;
using f16 = _Float16;
using f32 = float;

template <typename T, int N> using Vector = T __attribute__((ext_vector_type(N)));

template <bool first, typename A, typename B> struct Choice {
    using Type = A;
};
template <typename A, typename B> struct Choice<false, A, B> {
    using Type = B;
};
template <bool first, typename A, typename B> using Either = typename Choice<first, A, B>::Type;

constexpr u32 WAVE_SIZE = 32;

D4R_DEVICE u32 group_id() { return __builtin_amdgcn_workgroup_id_x(); }
D4R_DEVICE u32 thread_id() { return __builtin_amdgcn_workitem_id_x(); }
D4R_DEVICE u32 lane_id() {
    const u32 lane = __builtin_amdgcn_mbcnt_lo(~0u, 0);
    __builtin_assume(lane < WAVE_SIZE);
    return lane;
}

// In a work-group whose waves are stacked along z.
D4R_DEVICE u32 wave_id() { return __builtin_amdgcn_readfirstlane(__builtin_amdgcn_workitem_id_z()); }

// The barrier instruction alone only lines the waves up. The fences make what a wave wrote before it visible to the
// others after it; without them LDS reads race, and small tests still pass.
D4R_DEVICE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The same for LDS alone. Loads from global memory stay in flight, and the cache keeps its lines.
D4R_DEVICE void lds_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
}

// The value of lane `lane_id() ^ mask`. The whole wave must call this: an inactive lane supplies no value, so
// exchange first and select afterwards.
D4R_DEVICE f32 shuffle_xor(f32 value, u32 mask) {
    const int byte_address = (lane_id() ^ mask) * 4;
    return __builtin_bit_cast(f32, __builtin_amdgcn_ds_bpermute(byte_address, __builtin_bit_cast(int, value)));
}

// The sum over the wave, in every lane. Partners are 16 lanes apart, then 8, 4, 2 and 1.
D4R_DEVICE f32 wave_sum(f32 value) {
    for (u32 mask = WAVE_SIZE / 2; mask != 0; mask /= 2)
        value += shuffle_xor(value, mask);
    return value;
}

} // namespace d4r
