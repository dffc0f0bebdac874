//! What games pass, and what DLSS gets.

use d4r_ngx::{Object, key};
use d4r_nvngx::request::{Creation, Frame};
use d4r_pixel::Plane;

const K: Option<u32> = Some(11);

/// A feature from 64 by 48 to 128 by 96.
fn object() -> Box<Object> {
    let object = Object::new();
    let keys = key::RENDER_SIZE.into_iter().chain(key::OUTPUT_SIZE);
    keys.zip([64_u32, 48, 128, 96]).for_each(|(key, value)| object.parameters().set(key, value));
    object
}

fn frame(from: &Object) -> Frame {
    Frame::read(from.parameters(), &Creation::read(from.parameters(), None).unwrap())
}

#[test]
fn a_chosen_preset_wins_and_the_setting_fills_the_other_slots() {
    let (from, to) = (object(), Object::new());
    let asked = [13_u32, 0, 0x8000_000D, 0x00FF_FFFF, 7, 5];
    key::PRESETS.into_iter().zip(asked).for_each(|(key, preset)| from.parameters().set(key, preset));
    Creation::read(from.parameters(), K).unwrap().write(to.parameters());
    assert_eq!(key::PRESETS.map(|key| to.parameters().get::<u32>(key).unwrap()), [13, 11, 11, 11, 11, 5]);

    let named = |quality: i32, setting| {
        from.parameters().set(key::QUALITY, quality);
        Creation::read(from.parameters(), setting).unwrap().preset()
    };
    assert_eq!([5, 4, 2, 0].map(|quality| named(quality, K)), ['M', 'E', 'K', 'K'].map(Some));
    assert_eq!([named(1, None), named(9, K), named(-1, K)], [None; 3]);
}

#[test]
fn motion_vectors_at_the_output_size_are_checked_against_the_output() {
    let from = object();
    let fits = |size| frame(&from).copied_size(Plane::Motion, size).is_ok();
    assert!(fits([64, 48]) && !fits([63, 48]), "no flags");
    from.parameters().set(key::CREATE_FLAGS, 1);
    assert!(fits([128, 96]) && !fits([64, 48]) && !fits([128, 95]));
    from.parameters().set(key::CREATE_FLAGS, 3);
    assert!(fits([64, 48]));
}

#[test]
fn only_a_tiny_motion_texture_means_a_pause() {
    let frame = frame(&object());
    assert_eq!([[1, 1], [4, 4], [16, 9]].map(|size| frame.is_paused(size)), [true; 3]);
    assert_eq!([[64, 48], [32, 24], [64, 4]].map(|size| frame.is_paused(size)), [false; 3]);
}
