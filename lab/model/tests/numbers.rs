//! f16 and e4m3 rounding, over every input.

use d4r_model::{E4m3, F16};
use sha2::{Digest, Sha256};

fn sha256(bytes: impl Iterator<Item = u8>) -> String {
    hex::encode(Sha256::digest(bytes.collect::<Vec<_>>()))
}

/// The hash is that of `cvt.rn.satfinite.e4m3x2.f16x2` on an NVIDIA H200, in the order of the inputs' bits.
#[test]
fn every_f16_narrows_as_on_nvidia_hardware() {
    let table = (0..=u16::MAX).map(|bits| E4m3::from_f16(F16::from_bits(bits)).to_bits());
    assert_eq!(sha256(table), "0212e2599adcd3301d3bad890a053b8b41e514049b9988db67e77c2e21e464ce");
}

/// Likewise `cvt.rn.f16x2.e4m3x2`.
#[test]
fn every_e4m3_widens_as_on_nvidia_hardware() {
    let table = (0..=u8::MAX).flat_map(|code| E4m3::from_bits(code).to_f16().to_bits().to_le_bytes());
    assert_eq!(sha256(table), "d051633d8df71665d9e7f8ee0b7b36d17c3c899e353cf75c263bcb670c2f314e");
}

#[test]
fn every_f16_boundary_rounds_to_nearest_and_ties_to_even() {
    let value = |bits: u16| match (i32::from(bits >> 10), f64::from(bits & 0x3FF)) {
        (0, fraction) => fraction * 2f64.powi(-24),
        (exponent, fraction) => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    for low in 0..0x7C00 {
        assert_eq!(F16::from_bits(low).to_f64(), value(low));
        let tie = (value(low) + value(low + 1)) / 2.0;
        for (x, bits) in [(value(low), low), (tie.next_down(), low), (tie, low + low % 2), (tie.next_up(), low + 1)] {
            assert_eq!((F16::from_f64(x).to_bits(), F16::from_f64(-x).to_bits()), (bits, bits | 0x8000), "{x}");
        }
    }
}

#[test]
fn infinities_and_nans_pass_through() {
    assert_eq!(F16::from_f64(-1e300).to_bits(), 0xFC00);
    assert_eq!(F16::from_f64(-1e-310).to_bits(), 0x8000);
    assert_eq!(F16::INFINITY.to_f32(), f32::INFINITY);
    assert_eq!(F16::from_f32(F16::from_bits(0xFD55).to_f32()).to_bits(), 0xFF55);
    assert!(F16::NAN.limited(F16::ONE).is_nan());
    assert_eq!((-F16::INFINITY).limited(F16::TWO), -F16::TWO);
}
