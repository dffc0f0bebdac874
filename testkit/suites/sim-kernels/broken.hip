// Kernels with one deliberate fault each. With `broken` false the same code is sound, and must pass.
#include "device.h"
#include "waits.h"
#include "wmma.h"

using namespace d4r;

#define FAULT(name, threads)                                                                                           \
    template <bool broken> D4R_DEVICE void name(u32* out, const u32* in);                                              \
    D4R_KERNEL(threads)                                                                                                \
    void broken_##name(u32* out, const u32* in) { name<true>(out, in); }                                               \
    D4R_KERNEL(threads)                                                                                                \
    void sound_##name(u32* out, const u32* in) { name<false>(out, in); }                                               \
    template <bool broken> D4R_DEVICE void name([[maybe_unused]] u32* out, [[maybe_unused]] const u32* in)

// Hides a value from the compiler, which would otherwise exploit or remove the fault.
D4R_DEVICE u32 hidden(u32 value) {
    asm volatile("" : "+v"(value));
    return value;
}

D4R_DEVICE u32 unwritten() {
    u32 value;
    asm volatile("v_mov_b32 %0, v40" : "=v"(value)::"v40");
    return value;
}

// `out` and `in` have 64 words each, and `in` holds 0, 1, 2 and so on.

FAULT(store_past_the_end, 64) { out[thread_id() + broken] = 1; }

FAULT(load_before_the_start, 64) { out[thread_id()] = in[int(thread_id()) - broken]; }

FAULT(lds_past_the_end, 64) {
    D4R_SHARED u32 cells[64];
    cells[hidden(thread_id() + broken)] = 1;
    barrier();
    out[thread_id()] = cells[63 - thread_id()];
}

FAULT(scratch_past_the_end, 64) {
    volatile u32 cells[8];
    cells[hidden(broken && thread_id() == 9 ? 400 : 3)] = 1;
    out[thread_id()] = cells[3];
}

FAULT(misaligned_scalar_load, 64) {
    u32 value;
    asm volatile("s_load_b32 %0, %1, %2\n" WAIT_SCALAR("0") : "=s"(value) : "s"(in), "n"(broken ? 2 : 4));
    out[thread_id()] = value;
}

FAULT(unwritten_register, 64) { out[thread_id()] = broken && thread_id() == 37 ? unwritten() * 3 : 1; }

// Only the high half is undefined, and a mask may drop it.
FAULT(unwritten_half, 64) {
    out[thread_id()] = hidden(unwritten() << 16 | thread_id()) << 4 & (broken ? ~0u : 0xfffff);
}

FAULT(unwritten_address, 64) { out[broken ? unwritten() % 64 : thread_id()] = 1; }

FAULT(unwritten_branch, 64) {
    if (hidden(broken ? unwritten() : 5) == 5)
        out[thread_id()] = 1;
}

FAULT(unwritten_lds, 64) {
    D4R_SHARED u32 cells[64];
    if (!broken || thread_id() != 20)
        cells[thread_id()] = in[thread_id()];
    barrier();
    out[thread_id()] = cells[63 - thread_id()] + 1;
}

FAULT(unwritten_global, 64) { out[thread_id()] = (broken ? out : in)[hidden(thread_id())] + 1; }

// One undefined element of B spoils its column of D, and no other.
FAULT(unwritten_factor, 64) {
    const u32 pair = thread_id() == 3 ? unwritten() : 0;
    const auto b = __builtin_bit_cast(wmma::Factors, Vector<u32, sizeof(wmma::Factors) / 4>{pair});
    const u32 sum = hidden(wmma::multiply_add(wmma::Factors(1), b, wmma::Sums(0))[5]);
    out[thread_id()] = thread_id() == 3 || (!broken && thread_id() == 19) ? 0 : sum;
}

// The Windows port's fault: only the half-wave that needs a value takes part in the exchange.
template <bool broken, typename Exchange> D4R_DEVICE void upper_half_takes(u32* out, Exchange exchange) {
    u32 value = hidden(thread_id());
    const u32 early = broken ? 0 : exchange(value);
    if (lane_id() >= 16)
        value = broken ? exchange(value) : early;
    out[thread_id()] = value;
}

FAULT(inactive_permlane, 64) {
    upper_half_takes<broken>(out, [](u32 value) {
        return __builtin_amdgcn_permlanex16(value, value, 0x76543210, 0xfedcba98, false, false);
    });
}

FAULT(inactive_shuffle, 64) {
    upper_half_takes<broken>(out, [](u32 value) { return u32(shuffle_xor(value, 16)); });
}

FAULT(inactive_dpp, 64) {
    const u32 value = hidden(thread_id());
    if (!broken || lane_id() % 2)
        out[thread_id()] = __builtin_amdgcn_update_dpp(0u, value, 0x161, 15, 15, true);
}

// Two loads, and a wait that covers only the first.
FAULT(early_global_load, 64) {
    u32 first, second;
    asm volatile(
        "global_load_b32 %0, %2, off\n global_load_b32 %1, %2, off\n" WAIT_LOADS("%3") "v_add_nc_u32 %0, %0, %1"
        : "=&v"(first), "=&v"(second)
        : "v"(in), "n"(broken ? 1 : 0));
    out[thread_id()] = first;
}

// Scalar loads finish in any order, so a count of one does not even cover the first.
FAULT(early_scalar_load, 64) {
    u32 first, second;
    asm volatile("s_load_b32 %0, %2, 0\n s_load_b32 %1, %2, 4\n" WAIT_SCALAR("%3") "s_not_b32 %0, %0\n" WAIT_SCALAR("0")
                 : "=&s"(first), "=&s"(second)
                 : "s"(in), "n"(broken ? 1 : 0)
                 : "scc");
    out[thread_id()] = first;
}

FAULT(early_shuffle, 64) {
    u32 value;
    asm volatile("ds_bpermute_b32 %0, %1, %1\n" WAIT_LDS("%2") "v_not_b32 %0, %0"
                 : "=&v"(value)
                 : "v"(thread_id()), "n"(broken ? 1 : 0));
    out[thread_id()] = value;
}

// The port's other fault: a barrier without fences, which leaves the store in flight.
FAULT(missing_fence, 64) {
    D4R_SHARED u32 cells[64];
    cells[thread_id()] = in[thread_id()];
    broken ? __builtin_amdgcn_s_barrier() : barrier();
    out[thread_id()] = cells[63 - thread_id()];
}

FAULT(overwrite_while_read, 64) {
    D4R_SHARED u32 cells[64];
    cells[thread_id()] = 1;
    barrier();
    out[thread_id()] = cells[hidden(63 - thread_id())];
    if (!broken)
        barrier();
    cells[hidden(thread_id())] = 2;
}

// Two waves may share a word, but not a byte.
FAULT(shared_byte, 64) {
    D4R_SHARED unsigned char cells[64];
    cells[hidden(2 * lane_id() + (broken ? 0 : thread_id() / 32))] = 1;
    barrier();
    out[thread_id()] = cells[2 * lane_id()];
}

#ifdef __GFX12__
// Between the signal and the wait nothing is ordered yet.
FAULT(read_inside_split_barrier, 64) {
    D4R_SHARED u32 cells[64];
    cells[thread_id()] = 1;
    asm volatile("s_wait_dscnt 0\n s_barrier_signal -1" ::: "memory");
    out[thread_id()] = cells[hidden(broken ? 63 - thread_id() : thread_id())];
    asm volatile("s_barrier_wait -1" ::: "memory");
    out[thread_id()] += cells[63 - thread_id()];
}
#endif

FAULT(skipped_barrier, 64) {
    if (!broken || __builtin_amdgcn_readfirstlane(thread_id()) == 0)
        barrier();
    out[thread_id()] = 1;
}

FAULT(endless_wait, 64) {
    while (__atomic_load_n(in + !broken, __ATOMIC_RELAXED) == 0)
        __builtin_amdgcn_s_sleep(1);
}

FAULT(trap, 64) {
    if (in[0] != broken)
        __builtin_trap();
}

FAULT(rounding_mode, 64) { asm volatile("s_round_mode %0" ::"n"(broken ? 3 : 0)); }

// Integers and normal values are the same whether or not subnormals are flushed.
FAULT(flushed_subnormal, 64) {
    u32 value = thread_id() != 7 ? 0x3f80'0000 : broken ? 5 : 0;
    asm volatile("s_denorm_mode 12\n v_add_f32 %0, %0, %0\n v_add_nc_u32 %0, 1, %0" : "+v"(value));
    out[thread_id()] = value;
}

FAULT(message, 64) {
    if (in[0] != broken)
        asm volatile("s_sendmsg sendmsg(MSG_INTERRUPT)");
}

#ifdef __GFX11__
FAULT(unreplicated_factor, 64) {
    wmma::Factors a(1);
    a[9] = f16(hidden(thread_id() % (broken ? 20 : 16) / 16));
    out[thread_id()] = wmma::multiply_add(a, wmma::Factors(1), wmma::Sums(0))[0];
}

// A product may follow at once if it only adds to the one before.
FAULT(early_product, 64) {
    wmma::Sums first, second;
    asm volatile("v_wmma_f32_16x16x16_f16 %0, %2, %2, 0\n v_wmma_f32_16x16x16_f16 %0, %2, %2, %0\n s_nop 7\n"
                 ".if %3\n v_nop\n .endif\n v_wmma_f32_16x16x16_f16 %1, %2, %0, 0"
                 : "=&v"(first), "=&v"(second)
                 : "v"(wmma::Factors(1)), "n"(int(!broken)));
}

// Reads an exponential after `between`.
#define READ_EXPONENTIAL(between)                                                                                      \
    u32 value, other;                                                                                                  \
    asm volatile("v_exp_f32 %0, 1.0\n" between "\n v_add_f32 %0, %0, %0"                                               \
                 : "=&v"(value), "=&v"(other)                                                                          \
                 : "n"(int(!broken)));                                                                                 \
    out[thread_id()] = value

FAULT(early_exponential, 64) {
    READ_EXPONENTIAL(".if %2\n s_waitcnt_depctr 0xfff\n .else\n s_waitcnt_depctr 0x1fff\n .endif");
}

FAULT(exponential_five_back, 64) { READ_EXPONENTIAL(".rept 5 + %2\n v_nop\n s_nop 0\n .endr"); }

FAULT(exponential_behind_another, 64) { READ_EXPONENTIAL(".rept 1 + %2\n v_rcp_f32 %1, 2.0\n .endr"); }
#endif
