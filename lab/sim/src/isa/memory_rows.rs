//! The memory instructions.

use super::operation::{Action, Part, Route, Update};
use crate::float::{f32_to_f16, halves, single};

#[derive(Clone, Copy)]
pub struct Access {
    pub action: Action,
    pub bytes: u8,
    pub part: Part,
    /// For an access with two addresses, how many elements a unit of offset is. Otherwise 0.
    pub stride: u8,
}

const fn access(action: Action, bytes: u8) -> Access {
    Access { action, bytes, part: Part::Whole, stride: 0 }
}

const fn load(bytes: u8) -> Access {
    access(Action::Load { signed: false }, bytes)
}

const fn signed(bytes: u8) -> Access {
    access(Action::Load { signed: true }, bytes)
}

const fn store(bytes: u8) -> Access {
    let part = if bytes < 4 { Part::Low } else { Part::Whole };
    Access { part, ..access(Action::Store, bytes) }
}

const fn atomic(bytes: u8, update: Update) -> Access {
    access(Action::Atomic { update, compares: false, returns: false }, bytes)
}

const fn compare_and_swap(bytes: u8) -> Access {
    let update: Update = |old, data, expected| if old == expected { data } else { old };
    access(Action::Atomic { update, compares: true, returns: false }, bytes)
}

impl Access {
    const fn low(self) -> Self {
        Self { part: Part::Low, ..self }
    }

    const fn high(self) -> Self {
        Self { part: Part::High, ..self }
    }

    const fn twice(self, stride: u8) -> Self {
        Self { stride, ..self }
    }

    pub const fn returning(self) -> Self {
        let Action::Atomic { update, compares, .. } = self.action else { return self };
        Self { action: Action::Atomic { update, compares, returns: true }, ..self }
    }
}

fn floats(old: u64, data: u64, operation: fn(f32, f32) -> f32) -> u64 {
    operation(f32::from_bits(old as u32), f32::from_bits(data as u32)).to_bits().into()
}

const SWAP: Update = |_, data, _| data;
const ADD: Update = |old, data, _| old.wrapping_add(data);
const SUB: Update = |old, data, _| old.wrapping_sub(data);
const MIN_I32: Update = |old, data, _| (old as i32).min(data as i32) as u64;
const MAX_I32: Update = |old, data, _| (old as i32).max(data as i32) as u64;
const MIN_I64: Update = |old, data, _| (old as i64).min(data as i64) as u64;
const MAX_I64: Update = |old, data, _| (old as i64).max(data as i64) as u64;
const MIN: Update = |old, data, _| old.min(data);
const MAX: Update = |old, data, _| old.max(data);
const AND: Update = |old, data, _| old & data;
const OR: Update = |old, data, _| old | data;
const XOR: Update = |old, data, _| old ^ data;
const INC: Update = |old, data, _| if old >= data { 0 } else { old + 1 };
const DEC: Update = |old, data, _| if old == 0 || old > data { data } else { old - 1 };
const ADD_F32: Update = |old, data, _| floats(old, data, |a, b| a + b);
const MIN_F32: Update = |old, data, _| floats(old, data, single::min);
const MAX_F32: Update = |old, data, _| floats(old, data, single::max);
const ADD_F16X2: Update = |old, data, _| {
    let sum = |half: usize| u64::from(f32_to_f16(halves(old as u32)[half] + halves(data as u32)[half]));
    sum(0) | sum(1) << 16
};

/// `flat_`, `global_` and `scratch_` share these. Scratch has no atomics.
pub static VECTOR: &[(u32, &str, Access)] = &[
    (16, "load_u8", load(1)),
    (17, "load_i8", signed(1)),
    (18, "load_u16", load(2)),
    (19, "load_i16", signed(2)),
    (20, "load_b32", load(4)),
    (21, "load_b64", load(8)),
    (22, "load_b96", load(12)),
    (23, "load_b128", load(16)),
    (24, "store_b8", store(1)),
    (25, "store_b16", store(2)),
    (26, "store_b32", store(4)),
    (27, "store_b64", store(8)),
    (28, "store_b96", store(12)),
    (29, "store_b128", store(16)),
    (30, "load_d16_u8", load(1).low()),
    (31, "load_d16_i8", signed(1).low()),
    (32, "load_d16_b16", load(2).low()),
    (33, "load_d16_hi_u8", load(1).high()),
    (34, "load_d16_hi_i8", signed(1).high()),
    (35, "load_d16_hi_b16", load(2).high()),
    (36, "store_d16_hi_b8", store(1).high()),
    (37, "store_d16_hi_b16", store(2).high()),
    (51, "atomic_swap_b32", atomic(4, SWAP)),
    (52, "atomic_cmpswap_b32", compare_and_swap(4)),
    (53, "atomic_add_u32", atomic(4, ADD)),
    (54, "atomic_sub_u32", atomic(4, SUB)),
    (56, "atomic_min_i32", atomic(4, MIN_I32)),
    (57, "atomic_min_u32", atomic(4, MIN)),
    (58, "atomic_max_i32", atomic(4, MAX_I32)),
    (59, "atomic_max_u32", atomic(4, MAX)),
    (60, "atomic_and_b32", atomic(4, AND)),
    (61, "atomic_or_b32", atomic(4, OR)),
    (62, "atomic_xor_b32", atomic(4, XOR)),
    (63, "atomic_inc_u32", atomic(4, INC)),
    (64, "atomic_dec_u32", atomic(4, DEC)),
    (65, "atomic_swap_b64", atomic(8, SWAP)),
    (66, "atomic_cmpswap_b64", compare_and_swap(8)),
    (67, "atomic_add_u64", atomic(8, ADD)),
    (68, "atomic_sub_u64", atomic(8, SUB)),
    (69, "atomic_min_i64", atomic(8, MIN_I64)),
    (70, "atomic_min_u64", atomic(8, MIN)),
    (71, "atomic_max_i64", atomic(8, MAX_I64)),
    (72, "atomic_max_u64", atomic(8, MAX)),
    (73, "atomic_and_b64", atomic(8, AND)),
    (74, "atomic_or_b64", atomic(8, OR)),
    (75, "atomic_xor_b64", atomic(8, XOR)),
    (81, "atomic_min_num_f32", atomic(4, MIN_F32)),
    (82, "atomic_max_num_f32", atomic(4, MAX_F32)),
    (86, "atomic_add_f32", atomic(4, ADD_F32)),
    (89, "atomic_pk_add_f16", atomic(4, ADD_F16X2)),
];

pub static LDS: &[(u32, &str, Access)] = &[
    (0, "ds_add_u32", atomic(4, ADD)),
    (1, "ds_sub_u32", atomic(4, SUB)),
    (3, "ds_inc_u32", atomic(4, INC)),
    (4, "ds_dec_u32", atomic(4, DEC)),
    (5, "ds_min_i32", atomic(4, MIN_I32)),
    (6, "ds_max_i32", atomic(4, MAX_I32)),
    (7, "ds_min_u32", atomic(4, MIN)),
    (8, "ds_max_u32", atomic(4, MAX)),
    (9, "ds_and_b32", atomic(4, AND)),
    (10, "ds_or_b32", atomic(4, OR)),
    (11, "ds_xor_b32", atomic(4, XOR)),
    (13, "ds_store_b32", store(4)),
    (14, "ds_store_2addr_b32", store(4).twice(1)),
    (15, "ds_store_2addr_stride64_b32", store(4).twice(64)),
    (16, "ds_cmpstore_b32", compare_and_swap(4)),
    (18, "ds_min_num_f32", atomic(4, MIN_F32)),
    (19, "ds_max_num_f32", atomic(4, MAX_F32)),
    (21, "ds_add_f32", atomic(4, ADD_F32)),
    (30, "ds_store_b8", store(1)),
    (31, "ds_store_b16", store(2)),
    (32, "ds_add_rtn_u32", atomic(4, ADD).returning()),
    (33, "ds_sub_rtn_u32", atomic(4, SUB).returning()),
    (35, "ds_inc_rtn_u32", atomic(4, INC).returning()),
    (36, "ds_dec_rtn_u32", atomic(4, DEC).returning()),
    (37, "ds_min_rtn_i32", atomic(4, MIN_I32).returning()),
    (38, "ds_max_rtn_i32", atomic(4, MAX_I32).returning()),
    (39, "ds_min_rtn_u32", atomic(4, MIN).returning()),
    (40, "ds_max_rtn_u32", atomic(4, MAX).returning()),
    (41, "ds_and_rtn_b32", atomic(4, AND).returning()),
    (42, "ds_or_rtn_b32", atomic(4, OR).returning()),
    (43, "ds_xor_rtn_b32", atomic(4, XOR).returning()),
    (45, "ds_storexchg_rtn_b32", atomic(4, SWAP).returning()),
    (48, "ds_cmpstore_rtn_b32", compare_and_swap(4).returning()),
    (54, "ds_load_b32", load(4)),
    (55, "ds_load_2addr_b32", load(4).twice(1)),
    (56, "ds_load_2addr_stride64_b32", load(4).twice(64)),
    (57, "ds_load_i8", signed(1)),
    (58, "ds_load_u8", load(1)),
    (59, "ds_load_i16", signed(2)),
    (60, "ds_load_u16", load(2)),
    (64, "ds_add_u64", atomic(8, ADD)),
    (77, "ds_store_b64", store(8)),
    (78, "ds_store_2addr_b64", store(8).twice(1)),
    (79, "ds_store_2addr_stride64_b64", store(8).twice(64)),
    (96, "ds_add_rtn_u64", atomic(8, ADD).returning()),
    (112, "ds_cmpstore_rtn_b64", compare_and_swap(8).returning()),
    (118, "ds_load_b64", load(8)),
    (119, "ds_load_2addr_b64", load(8).twice(1)),
    (120, "ds_load_2addr_stride64_b64", load(8).twice(64)),
    (121, "ds_add_rtn_f32", atomic(4, ADD_F32).returning()),
    (154, "ds_pk_add_f16", atomic(4, ADD_F16X2)),
    (160, "ds_store_b8_d16_hi", store(1).high()),
    (161, "ds_store_b16_d16_hi", store(2).high()),
    (162, "ds_load_u8_d16", load(1).low()),
    (163, "ds_load_u8_d16_hi", load(1).high()),
    (164, "ds_load_i8_d16", signed(1).low()),
    (165, "ds_load_i8_d16_hi", signed(1).high()),
    (166, "ds_load_u16_d16", load(2).low()),
    (167, "ds_load_u16_d16_hi", load(2).high()),
    (222, "ds_store_b96", store(12)),
    (223, "ds_store_b128", store(16)),
    (254, "ds_load_b96", load(12)),
    (255, "ds_load_b128", load(16)),
];

/// Exchanges between lanes that use the LDS unit but none of its memory. The flag lets inactive lanes supply values.
pub static LDS_EXCHANGES: &[(u32, &str, (Route, bool))] = &[
    (53, "ds_swizzle_b32", (Route::Swizzle, false)),
    (178, "ds_permute_b32", (Route::Push, false)),
    (179, "ds_bpermute_b32", (Route::Pull, false)),
    (205, "ds_bpermute_fi_b32", (Route::Pull, true)),
];

/// The bytes, and whether they are signed. No bytes means no effect.
pub static SCALAR: &[(u32, &str, (u8, bool))] = &[
    (0, "s_load_b32", (4, false)),
    (1, "s_load_b64", (8, false)),
    (2, "s_load_b128", (16, false)),
    (3, "s_load_b256", (32, false)),
    (4, "s_load_b512", (64, false)),
    (5, "s_load_b96", (12, false)),
    (8, "s_load_i8", (1, true)),
    (9, "s_load_u8", (1, false)),
    (10, "s_load_i16", (2, true)),
    (11, "s_load_u16", (2, false)),
    (33, "s_dcache_inv", (0, false)),
    (36, "s_prefetch_inst", (0, false)),
    (37, "s_prefetch_inst_pc_rel", (0, false)),
    (38, "s_prefetch_data", (0, false)),
    (40, "s_prefetch_data_pc_rel", (0, false)),
];
