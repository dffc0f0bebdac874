//! The form of an arithmetic table row: a name, a typed signature and an expression for one lane.
//!
//! The types say everything else. They give the decoder each operand's width, constants and legal modifiers, and give
//! the sanitizer what is read and written.

use super::operand::{Format, VGPRS};
use crate::counts::Class;
use crate::cpu::Lanes;

/// The vector registers, and after them two for each source that has to be converted first.
#[repr(align(64))]
pub struct File(pub [Lanes; VGPRS + 8]);

/// A result's low word, its high word, and the carry.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Output(pub [Lanes; 3]);

/// Takes the place of each source in the file.
pub type VectorKernel = fn(&File, &[usize; 4], &mut Output);
pub type ScalarKernel = fn(&[u64; 3]) -> [u64; 3];

/// What is irregular about a row's operands or cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    /// The last source is the result's register.
    Accumulate,
    /// The source with this index is a literal.
    Literal(usize),
    /// The variant of an integer instruction that the clamp bit selects.
    Saturating,
    /// Stands for all comparisons of one type.
    Compare,
    /// Moves bits, but takes the float modifiers.
    Select,
    /// Runs on both halves of its registers.
    Packed,
    /// Each source is an f32 or either f16 half. The flag puts an f16 result in the high half.
    Mix(bool),
    Costs(Class),
}

pub struct Row<K> {
    pub name: &'static str,
    pub shape: Shape,
    pub sources: &'static [Format],
    pub results: &'static [Format],
    pub kernel: K,
}

pub trait Kind {
    type Value: Copy;
    const FORMAT: Format;
    fn get(bits: u64) -> Self::Value;
    fn put(value: Self::Value) -> u64;
}

macro_rules! kinds {
    ($($(#[$meta:meta])* $kind:ident: $value:ty = $format:ident, $get:expr, $put:expr;)*) => {$(
        $(#[$meta])*
        pub struct $kind;
        impl super::Kind for $kind {
            type Value = $value;
            const FORMAT: Format = Format::$format;
            #[inline(always)]
            fn get(bits: u64) -> $value { ($get as fn(u64) -> $value)(bits) }
            #[inline(always)]
            fn put(value: $value) -> u64 { ($put as fn($value) -> u64)(value) }
        }
    )*};
}

/// The types of a row's signature.
pub mod kind {
    use super::Format;
    use crate::matrix::Summation;
    use crate::mode::{IEEE, SATURATE_F16};

    kinds! {
        U32: u32 = B32, |x| x as u32, |x| x.into();
        I32: i32 = B32, |x| x as i32, |x| (x as u32).into();
        F32: f32 = F32, |x| f32::from_bits(x as u32), |x| x.to_bits().into();
        U64: u64 = U64, |x| x, |x| x;
        I64: i64 = I64, |x| x as i64, |x| x as u64;
        F64: f64 = F64, f64::from_bits, f64::to_bits;
        U16: u16 = B16, |x| x as u16, |x| x.into();
        I16: i16 = B16, |x| x as i16, |x| (x as u16).into();
        /// An f32 has so many more bits that one operation in it, rounded again, is right for f16. `fma` is not.
        F16: f32 = F16, |x| f32::from_bits(x as u32), |x| x.to_bits().into();
        Code16: u16 = Code16, |x| x as u16, |x| x.into();
        /// An f16 as an f32 that keeps a signalling NaN, which `F16` would make quiet.
        Raw16: f32 = Code16, |x| crate::float::ieee::widen(x as u16), |x| crate::float::f32_to_f16(x).into();
        Pair: u32 = Pair, |x| x as u32, |x| x.into();
        Byte: u8 = Byte, |x| x as u8, |x| x.into();
        Bit: bool = Bit, |x| x != 0, |x| x.into();
        Exec: u32 = Exec, |x| x as u32, |x| x.into();
        /// MODE.FP16_OVFL.
        Saturate: bool = Mode, |x| x as u32 & SATURATE_F16 != 0, |x| x.into();
        /// MODE.IEEE.
        Ieee: bool = Mode, |x| x as u32 & IEEE != 0, |x| x.into();
        /// How products are summed.
        Sums: Summation = Summation, |x| Summation::from_bits(x as u32), |x| x as u64;
        Lane: u32 = Lane, |x| x as u32, |x| x.into();
        Variant: u32 = Variant, |x| x as u32, |x| x.into();
    }
}

pub trait Results {
    type Values;
    const FORMATS: &'static [Format];
    fn put_all(values: Self::Values) -> [u64; 3];
}

impl<A: Kind> Results for A {
    type Values = A::Value;
    const FORMATS: &'static [Format] = &[A::FORMAT];
    #[inline(always)]
    fn put_all(a: A::Value) -> [u64; 3] {
        [A::put(a), 0, 0]
    }
}

impl<A: Kind, B: Kind> Results for (A, B) {
    type Values = (A::Value, B::Value);
    const FORMATS: &'static [Format] = &[A::FORMAT, B::FORMAT];
    #[inline(always)]
    fn put_all((a, b): Self::Values) -> [u64; 3] {
        [A::put(a), B::put(b), 0]
    }
}

impl<A: Kind, B: Kind, C: Kind> Results for (A, B, C) {
    type Values = (A::Value, B::Value, C::Value);
    const FORMATS: &'static [Format] = &[A::FORMAT, B::FORMAT, C::FORMAT];
    #[inline(always)]
    fn put_all((a, b, c): Self::Values) -> [u64; 3] {
        [A::put(a), B::put(b), C::put(c)]
    }
}

#[inline(always)]
pub fn source<'a, K: Kind>(
    file: &'a File,
    places: &[usize; 4],
    index: &mut usize,
) -> impl Fn(usize) -> K::Value + use<'a, K> {
    let place = places[*index];
    let (low, high) = (&file.0[place], &file.0[place + usize::from(K::FORMAT.is_wide())]);
    *index += 1;
    #[inline(always)]
    move |lane| K::get(u64::from(low[lane]) | if K::FORMAT.is_wide() { u64::from(high[lane]) << 32 } else { 0 })
}

#[inline(always)]
pub fn put<R: Results>(output: &mut Output, lane: usize, values: R::Values) {
    let [value, carry, _] = R::put_all(values);
    output.0[0][lane] = value as u32;
    if R::FORMATS[0].is_wide() {
        output.0[1][lane] = (value >> 32) as u32;
    }
    if R::FORMATS.len() > 1 {
        output.0[2][lane] = carry as u32;
    }
}

macro_rules! kernel {
    (vector, ($($arg:ident: $kind:ty),*) -> $results:ty, $body:expr) => {{
        use $crate::isa::row::{File, Output, put, source};
        $crate::cpu::vectorised! {
            fn kernel(file: &File, places: &[usize; 4], output: &mut Output) {
                let mut index = 0;
                $(let $arg = source::<$kind>(file, places, &mut index);)*
                for lane in 0..$crate::cpu::LANES {
                    $(let $arg = $arg(lane);)*
                    put::<$results>(output, lane, $body);
                }
            }
        }
        kernel
    }};
    (scalar, ($($arg:ident: $kind:ty),*) -> $results:ty, $body:expr) => {
        |&[$($arg,)* ..]| {
            $(let $arg = <$kind as $crate::isa::row::Kind>::get($arg);)*
            <$results as $crate::isa::row::Results>::put_all($body)
        }
    };
}
pub(super) use kernel;

/// `rows!(vector: v_add_f32(a: F32, b: F32) -> F32 = a + b;)`, with an optional `[Shape]` after the name.
macro_rules! rows {
    ($unit:ident: $(
        $name:ident $([$shape:expr])? ($($arg:ident: $kind:ty),*) -> $results:ty = $body:expr;
    )*) => {
        &[$($crate::isa::row::Row {
            name: stringify!($name),
            shape: [$($shape,)? $crate::isa::row::Shape::Plain][0],
            sources: &[$(<$kind as $crate::isa::row::Kind>::FORMAT),*],
            results: <$results as $crate::isa::row::Results>::FORMATS,
            kernel: $crate::isa::row::kernel!($unit, ($($arg: $kind),*) -> $results, $body),
        }),*]
    };
}
pub(super) use rows;
