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
pub static VECTOR: &[(&str, Access)] = &[
    ("load_u8", load(1)),
    ("load_i8", signed(1)),
    ("load_u16", load(2)),
    ("load_i16", signed(2)),
    ("load_b32", load(4)),
    ("load_b64", load(8)),
    ("load_b96", load(12)),
    ("load_b128", load(16)),
    ("store_b8", store(1)),
    ("store_b16", store(2)),
    ("store_b32", store(4)),
    ("store_b64", store(8)),
    ("store_b96", store(12)),
    ("store_b128", store(16)),
    ("load_d16_u8", load(1).low()),
    ("load_d16_i8", signed(1).low()),
    ("load_d16_b16", load(2).low()),
    ("load_d16_hi_u8", load(1).high()),
    ("load_d16_hi_i8", signed(1).high()),
    ("load_d16_hi_b16", load(2).high()),
    ("store_d16_hi_b8", store(1).high()),
    ("store_d16_hi_b16", store(2).high()),
    ("atomic_swap_b32", atomic(4, SWAP)),
    ("atomic_cmpswap_b32", compare_and_swap(4)),
    ("atomic_add_u32", atomic(4, ADD)),
    ("atomic_sub_u32", atomic(4, SUB)),
    ("atomic_min_i32", atomic(4, MIN_I32)),
    ("atomic_min_u32", atomic(4, MIN)),
    ("atomic_max_i32", atomic(4, MAX_I32)),
    ("atomic_max_u32", atomic(4, MAX)),
    ("atomic_and_b32", atomic(4, AND)),
    ("atomic_or_b32", atomic(4, OR)),
    ("atomic_xor_b32", atomic(4, XOR)),
    ("atomic_inc_u32", atomic(4, INC)),
    ("atomic_dec_u32", atomic(4, DEC)),
    ("atomic_swap_b64", atomic(8, SWAP)),
    ("atomic_cmpswap_b64", compare_and_swap(8)),
    ("atomic_add_u64", atomic(8, ADD)),
    ("atomic_sub_u64", atomic(8, SUB)),
    ("atomic_min_i64", atomic(8, MIN_I64)),
    ("atomic_min_u64", atomic(8, MIN)),
    ("atomic_max_i64", atomic(8, MAX_I64)),
    ("atomic_max_u64", atomic(8, MAX)),
    ("atomic_and_b64", atomic(8, AND)),
    ("atomic_or_b64", atomic(8, OR)),
    ("atomic_xor_b64", atomic(8, XOR)),
    ("atomic_min_num_f32", atomic(4, MIN_F32)),
    ("atomic_max_num_f32", atomic(4, MAX_F32)),
    ("atomic_add_f32", atomic(4, ADD_F32)),
    ("atomic_pk_add_f16", atomic(4, ADD_F16X2)),
];

pub static LDS: &[(&str, Access)] = &[
    ("ds_add_u32", atomic(4, ADD)),
    ("ds_sub_u32", atomic(4, SUB)),
    ("ds_inc_u32", atomic(4, INC)),
    ("ds_dec_u32", atomic(4, DEC)),
    ("ds_min_i32", atomic(4, MIN_I32)),
    ("ds_max_i32", atomic(4, MAX_I32)),
    ("ds_min_u32", atomic(4, MIN)),
    ("ds_max_u32", atomic(4, MAX)),
    ("ds_and_b32", atomic(4, AND)),
    ("ds_or_b32", atomic(4, OR)),
    ("ds_xor_b32", atomic(4, XOR)),
    ("ds_store_b32", store(4)),
    ("ds_store_2addr_b32", store(4).twice(1)),
    ("ds_store_2addr_stride64_b32", store(4).twice(64)),
    ("ds_cmpstore_b32", compare_and_swap(4)),
    ("ds_min_num_f32", atomic(4, MIN_F32)),
    ("ds_max_num_f32", atomic(4, MAX_F32)),
    ("ds_add_f32", atomic(4, ADD_F32)),
    ("ds_store_b8", store(1)),
    ("ds_store_b16", store(2)),
    ("ds_add_rtn_u32", atomic(4, ADD).returning()),
    ("ds_sub_rtn_u32", atomic(4, SUB).returning()),
    ("ds_inc_rtn_u32", atomic(4, INC).returning()),
    ("ds_dec_rtn_u32", atomic(4, DEC).returning()),
    ("ds_min_rtn_i32", atomic(4, MIN_I32).returning()),
    ("ds_max_rtn_i32", atomic(4, MAX_I32).returning()),
    ("ds_min_rtn_u32", atomic(4, MIN).returning()),
    ("ds_max_rtn_u32", atomic(4, MAX).returning()),
    ("ds_and_rtn_b32", atomic(4, AND).returning()),
    ("ds_or_rtn_b32", atomic(4, OR).returning()),
    ("ds_xor_rtn_b32", atomic(4, XOR).returning()),
    ("ds_storexchg_rtn_b32", atomic(4, SWAP).returning()),
    ("ds_cmpstore_rtn_b32", compare_and_swap(4).returning()),
    ("ds_load_b32", load(4)),
    ("ds_load_2addr_b32", load(4).twice(1)),
    ("ds_load_2addr_stride64_b32", load(4).twice(64)),
    ("ds_load_i8", signed(1)),
    ("ds_load_u8", load(1)),
    ("ds_load_i16", signed(2)),
    ("ds_load_u16", load(2)),
    ("ds_add_u64", atomic(8, ADD)),
    ("ds_store_b64", store(8)),
    ("ds_store_2addr_b64", store(8).twice(1)),
    ("ds_store_2addr_stride64_b64", store(8).twice(64)),
    ("ds_add_rtn_u64", atomic(8, ADD).returning()),
    ("ds_cmpstore_rtn_b64", compare_and_swap(8).returning()),
    ("ds_load_b64", load(8)),
    ("ds_load_2addr_b64", load(8).twice(1)),
    ("ds_load_2addr_stride64_b64", load(8).twice(64)),
    ("ds_add_rtn_f32", atomic(4, ADD_F32).returning()),
    ("ds_pk_add_f16", atomic(4, ADD_F16X2)),
    ("ds_store_b8_d16_hi", store(1).high()),
    ("ds_store_b16_d16_hi", store(2).high()),
    ("ds_load_u8_d16", load(1).low()),
    ("ds_load_u8_d16_hi", load(1).high()),
    ("ds_load_i8_d16", signed(1).low()),
    ("ds_load_i8_d16_hi", signed(1).high()),
    ("ds_load_u16_d16", load(2).low()),
    ("ds_load_u16_d16_hi", load(2).high()),
    ("ds_store_b96", store(12)),
    ("ds_store_b128", store(16)),
    ("ds_load_b96", load(12)),
    ("ds_load_b128", load(16)),
];

/// Exchanges between lanes that use the LDS unit but none of its memory. The flag lets inactive lanes supply values.
pub static LDS_EXCHANGES: &[(&str, (Route, bool))] = &[
    ("ds_swizzle_b32", (Route::Swizzle, false)),
    ("ds_permute_b32", (Route::Push, false)),
    ("ds_bpermute_b32", (Route::Pull, false)),
    ("ds_bpermute_fi_b32", (Route::Pull, true)),
];

/// The bytes, and whether they are signed. No bytes means no effect.
pub static SCALAR: &[(&str, (u8, bool))] = &[
    ("s_load_b32", (4, false)),
    ("s_load_b64", (8, false)),
    ("s_load_b128", (16, false)),
    ("s_load_b256", (32, false)),
    ("s_load_b512", (64, false)),
    ("s_load_b96", (12, false)),
    ("s_load_i8", (1, true)),
    ("s_load_u8", (1, false)),
    ("s_load_i16", (2, true)),
    ("s_load_u16", (2, false)),
    ("s_dcache_inv", (0, false)),
    ("s_prefetch_inst", (0, false)),
    ("s_prefetch_inst_pc_rel", (0, false)),
    ("s_prefetch_data", (0, false)),
    ("s_prefetch_data_pc_rel", (0, false)),
];
