// For a case that names an instruction in assembly beside its meaning in C++.
#pragma once

#include "cases.h"

#ifdef __HIP_DEVICE_COMPILE__
// %0 is the result, which starts as c, and %1 to %3 are a, b and c.
#define ON(type, place, text, ...)                                                                                     \
    [&] {                                                                                                              \
        type result = c.U;                                                                                             \
        asm(text                                                                                                       \
            : "+&" place(result)                                                                                       \
            : place(type(a.U)), place(type(b.U)), place(type(c.U))                                                     \
            : "scc", "vcc", "v40", "v42", "v43");                                                                      \
        return result;                                                                                                 \
    }()
#else
#define ON(type, place, text, ...) type(__VA_ARGS__)
#endif
#define S32(text, ...) ON(u32, "s", text, __VA_ARGS__)
#define S64(text, ...) ON(u64, "s", text, __VA_ARGS__)
#define V32(text, ...) ON(u32, "v", text, __VA_ARGS__)
#define V16(text, ...) u16(ON(u32, "v", text, __VA_ARGS__))
#define F16(text, ...) as<f16>(V16(text, as<u16>(f16(__VA_ARGS__))))
#define F32(text, ...) as<f32>(V32(text, as<u32>(f32(__VA_ARGS__))))
#define F64(text, ...) as<f64>(ON(u64, "v", text, as<u64>(f64(__VA_ARGS__))))
// Gives SCC in place of the result.
#define SCC(text, ...) S32(text "\n s_cselect_b32 %0, 1, 0", __VA_ARGS__)
