//! Every function's answer, byte for byte, and its refusals.

use crate::client::*;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn ngx_sees_an_ada_card_with_hips_luid() {
    machine().run(|| {
        let (physical, logical) = start();
        for version in [0x0001_0010, 0x0002_0010] {
            let info = Buffer::versioned(version);
            assert_eq!(call(ARCH_INFO, physical, info.address()), 0);
            assert_eq!(info.bytes(), words(&[version, 0x190, 2, 0x11]));
        }

        let luid = Buffer::new(8);
        assert_eq!(call(ADAPTER_ID, physical, luid.address()), 0);
        assert_eq!(luid.bytes(), LUID);

        let luid = Buffer::new(8);
        let data = Buffer::versioned(0x0001_0238).pointing_at(luid.address());
        assert_eq!(call(LOGICAL_INFO, logical, data.address()), 0);
        assert_eq!(luid.bytes(), LUID);
        let (version, pointer) = (words(&[0x0001_0238]), luid.address().to_le_bytes());
        let expected = structure(568, &[(0, &version), (8, &pointer), (16, &[1]), (24, &physical.to_le_bytes())]);
        assert_eq!(data.bytes(), expected);
    });
}

#[test]
fn the_driver_is_newer_than_any() {
    machine().run(|| {
        let (version, branch) = (Buffer::new(4), Buffer::new(64));
        assert_eq!(call(DRIVER_AND_BRANCH, version.address(), branch.address()), 0);
        assert_eq!((version.bytes(), branch.bytes()), (words(&[99999]), structure(64, &[(0, b"r999_99")])));

        start();
        let driver = Buffer::versioned(0x0001_008C);
        assert_eq!(call(DISPLAY_DRIVER, 0, driver.address()), 0);
        let (head, name) = (words(&[0x0001_008C, 99999, 0]), b"AMD Radeon RX 9070 XT (stand-in 1)");
        assert_eq!(driver.bytes(), structure(140, &[(0, &head), (12, b"r999_99"), (76, name)]));
    });
}

#[test]
fn every_list_has_the_same_physical_handle() {
    machine().run(|| {
        let (physical, _) = start();
        let (id, handle) = (Buffer::new(4), Buffer::new(8));
        assert_eq!(call(ID_FROM_PHYSICAL, physical, id.address()), 0);
        assert_eq!(call(PHYSICAL_FROM_ID, 1, handle.address()), 0);
        assert_eq!((id.bytes(), handle.handle()), (words(&[1]), physical));

        let entry = structure(16, &[(0, &physical.to_le_bytes()), (8, &words(&[0x0021_001B]))]);
        let inline = Buffer::versioned(0x0001_0088);
        assert_eq!(call(COMPUTE_GPUS, inline.address(), 0), 0);
        assert_eq!(inline.bytes(), structure(136, &[(0, &words(&[0x0001_0088, 1])), (8, &entry)]));

        let entries = Buffer::new(16);
        let indirect = Buffer::versioned(0x0002_0010).pointing_at(entries.address());
        assert_eq!(call(COMPUTE_GPUS, indirect.address(), 0), 0);
        assert_eq!(indirect.bytes(), [words(&[0x0002_0010, 1]), entries.address().to_le_bytes().into()].concat());
        assert_eq!(entries.bytes(), entry);
    });
}

/// Calls `id` with `buffer` as its last argument, and checks that it fails with `status` and writes nothing.
#[track_caller]
fn assert_refused(status: i32, id: u32, first: Option<u64>, buffer: &Buffer) {
    let before = buffer.bytes();
    let answer = first.map_or_else(|| call(id, buffer.address(), 0), |first| call(id, first, buffer.address()));
    assert_eq!((answer, buffer.bytes()), (status, before), "{id:#x}");
}

#[test]
fn nothing_about_the_card_is_answered_before_initialize() {
    machine().run(|| {
        for id in [ARCH_INFO, ADAPTER_ID, LOGICAL_FROM_PHYSICAL, LOGICAL_INFO, DISPLAY_DRIVER, ID_FROM_PHYSICAL] {
            assert_refused(-4, id, Some(1), &Buffer::new(568));
        }
        assert_refused(-4, PHYSICAL_FROM_ID, Some(1), &Buffer::new(8));
        let handles = Buffer::new(512);
        assert_refused(-4, ENUM_PHYSICAL, Some(handles.address()), &Buffer::new(4));
        assert_refused(-4, COMPUTE_GPUS, None, &Buffer::versioned(0x0001_0088));
        assert_logged_once("NvAPI_GPU_GetArchInfo: NotInitialized (-4)");
    });
}

#[test]
fn a_wrong_size_or_revision_is_refused() {
    machine().run(|| {
        let (physical, logical) = start();
        for (id, first, versions) in [
            (ARCH_INFO, Some(physical), [0x0000_0010, 0x0003_0010, 0x0002_000C]),
            // 0x218 is the structure without its reserved words.
            (LOGICAL_INFO, Some(logical), [0x0001_0218, 0x0002_0238, 0x0001_0004]),
            (DISPLAY_DRIVER, Some(0), [0x0002_008C, 0x0001_0088, 0x0001_0090]),
            (COMPUTE_GPUS, None, [0x0002_0088, 0x0001_0010, 0x0003_0010]),
        ] {
            for version in versions {
                assert_refused(-9, id, first, &Buffer::versioned(version));
            }
        }
    });
}

#[test]
fn null_pointers_and_foreign_handles_are_refused() {
    machine().run(|| {
        let (physical, logical) = start();
        for id in [ARCH_INFO, ADAPTER_ID, LOGICAL_FROM_PHYSICAL, ID_FROM_PHYSICAL] {
            assert_eq!(call(id, physical, 0), -5, "{id:#x}");
            for handle in [0, logical] {
                assert_refused(-101, id, Some(handle), &Buffer::versioned(0x0002_0010));
            }
        }
        for (id, first) in [(LOGICAL_INFO, logical), (DISPLAY_DRIVER, 0), (PHYSICAL_FROM_ID, 1), (COMPUTE_GPUS, 0)] {
            assert_eq!(call(id, first, 0), -5, "{id:#x}");
        }
        for id in [ENUM_PHYSICAL, DRIVER_AND_BRANCH] {
            assert_refused(-5, id, None, &Buffer::new(512));
            assert_refused(-5, id, Some(0), &Buffer::new(64));
        }
        assert_refused(-5, PHYSICAL_FROM_ID, Some(2), &Buffer::new(8));
        let luid = Buffer::new(8);
        assert_refused(-100, LOGICAL_INFO, Some(physical), &Buffer::versioned(0x0001_0238).pointing_at(luid.address()));
        assert_refused(-5, LOGICAL_INFO, Some(logical), &Buffer::versioned(0x0001_0238).pointing_at(0));
        assert_refused(-5, COMPUTE_GPUS, None, &Buffer::versioned(0x0002_0010).pointing_at(0));
    });
}
