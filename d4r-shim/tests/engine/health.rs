//! When a failed frame is reported, and when a feature gives up.

use d4r_nvngx::engine::health::Health;
use d4r_nvngx::failure::Failure;

const SIZE: [u32; 2] = [16, 12];

#[test]
fn a_failure_is_reported_once_and_the_third_in_a_row_stays() {
    let health = Health::default();
    let report = || {
        health.fail(SIZE, &Failure::platform("no"));
        assert_eq!(health.check(SIZE).unwrap_err().text, "an earlier frame failed: no");
        health.check(SIZE).is_err()
    };
    assert_eq!([report(), report()], [false; 2]);
    assert!(health.succeed() && !health.succeed());
    assert_eq!([report(), report(), report()], [false, false, true]);
    assert_eq!(health.gaps(), 5);
}

#[test]
fn a_refused_size_stays_refused_and_never_ends_the_others() {
    let health = Health::default();
    for width in 1..10 {
        health.fail([width, 1], &Failure::invalid("too small"));
        assert!(health.check(SIZE).is_err());
        assert_eq!(health.check(SIZE), Ok(()));
        assert_eq!(health.check([width, 1]).unwrap_err().text, "a frame of this size was refused: too small");
    }
}
