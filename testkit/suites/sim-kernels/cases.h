// Small functions that are compiled twice, for the GPU and for the host, so that the simulator can be compared with a
// CPU. A case has three 64-bit inputs, which it sees in every type at once.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
using f16x2 = f16 __attribute__((ext_vector_type(2)));
using f32x2 = f32 __attribute__((vector_size(8)));
using u16x2 = u16 __attribute__((ext_vector_type(2)));
using i16x2 = i16 __attribute__((ext_vector_type(2)));

#ifdef __HIP_DEVICE_COMPILE__
#define BOTH __attribute__((device))
// A built-in of the GPU, and what it means in plain C++.
#define GPU_OR(builtin, plain) (builtin)
// One kernel gives each lane its own inputs. The other gives a whole wave the same, which the scalar unit then takes.
#define LANE_ENTRY(name)                                                                                               \
    extern "C" __attribute__((global)) void name(u64* __restrict out, const u64* __restrict in) {                      \
        const u32 i = __builtin_amdgcn_workgroup_id_x() * 32 + __builtin_amdgcn_workitem_id_x();                       \
        out[i] = case_##name(in[3 * i], in[3 * i + 1], in[3 * i + 2]);                                                 \
    }
#define ENTRY(name)                                                                                                    \
    extern "C" __attribute__((global)) void uniform_##name(u64* __restrict out, const u64* __restrict in, u32 count) { \
        _Pragma("clang loop unroll(disable)") for (u32 i = 0; i < count; ++i) out[i] =                                 \
            case_##name(in[3 * i], in[3 * i + 1], in[3 * i + 2]);                                                      \
    }
#else
#define BOTH
#define GPU_OR(builtin, plain) (plain)
#define LANE_ENTRY(name)
#define ENTRY(name)                                                                                                    \
    extern "C" u64 host_##name(u64 a, u64 b, u64 c) { return case_##name(a, b, c); }
#endif

template <typename To, typename From> BOTH To as(From from) { return __builtin_bit_cast(To, from); }

// Which NaN comes out is not modelled, so all count as one.
template <typename T> BOTH u64 bits(T value) { return value; }
BOTH inline u64 bits(f16 value) { return value != value ? 1 : as<u16>(value) * 2ull; }
BOTH inline u64 bits(f32 value) { return value != value ? 1 : as<u32>(value) * 2ull; }
BOTH inline u64 bits(f64 value) { return value != value ? ~0ull : as<u64>(value); }
BOTH inline u64 bits(f16x2 value) { return bits(value.x) << 32 | bits(value.y); }
BOTH inline u64 bits(f32x2 value) { return bits(value[0]) << 31 ^ bits(value[1]); }
BOTH inline u64 bits(u16x2 value) { return as<u32>(value); }
BOTH inline u64 bits(i16x2 value) { return as<u32>(value); }

// Several results in one.
template <typename... T> BOTH u64 all(T... values) {
    u64 mixed = 0;
    ((mixed = (mixed << 7 | mixed >> 57) * 5 + bits(values)), ...);
    return mixed;
}

struct Input {
    u64 U;
    i64 I = U;
    f64 d = as<f64>(U);
    u32 u = U;
    u32 high = U >> 32;
    i32 i = u;
    f32 f = as<f32>(u);
    u16 w = u;
    i16 s = u;
    f16 h = as<f16>(w);
    f16x2 hh = as<f16x2>(u);
    u16x2 ww = as<u16x2>(u);
    i16x2 ss = as<i16x2>(u);
};

#define SCALAR_CASE(name, ...)                                                                                         \
    BOTH static u64 case_##name(u64 first, u64 second, u64 third) {                                                    \
        [[maybe_unused]] const Input a{first}, b{second}, c{third};                                                    \
        return all(__VA_ARGS__);                                                                                       \
    }                                                                                                                  \
    ENTRY(name)
#define CASE(name, ...) SCALAR_CASE(name, __VA_ARGS__) LANE_ENTRY(name)

#define EACH(operation, ...) __builtin_elementwise_##operation(__VA_ARGS__)
